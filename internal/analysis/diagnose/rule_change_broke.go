package diagnose

import (
	"slices"
	"strings"

	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "change-broke",
	Title: "It began to fail with a change",
	Doc: `Failures began with a rollout, or with an edit of a ConfigMap, a Secret or the Service, and what predates the change was spared.

A change is blamed only if the workload was well before it, no pod that has the change is well, and the pods that lack it do not fail the same way. An edit of a ConfigMap or Secret often does nothing until a pod restarts, perhaps days later; then the edit is blamed, not the restart.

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
	}
	f.Evidence = append(f.Evidence, damage.first.Evidence[:min(len(damage.first.Evidence), 1)]...)
	failed := timeline.Plural(len(damage.pods), "pod")
	if change.Kind == timeline.RolloutChange {
		w.blameRollout(f, *change.rollout, damage)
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
		f.Fix = "Put " + config + " back as it was, or correct it. Podline keeps no values, so take them from where it is deployed from." +
			when(len(damage.spared) > 0, " Do not restart the workload until then.")
	}
	return f
}

// inPassing tells a change so that a sentence can go on after it.
func inPassing(change timeline.Change) string {
	what, details, detailed := strings.Cut(change.Text, ": ")
	return what + when(detailed, " ("+details+")")
}

func (w workload) blameRollout(f *Finding, rollout timeline.Rollout, damage damage) {
	what := ""
	if len(rollout.Changes) > 0 {
		what = " (" + strings.ReplaceAll(list(rollout.Changes), ". ", "; ") + ")"
	}
	lead := sentence("%s broke %s %s%s", capital(rollout.Label()), w.Kind, w.Name, what)
	comparison := sentence("%s of its pods failed, and the revision before had been well", timeline.Number(len(damage.pods)))
	switch {
	case damage.span.Open && !rollout.Reign().Open:
		f.Summary = prose(lead, comparison, "The workload has moved on, but a pod of that revision is still there.")
		f.Fix = "Wait for that pod to be replaced. A StatefulSet never does so by itself: run " + w.deleteCommand(last(damage.pods)) + "."
		return
	case damage.span.Open:
		f.Summary = prose(lead, comparison, when(len(damage.spared) > 0, capital(stillServing(damage.spared))+"."))
		f.Fix = "Go back to the earlier revision" + when(w.undoCommand(rollout) != "", " with "+w.undoCommand(rollout)) + "."
		return
	case rollout.Outcome == timeline.RolloutUndone:
		lasted := timeline.Duration(rollout.EndedAt.Sub(rollout.At))
		f.Summary = prose(sentence("%s, until a rollback ended it after %s", clause(lead), lasted), comparison)
	default:
		f.Summary = prose(lead, comparison, "The failures have ended.")
	}
	f.Fix = "Find what was wrong with that revision before it is rolled out again."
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
	for _, wrong := range filter(s.wrongPorts(), func(w wrongPort) bool { return !w.othersMatch }) {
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
		f := &Finding{
			Reason:   string(edit.Kind),
			Severity: Warning,
			Summary: prose(sentence("%s, and it then led to no working pod", inPassing(edit)),
				either(span.Open, "The pods did not change.", "That has ended.")),
			Fix:      "Undo the edit with " + editCommand(s.Namespace, "service", s.Name) + ".",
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
