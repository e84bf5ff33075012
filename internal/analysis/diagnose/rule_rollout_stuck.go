package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "rollout-stuck",
	Title: "A revision does not become available",
	Doc: `A rollout goes on only as its new pods become available. While they do not, the old pods that remain keep serving, so the Service can look well while the new version is broken. Kubernetes never rolls back by itself: after {progressDeadlineSeconds} it only sets Progressing to False.

A StatefulSet also starts its pods one at a time, unless its {podManagementPolicy} is Parallel. One that is not ready blocks all that come after it, and the StatefulSet waits for it even after a rollback, until that pod is deleted. It does not wait for a pod below its {partition}, or for any under {OnDelete}.`,

	rank:     workloadRank,
	explains: podsMissing,
	follows:  []string{"pods-not-created", anyFailure},
	checks: []check{
		on(findBlockedOrdinal), onMany(findStuckRollouts),
		reads(PodHistories|Configs, func(w workload) bool {
			return (len(w.Rollouts) > 0 || w.Kind == observation.StatefulSetKind) && w.hasTroubledPod()
		}),
	},
})

func findStuckRollouts(w workload) []*Finding {
	var reports []*Finding
	for _, rollout := range w.Rollouts {
		if f := w.stuckRollout(rollout); f != nil {
			reports = append(reports, f)
		}
	}
	expired := pick.Where(w.conditions("Progressing", "False"), func(c timeline.Condition) bool { return c.Reason != messages.NoReplicaSet })
	if len(reports) == 0 && len(expired) > 0 {
		return []*Finding{w.pastDeadline(last(expired))}
	}
	return reports
}

func (w workload) stuckRollout(rollout timeline.Rollout) *Finding {
	if rollout.Outcome == timeline.RolloutComplete || w.runsJobs() {
		return nil
	}
	span := timeline.Spans{rollout.Reign()}.Within(timeline.Spans{w.Lifetime()})
	if len(span) == 0 {
		return nil
	}
	pods := w.PodsOf(rollout)
	if leftBehind := w.leftBehindBy(rollout); len(leftBehind) > 0 {
		return w.stuckRollback(rollout, leftBehind)
	}
	failing := pick.Where(pods, func(p *timeline.Pod) bool { return p.Revision == rollout.To && w.isHeldUp(p) })
	refused := timeline.Unite(w.refusals().spans, 0).Overlaps(span[0].Widened(-slack, -slack))
	if len(failing) == 0 && !refused {
		return nil
	}
	f := &Finding{
		Severity: Warning,
		Fix:      "Nothing more needs doing about this rollout.",
		Evidence: shownAt(timeline.RolloutsLane, rollout.At, rolloutBegan(rollout.Changes)),
		Episodes: span,
		Related:  related(failing),
	}
	f.suspects = newest(f.Related)
	name := capital(rollout.Label()) + " of " + w.Kind + " " + w.Name
	if !span[0].Open {
		f.Summary = prose(sentence("%s did not become available%s", name, w.measured("in", span...)),
			when(rollout.Outcome == timeline.RolloutUndone, "It was rolled back."))
		return f
	}
	serving := len(pick.Where(pods, func(p *timeline.Pod) bool { return p.Revision != rollout.To && isReadyNow(p) }))
	remains := sentence("%s of the earlier revision still %s", timeline.Plural(serving, "pod"), either(serving == 1, "serves", "serve"))
	if serving == 0 {
		remains = cmp.Or(w.availability(), "No pod of the earlier revision is known to serve.")
	}
	f.Summary = prose(sentence("%s has not become available%s", name, w.measured("in", span...)), remains)
	f.Fix = "Mend what keeps its new pods from being available."
	// A refusal would meet the pods of any revision.
	if len(failing) > 0 {
		f.Fix = prose("Mend what keeps its new pods from being available, or undo the rollout.", w.wayBack(w.releaseOf(rollout)))
	}
	if w.Kind == observation.StatefulSetKind && len(failing) > 0 && w.Replaces(last(failing)) {
		f.Summary = prose(f.Summary, sentence("Pod %s blocks the rest", last(failing).Name))
		f.Fix += " Then delete pod " + last(failing).Name + ", which the StatefulSet would wait for."
	}
	return f
}

// leftBehindBy returns the broken pods that a StatefulSet waits for although it has moved on from their revision.
func (w workload) leftBehindBy(rollout timeline.Rollout) []*timeline.Pod {
	if w.Kind != observation.StatefulSetKind || !rollout.Reign().Open || !w.lasted(rollout.Reign(), blip) {
		return nil
	}
	return pick.Where(w.PodsOf(rollout), func(p *timeline.Pod) bool {
		return p.Revision != rollout.To && isActive(p) && w.Replaces(p) && w.isHeldUp(p)
	})
}

func (w workload) stuckRollback(rollout timeline.Rollout, leftBehind []*timeline.Pod) *Finding {
	blocker := last(leftBehind)
	movedOn := either(rollout.Rollback, "been rolled back", "a newer revision")
	return &Finding{
		Severity: Warning,
		Summary: prose(
			sentence("%s has %s, but waits for its broken pod %s", w.title(), movedOn, blocker.Name),
			"A StatefulSet replaces a pod only while all of them are ready.",
		),
		Fix:      "Delete that pod with " + w.deleteCommand(blocker) + ", and it is made again from the revision that is wanted now.",
		Evidence: shownAt(timeline.RolloutsLane, rollout.At, w.title()+" "+w.DescribeRollout(rollout)+"."),
		Episodes: timeline.Spans{rollout.Reign()},
		Related:  related(leftBehind),
		suspects: newest(related(leftBehind)),
	}
}

func (w workload) deleteCommand(p *timeline.Pod) string {
	return command(w.Namespace, "delete pod %s", shellWord(p.Name, "POD"))
}

// isHeldUp reports whether a pod is not ready for a reason beyond starting.
func (w workload) isHeldUp(p *timeline.Pod) bool {
	if isReadyNow(p) && p.Restarts() == 0 {
		return false
	}
	failed := slices.ContainsFunc(w.judge.failuresOf(p), func(f *Finding) bool {
		return ruleOf(f.Code).explains.has(notUp) && (f.Ongoing() || !isActive(p))
	})
	return failed || len(w.judge.podCase(p).notUp) > 0
}

func (w workload) pastDeadline(expired timeline.Condition) *Finding {
	failing := pick.Where(w.Pods(), func(p *timeline.Pod) bool { return p.Life.Overlaps(expired.Span) && w.isHeldUp(p) })
	return &Finding{
		Severity: Warning,
		Summary: prose(
			sentence("%s %s its progress deadline without becoming available", w.title(), either(expired.Open, "has passed", "passed")),
			when(expired.Open, w.availability()),
		),
		Fix:      "Its newest pods and ReplicaSet say why: see " + command(w.Namespace, "describe replicasets,pods") + ".",
		Evidence: shownAt(timeline.ReplicasLane, expired.From, "Progressing is False: "+expired.Reason+".", expired.Message),
		Episodes: timeline.Spans{expired.Span},
		Related:  related(failing),
		suspects: newest(related(failing)),
	}
}

// findBlockedOrdinal finds a StatefulSet that makes no more pods because the last that it made is not ready.
func findBlockedOrdinal(w workload) *Finding {
	counts, known := w.counts()
	parallel := w.Spec != nil && w.Spec.Template != nil && !w.Spec.Ordered && !w.reader.hidesBeginnings()
	if w.Kind != observation.StatefulSetKind || !known || parallel || !w.GoneAt.IsZero() {
		return nil
	}
	present := pick.Where(w.Pods(), isActive)
	missing := int(counts.Wanted) - max(int(counts.Existing), len(present))
	blocking := pick.Where(present, w.isHeldUp)
	if missing <= 0 || len(blocking) == 0 {
		return nil
	}
	blocker := blocking[0]
	since := blocker.Life.From
	if ready := blocker.Ready(); len(ready) > 0 {
		since = last(ready).End(w.now)
	}
	const peers = " If it waits for its peers, they can never start: make the StatefulSet again with `podManagementPolicy: Parallel`, " +
		"deleting it with `--cascade=orphan` so that its pods and claims stay."
	others := either(missing == 1, "pod", timeline.Plural(missing, "pod"))
	return &Finding{
		Severity: Warning,
		Summary: prose(
			sentence("Pod %s is not ready, and blocks the other %s of StatefulSet %s", blocker.Name, others, w.Name),
			"A StatefulSet starts each pod only once the one before it is ready.",
		),
		Fix:      "Make " + blocker.Name + " ready." + when(w.judge.podCase(blocker).startedSince(since), peers),
		Evidence: shownAt(timeline.ReplicasLane, since, w.availability()),
		Episodes: timeline.Spans{timeline.Since(since)},
		Related:  related(blocking[:1]),
		suspects: related(blocking[:1]),
	}
}

func rolloutBegan(changes []string) string {
	if len(changes) == 0 {
		return "The rollout began."
	}
	return "The rollout began: " + strings.Join(changes, "; ") + "."
}
