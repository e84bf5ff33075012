package diagnose

import (
	"slices"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// OutageCode is counted by the review of a week.
const OutageCode = "service-outage"

var _ = register(&Rule{
	Code:  OutageCode,
	Title: "The Service had no ready endpoint",
	Doc: `A Service had no ready endpoint, so connections to it were refused. Scaling its workload to zero does not count, and nor does the time that its first pods take to start. Deleting its workload counts for an hour if the Service is left behind, and after that the Service is a leftover.

Severity follows the longest outage: {info} under 15 seconds, which a restarted kubelet causes by resetting readiness, and {critical} from a minute.

The cause given is what happened to the last pod that was serving. The finding that this one follows from says why.`,

	rank:     serviceRank,
	explains: noEndpoint,
	follows:  []string{"selector-mismatch", "service-wrong-port", "change-broke", "readiness-lost", "node-restarted", anyFailure},
	dormant:  true,
	checks: []check{
		on(findOutages), reads(PodHistories|Routes, service.everIdle),
		reads(Neighbours, func(s service) bool { return s.everIdle() && s.everListedNothing() }),
	},
})

func findOutages(s service) *Finding {
	outages := inWindow(s.window, s.unplannedOutages())
	if len(outages) == 0 {
		return nil
	}
	spans, latest := timeline.Extents(outages, nil), last(outages)
	lead := sentence("Service %s had no ready endpoint %s,%s in all", s.Name, timeline.Times(len(outages)), s.lasting(spans...))
	switch {
	case len(outages) == 1 && s.lasting(spans...) == "":
		lead = sentence("Service %s %s no ready endpoint", s.Name, either(latest.Open, "has", "had"))
	case len(outages) == 1:
		lead = sentence("Service %s %s no ready endpoint%s", s.Name, either(latest.Open, "has had", "had"), s.lasting(spans...))
	}
	f := &Finding{
		Severity: s.outageSeverity(outages),
		Summary:  prose(lead, sentence("%s %s", either(len(outages) == 1, "That is because", "The last time,"), latest.Cause), s.routesDown()),
		Fix:      "Start from the last pod that was serving. More replicas help only if they do not all fail for the same reason.",
		Episodes: outageEpisodes(outages),
		Parts:    spans,
		suspects: s.suspectsOf(latest),
	}
	switch {
	case latest.Abandoned:
		before := timeline.Extents(outages[:len(outages)-1], nil)
		f.Summary = prose(
			either(latest.Open, sentence("Service %s has had no ready endpoint%s, because %s", s.Name, s.lasting(latest.Span), latest.Cause),
				sentence("Service %s lost its endpoints for good, because %s", s.Name, latest.Cause)),
			when(len(before) > 0, sentence("Before that it had none %s,%s in all", timeline.Times(len(before)), s.lasting(before...))),
		)
		f.suspects = nil
		f.Fix = "If the deletion was meant, delete the Service too. If not, apply the workload again."
	case slices.ContainsFunc(s.Edits(), func(edit timeline.Change) bool { return follows(latest.From, edit) }):
		f.Fix = "Compare its selector with its pods' labels."
	case s.rolledOut(latest):
		f.Fix = prose("This rollout stopped the last old pod before a new one was ready.", overlapAdvice(latest.Workload))
	case latest.Pod == "":
		f.Fix = "Look at why no pod is ready behind it."
	}
	for _, o := range ends(outages) {
		text := sentence("No ready endpoint%s: %s", s.lasting(o.Span), o.Cause)
		f.Evidence = append(f.Evidence, timeline.Evidence{At: o.From, Lane: timeline.EndpointsLane, Text: text})
	}
	f.Related = related(pick.Where(s.selected(), func(p *timeline.Pod) bool {
		return slices.ContainsFunc(ends(outages), func(o timeline.Outage) bool { return o.Pod == p.UID || (o.Pod == "" && o.Overlaps(p.Life)) })
	}))
	return s.report(f)
}

// overlapAdvice says how a workload can keep serving through a rollout, as far as its kind and its volumes allow.
func overlapAdvice(w *timeline.Workload) string {
	const twoAtOnce = "If two of its pods can safely run at once, "
	switch {
	case w == nil:
		return ""
	case w.Kind == observation.StatefulSetKind:
		return "A StatefulSet always stops a pod before it makes the next of that name. " +
			"Only a second replica avoids the pause, and only if the program can replicate its data."
	case slices.ContainsFunc(w.Pods(), func(p *timeline.Pod) bool { return len(p.Claims) > 0 }):
		return "Its pods use a claim, which two may not be able to share, so the pause may be unavoidable."
	case w.Kind == observation.DaemonSetKind:
		return twoAtOnce + "`maxSurge: 1` with `maxUnavailable: 0` keeps the old one until then."
	case w.Kind == observation.DeploymentKind:
		return twoAtOnce + "a RollingUpdate with `maxUnavailable: 0` keeps the old ones until then."
	}
	return ""
}

// outageEpisodes joins the outages between which the Service did not recover, unless another cause took over.
func outageEpisodes(outages []timeline.Outage) timeline.Spans {
	var episodes timeline.Spans
	for i, o := range outages {
		if n := len(episodes) - 1; n >= 0 && continues(outages[i-1], o) {
			episodes[n].To, episodes[n].Open = o.To, o.Open
		} else {
			episodes = append(episodes, o.Span)
		}
	}
	return episodes
}

// continues also joins the lapses of one pod that keep coming, each too short to be an incident of its own.
func continues(earlier, later timeline.Outage) bool {
	served := later.From.Sub(earlier.To)
	isLapse := func(o timeline.Outage) bool { return !o.Open && o.To.Sub(o.From) < recovery }
	isFlapping := earlier.Pod == later.Pod && isLapse(earlier) && isLapse(later) && served < longestSilence
	isLonger := later.To.Sub(later.From) >= max(ownLapse, 3*earlier.To.Sub(earlier.From)/2)
	return earlier.Cause == later.Cause && (served < recovery || (isFlapping && !isLonger))
}

func (s service) rolledOut(outage timeline.Outage) bool {
	return slices.ContainsFunc(s.Pods(), func(p *timeline.Pod) bool {
		replaced := p.Departure != nil && p.Departure.Reason == timeline.RolledOut
		return p.UID == outage.Pod && replaced && outage.Widened(blip, 0).Contains(p.Departure.At)
	})
}

func (s service) outageSeverity(outages []timeline.Outage) Severity {
	severity := Info
	for _, outage := range outages {
		switch {
		case outage.Length(s.now) >= criticalOutage && !outage.Abandoned:
			return Critical
		case s.lasted(outage.Span, briefOutage):
			severity = Warning
		}
	}
	return severity
}

// unplannedOutages includes the time for which a Service has waited in vain for its first ready pod.
func (s service) unplannedOutages() []timeline.Outage {
	outages := pick.Where(s.Outages, func(o timeline.Outage) bool {
		leftBehind := o.Abandoned && o.Open && o.Length(s.now) >= blip
		return !o.Planned || leftBehind
	})
	if len(outages) > 0 && s.isLeftOver(last(outages)) {
		outages = slices.Clone(outages)
		left := &outages[len(outages)-1]
		left.Span = timeline.Between(left.From, left.From.Add(leftOver))
	}
	if first, waited := s.firstWait(); waited {
		return slices.Concat([]timeline.Outage{{Span: first, Cause: "no pod behind it became ready"}}, outages)
	}
	return outages
}

func (s service) isLeftOver(o timeline.Outage) bool { return o.Abandoned && o.Length(s.now) > leftOver }

// firstWait returns the time before its first ready endpoint, if what it selects was failing then.
func (s service) firstWait() (timeline.Span, bool) {
	if !selectsPods(s.Spec) || s.Spec.Headless {
		return timeline.Span{}, false
	}
	wait := timeline.Since(s.now.Add(-episodeBreak))
	if len(s.Levels) > 0 {
		wait = timeline.Since(s.Levels[0].From)
		if i := slices.IndexFunc(s.Levels, func(level timeline.Level) bool { return level.Ready > 0 }); i >= 0 {
			wait = timeline.Between(wait.From, s.Levels[i].From)
		}
	}
	neverListed := len(s.Levels) == 0 && !s.Spec.NoEndpoints && !s.world.ShowsAll(observation.ServiceKind, &s.Object)
	onlyAStart := !wait.Open && wait.Length(s.now) < usualStart
	servesUnseen := wait.Open && slices.ContainsFunc(s.selected(), isReadyNow)
	if !s.GoneAt.IsZero() || neverListed || onlyAStart || servesUnseen {
		return wait, false
	}
	failures := s.failuresBehind(wait)
	if len(failures) > 0 && len(s.Levels) == 0 {
		wait.From = failures[0].Extent().From
	}
	return wait, len(failures) > 0
}

// failuresBehind returns what failed, within the span, among the pods and workloads that it selects.
func (s service) failuresBehind(span timeline.Span) []*Finding {
	var failures []*Finding
	pods := pick.Where(s.selected(), func(p *timeline.Pod) bool { return p.Life.Overlaps(span) })
	for _, p := range pods[max(0, len(pods)-maxRelated):] {
		failures = append(failures, s.judge.failuresOf(p)...)
	}
	for _, w := range s.workloads() {
		if f := findPodsNotCreated(workload{w, s.scene}); f != nil && f.Severity != Info {
			failures = append(failures, f)
		}
	}
	return pick.Where(failures, func(f *Finding) bool { return f.Episodes.Overlaps(span) })
}

// suspectsOf returns the last pod that served, those that should have taken over, and their workloads.
func (s service) suspectsOf(outage timeline.Outage) []Subject {
	during := pick.Where(s.selected(), func(p *timeline.Pod) bool { return p.Life.Overlaps(outage.Span) })
	workloads := s.workloads()
	if outage.Workload != nil {
		workloads = []*timeline.Workload{outage.Workload}
		during = pick.Where(outage.Workload.Pods(), func(p *timeline.Pod) bool { return p.Life.Overlaps(outage.Span) })
	}
	suspects := slices.Clone(newest(related(during)))
	for _, p := range pick.Where(s.Pods(), func(p *timeline.Pod) bool { return p.UID == outage.Pod }) {
		suspects = append(suspects, SubjectOf(&p.Object))
		if node := s.world.Node(p); node != nil && node.RebootedAround(outage.From) {
			suspects = append(suspects, SubjectOf(&node.Object))
		}
	}
	for _, w := range workloads {
		suspects = append(suspects, SubjectOf(&w.Object))
	}
	return suspects
}
