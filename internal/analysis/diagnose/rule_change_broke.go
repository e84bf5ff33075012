package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "change-broke",
	Title: "It began to fail with a change",
	Doc: `Failures began with a rollout, or with an edit of a ConfigMap, a Secret or the Service, and what predates the change was spared.

A change is blamed only if the workload was well before it, no pod that has the change is well, and the pods that lack it do not fail the same way. An edit of a ConfigMap or Secret often does nothing until a pod restarts, perhaps days later; then the edit is blamed, not the restart.

If its pods first ran well with it, a change is the last suspect. It is only {info} once they turn out to have failed with a Service that they need, with their node, or together with other workloads.

A rollout and the edits that its pods were the first to take are one release. Podline names all its parts, and the one that the evidence points to. The way back is that of the tool which made it, since {kubectl rollout undo} leaves a ConfigMap as it is, and Argo CD and Flux undo an undo.

Podline keeps the names of what changed, and never the values. It sees Secrets only with {--watch-secrets}.`,

	Reasons: []string{"rollout", "configmap", "secret", "service"},
	rank:    changeRank,
	checks: []check{
		onMany(findBreakingChanges), onMany(findBreakingEdits),
		reads(PodHistories|Configs, func(w workload) bool { return (len(w.Rollouts) > 0 || len(w.configs()) > 0) && w.hasTroubledPod() }),
	},
})

func findBreakingChanges(w workload) []*Finding {
	var reports []*Finding
	for _, change := range w.trials() {
		if damage, broke := w.try(change); broke {
			reports = append(reports, w.blame(change, damage))
		}
	}
	return reports
}

func (w workload) blame(change trial, damage damage) *Finding {
	f := &Finding{
		Reason:   string(change.Kind),
		Severity: damage.severity,
		Basis:    timeline.Inferred,
		Evidence: shownAt(timeline.ChangesLane, change.At, change.Text+"."),
		Episodes: timeline.Spans{damage.span},
		Related:  related(damage.pods),
		late:     damage.isLate,
	}
	f.Evidence = append(f.Evidence, damage.first.Evidence[:min(len(damage.first.Evidence), 1)]...)
	failed := timeline.Plural(len(damage.pods), "pod")
	if change.Kind == timeline.RolloutChange {
		w.blameRelease(f, w.releaseOf(*change.rollout), damage)
		return f
	}
	config := change.Subject.Kind + " " + change.Subject.Name
	lead := sentence("%s, and %s of %s %s failed with it", inPassing(change.Change), failed, w.Kind, w.Name)
	if len(damage.spared) > 0 && damage.span.Open {
		lead = clause(lead) + "; " + stillServing(damage.spared) + ", and would fail if restarted."
	}
	f.Summary = prose(lead, "It had been well before the change.", when(!damage.span.Open, "The failures have ended."))
	f.Fix = "Nothing more needs doing, if " + config + " is now as it should be."
	if damage.span.Open {
		back, _ := toolsWayBack(change.Release, change.By, w.Namespace)
		byHand := "Put " + config + " back as it was, or correct it. Podline keeps no values, so take them from where it is deployed from."
		f.Fix = prose(cmp.Or(back, byHand), when(len(damage.spared) > 0, "Do not restart the workload until then."))
		if !change.reign.Open {
			f.Fix = prose(sentence("%s has been edited again since", config),
				"If that put it right, each failing pod takes it at its next start, which a backoff can delay by five minutes.")
		}
	}
	return f
}

// Acquit rewords a late change whose pods' failures have turned out to follow from something else.
func (f *Finding) Acquit() {
	f.Severity, f.Fix = Info, "Start from the cause of those failures, and not by undoing the change."
	f.Summary = sentence("%s %s had been changed, but its pods ran well with that until they failed for another cause", f.Subject.Kind, f.Subject.Name)
	f.Wording = Wording(f.Summary)
}

// inPassing tells a change so that a sentence can go on after it.
func inPassing(change timeline.Change) string {
	what, details, detailed := strings.Cut(change.Text, ": ")
	return what + when(detailed, " ("+details+")")
}

func (w workload) blameRelease(f *Finding, r release, damage damage) {
	parts := r.parts()
	comparison := sentence("%s of its pods failed, and the revision before had been well", timeline.Number(len(damage.pods)))
	suspect, why, isPointed := w.likeliest(r, damage)
	if isPointed && len(parts) > 1 {
		comparison = sentence("The evidence points to one part (%s), since %s", suspect.text, why)
		parts = append([]part{suspect}, pick.Where(parts, func(other part) bool { return other != suspect })...)
	}
	var texts []string
	for _, each := range parts {
		texts = append(texts, each.text)
	}
	for _, edit := range r.edits {
		f.Evidence = append(f.Evidence, shownAt(timeline.ChangesLane, edit.At, edit.Text+".")...)
	}
	_, byTool := toolsWayBack(r.Release, r.By, w.Namespace)
	lead := sentence("%s%s broke %s%s", capital(r.Label()), either(byTool, ", from "+r.Release.String()+",", when(r.By != "", ", by "+r.By+",")),
		w.title(), inBrackets(texts))

	// An edit is cleared only by a pod that starts with it and is well.
	atLarge := pick.Where(r.standing(), func(edit trial) bool { return !w.cleared(edit) && (!isPointed || suspect.edit != nil) })
	switch {
	case r.Outcome == timeline.RolloutUndone && len(atLarge) > 0:
		config := nameOf(atLarge[0].Subject)
		f.Summary = prose(lead, comparison, sentence("The rollback left %s as it is, and each pod that starts takes that", config))
		f.Fix = sentence("Put %s back as it was, and do not restart the workload until then", config)
		if isPointed {
			f.Episodes = timeline.Spans{timeline.Since(damage.span.From)}
		}
	case damage.span.Open && !r.Reign().Open:
		f.Summary = prose(lead, comparison, "The workload has moved on, but a pod of that revision is still there.")
		f.Fix = "Wait for that pod to be replaced."
		if left := last(damage.pods); w.Upgrades(left) && (w.Kind == observation.StatefulSetKind || !w.Replaces(left)) {
			f.Fix = sentence("%s does not replace that pod by itself. Once the template is right, run %s", w.title(), w.deleteCommand(left))
		}
	case damage.span.Open:
		f.Summary = prose(lead, comparison, when(len(damage.spared) > 0, capital(stillServing(damage.spared))+"."))
		f.Fix = w.wayBack(r)
	case r.Outcome == timeline.RolloutUnfinished && w.gaveUp(r, damage):
		f.Summary = prose(lead, comparison, "Its controller has taken those pods away, but the workload still asks for that revision.")
		f.Fix, f.Episodes = w.wayBack(r), timeline.Spans{timeline.Since(damage.span.From)}
	case r.Outcome == timeline.RolloutUndone:
		f.Summary = prose(sentence("%s, until a rollback ended it after %s", clause(lead), timeline.Duration(r.EndedAt.Sub(r.At))), comparison)
	default:
		f.Summary = prose(lead, comparison, "The failures have ended.")
	}
	f.Fix = cmp.Or(f.Fix, "Find what was wrong with that revision before it is rolled out again.")
}

// gaveUp reports whether only pods from before a release are left, as when a canary has been aborted.
func (w workload) gaveUp(r release, damage damage) bool {
	isOfIt := func(p *timeline.Pod) bool { return p.Revision == r.To && isActive(p) }
	return w.GoneAt.IsZero() && len(damage.spared) > 0 && !slices.ContainsFunc(w.Pods(), isOfIt)
}

func (w workload) cleared(edit trial) bool {
	return slices.ContainsFunc(w.Pods(), func(p *timeline.Pod) bool {
		exposed, isExposed := edit.exposure(p)
		return isExposed && p.Ready().Overlaps(timeline.Since(exposed.Add(slack))) && len(w.failuresAfter(p, edit)) == 0
	})
}

func stillServing(spared []*timeline.Pod) string {
	return timeline.Plural(len(spared), "pod") + " from before it still " + either(len(spared) == 1, "serves", "serve")
}

// findBreakingEdits blames an edit of a Service for the wrong port or the outage that began with it.
func findBreakingEdits(s service) []*Finding {
	if len(s.Edits()) == 0 {
		return nil
	}
	var broken []timeline.Span
	for _, wrong := range pick.Where(s.wrongPorts(), wrongPort.matters) {
		broken = append(broken, wrong.Span)
	}
	for _, outage := range s.Outages {
		if outage.Pod == "" && !outage.Planned && (outage.Open || outage.Length(s.now) >= briefOutage) {
			broken = append(broken, outage.Span)
		}
	}
	var reports []*Finding
	for _, span := range timeline.Unite(broken, 0) {
		i := slices.IndexFunc(s.Edits(), func(edit timeline.Change) bool { return follows(span.From, edit) })
		if i < 0 {
			continue
		}
		edit := s.Edits()[i]
		back, _ := toolsWayBack(edit.Release, edit.By, s.Namespace)
		f := &Finding{
			Reason:   string(edit.Kind),
			Severity: Warning,
			Summary: prose(sentence("%s, and it then led to no working pod", inPassing(edit)),
				either(span.Open, "The pods did not change.", "That has ended.")),
			Fix:      cmp.Or(back, "Undo the edit with "+editCommand(s.Namespace, "service", s.Name)+"."),
			Evidence: shownAt(timeline.ChangesLane, edit.At, edit.Text+"."),
			Episodes: timeline.Spans{span},
		}
		if !span.Open {
			f.Fix = "Nothing more needs doing, if the Service is now as it should be."
		}
		f.Workload = soleWorkload(s.Pods())
		reports = append(reports, f)
	}
	return reports
}
