package diagnose

import (
	"cmp"
	"slices"

	"podline/internal/analysis/health"
	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "condition-failed",
	Title: "An object says that it has failed",
	Doc: `An object of any kind says in its own status or events that it has failed, and Podline passes that on.

It reads the conventions of the API, and knows no vendor. A condition such as {Ready} or {Available} is false, or one such as {Degraded} or {Stalled} is true; a phase or a state has a word of failure; the status holds an error; or a Warning keeps coming.

Work in progress is no failure, until it has gone on for an hour. That includes a deletion that waits for a finalizer, and a generation that the controller has not observed. An object that follows no convention is not known, and gets no finding.

An error that kubectl or Helm printed in place of an answer is passed on in the same way.`,

	Reasons:  messages.Reasons(),
	rank:     conditionRank,
	explains: warned | podsMissing,
	follows:  slices.Concat([]string{"condition-failed", "route-broken", "change-broke", anyFailure}, serviceFailures),
	ofObject: true,
	checks:   []check{on(findFailedStatus), on(findServiceWarning), reads(PodHistories|Relations, resource.hasFaltered)},
})

func (r resource) hasFaltered() bool {
	return slices.ContainsFunc(r.Health, func(h timeline.Health) bool { return h.Level == health.Failed || h.Level == health.NotReady })
}

func findFailedStatus(r resource) *Finding {
	if slices.ContainsFunc(r.file.found, func(f *Finding) bool { return ruleOf(f.Code).ofObject }) {
		return nil
	}
	f, message := r.failureInEvents()
	if r.isAutoscaler() {
		// Its own rule knows how long metrics may take. What is left is a scaling that was refused.
		if latest, _ := r.lastWarning(); slices.Contains(metricFailures, latest.Reason) {
			return nil
		}
	} else if stated, said := r.failureInStatus(); stated != nil && (f == nil || stated.Ongoing() || !f.Ongoing()) {
		f, message = stated, said
	}
	if f == nil {
		return nil
	}
	meaning := messages.MeaningOf(message)
	f.Severity, f.Reason, f.Fix = Warning, meaning.Reason, cmp.Or(messages.Fix(meaning.Reason), r.generalFix(message))
	if messages.IsRemote(meaning.Reason) {
		f.dependency = meaning.Address
	}
	own := r.workloadAt(SubjectOf(&r.Object))
	troubled := r.troubledPods(own, last(f.Episodes))
	f.suspects = slices.Concat(troubled, r.named(observation.Names, observation.RoutesTo), r.owned())
	if own != nil {
		f.Workload, f.Related = &own.Ref, troubled
	}
	return f
}

// failureInStatus also returns the message that it quotes.
func (r resource) failureInStatus() (*Finding, string) {
	failures := r.failedStretches()
	if len(failures) == 0 {
		return nil, ""
	}
	latest, episodes := last(failures), timeline.Unite(timeline.Extents(failures, nil), nearby)
	lasting := r.lasting(last(episodes))
	var lead string
	switch {
	case r.Kind == observation.CommandKind:
		lead = "The input holds an error"
	case latest.Level == health.Working:
		lead = r.title() + " " + r.tense(latest.Span) + " stuck" + lasting + ", with " + latest.Sign
	default:
		lead = r.title() + " " + r.tense(last(episodes)) + " failing" + lasting + ", with " + latest.Sign
	}
	f := &Finding{Summary: lead + when(latest.Message != "", ": "+quote(latest.Message)) + ".", Episodes: episodes}
	for _, h := range ends(failures) {
		f.Evidence = append(f.Evidence, timeline.Evidence{At: h.From, Lane: timeline.HealthLane, Text: h.Sign + when(h.Message != "", ": "+h.Message)})
	}
	message := latest.Message
	// A condition often says what is not so, and an event why.
	if e, ok := r.lastWarning(); ok && e.Message != message && e.Message != "" && (r.reader.hidesBeginnings() || e.Overlaps(last(episodes).Widened(nearby, 0))) {
		f.Summary = prose(f.Summary, reporting("Its "+e.Reason+" event", e.Message))
		f.Evidence, message = append(f.Evidence, cite(e)), prose(message, e.Message)
	}
	return f, message
}

// failedStretches leaves out what passed as quickly as controllers catch up. An operator that
// tries again goes through Working each time, so failures that come close together count as one.
func (r resource) failedStretches() []timeline.Health {
	unwell := timeline.Unite(timeline.Extents(r.Health, func(h timeline.Health) bool {
		return h.Level == health.Failed || h.Level == health.NotReady
	}), blip)
	return pick.Where(r.Health, func(h timeline.Health) bool {
		whole := h.Span
		if i := slices.IndexFunc(unwell, h.Overlaps); i >= 0 {
			whole = unwell[i]
		}
		switch h.Level {
		case health.Failed:
			return r.lasted(whole, blip)
		case health.NotReady:
			return r.lasted(whole, usualWait)
		case health.Working:
			return h.Length(r.now) >= longestWork
		default:
			return false
		}
	})
}

func (r resource) failureInEvents() (*Finding, string) {
	signs := r.warnings(&r.Object)
	if !observation.IsGeneral(r.Kind) {
		signs = pick.Where(signs, func(sign symptom) bool { return sign.explainedBy == warned }) // the rest is told of the pod that waits
	}
	var spans []timeline.Span
	for _, sign := range signs {
		spans = append(spans, sign.spans...)
	}
	latest, hasWarned := r.lastWarning()
	isWell := r.LastHealth().Level == health.Well
	// A table hides counts, and whoever pastes an object's last Warning is asking about it.
	isLastWord := hasWarned && r.reader.hidesBeginnings() && observation.IsGeneral(r.Kind) && !isWell &&
		last(r.Events).Type != "Normal" && messages.WarningOf(latest.Reason) != messages.Ordinary && r.now.Sub(latest.To) < episodeBreak
	if isLastWord {
		spans = append(spans, timeline.Since(latest.From))
	}
	if len(spans) == 0 {
		return nil, ""
	}
	episodes := timeline.Unite(spans, 0)
	if recovered := r.LastHealth().From; isWell && !recovered.Before(latest.To) && last(episodes).Open {
		episodes[len(episodes)-1] = timeline.Between(last(episodes).From, latest.To)
	}
	if isWell && r.reader.hidesBeginnings() && !last(episodes).Open {
		return nil, ""
	}
	count := occurrences(withReason(r.Events, latest.Reason))
	lead := r.title() + " has warned" + when(count > 1, " "+timeline.Times(count)) + " of " + cmp.Or(latest.Reason, "a failure")
	return &Finding{
		Summary:  lead + when(latest.Message != "", ": "+quote(latest.Message)) + ".",
		Evidence: []timeline.Evidence{cite(latest)},
		Episodes: episodes,
	}, latest.Message
}

// findServiceWarning passes on a Service's last word in a paste, such as that its load balancer cannot be made.
func findServiceWarning(s service) *Finding {
	if len(s.Events) == 0 || !s.reader.hidesBeginnings() {
		return nil
	}
	e := last(s.Events)
	if e.Type != "Warning" || messages.WarningOf(e.Reason) != messages.Unclaimed || s.now.Sub(e.To) >= episodeBreak {
		return nil
	}
	reason := messages.MeaningOf(e.Message).Reason
	return &Finding{
		Severity: Warning, Reason: reason, Evidence: []timeline.Evidence{cite(e)}, Episodes: timeline.Spans{timeline.Since(e.From)},
		Summary: sentence("%s has warned of %s: %s", either(s.Name == "", "The Service", "Service "+s.Name), e.Reason, quote(e.Message)),
		Fix:     cmp.Or(messages.Fix(reason), "Mend what its message names. If that is not enough, the log of the controller that sent it says more."),
	}
}

// owned returns the objects beside it that name it as their owner. Its own failure often only repeats theirs.
func (r resource) owned() []Subject {
	var subjects []Subject
	for _, other := range r.judge.ownedBy(&r.Object) {
		subjects = append(subjects, SubjectOf(&other.Object))
	}
	return newest(subjects)
}

func (r resource) generalFix(message string) string {
	switch {
	case r.Kind == observation.CommandKind:
		return "Mend what the error names, and try again."
	case r.Field(observation.FinalizersField) != "":
		return "Look at why the controller that owns the finalizer has not finished. Removing a finalizer by hand leaves behind what it was to clean up."
	case r.Field(observation.BehindField) != "" && message == "":
		return "Check that the controller of this kind is running: it has not acted on the last edit."
	case message == "":
		return "No message is shown here. Look for one in its full status and its events, and then in the log of the controller of this kind."
	}
	return "Mend what its message names. If that is not enough, the log of the controller of this kind says more."
}
