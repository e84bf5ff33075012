package story

import (
	"podline/internal/analysis/diagnose"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// changes returns the change that broke the episode's pod or rollout.
func (l *linker) changes(e *Episode) []*Episode {
	if e.IsStuckRollout() {
		return pick.Where(l.about[e.Subject.Object()], func(cause *Episode) bool { return cause.IsChange() && cause.Reason == "rollout" })
	}
	if e.Workload == nil || e.Subject.Kind != observation.PodKind || e.IsFromOutside() {
		return nil
	}
	return pick.Where(l.about[e.Owner()], func(cause *Episode) bool { return cause.IsChange() && cause.Involves(e.Subject) })
}

// promptChanges leaves out those with which the pods first ran well.
func (l *linker) promptChanges(e *Episode) []*Episode {
	return pick.Where(l.changes(e), func(change *Episode) bool { return !change.Clues.Late })
}

// blameLateChanges gives a change the failures for which nothing else has been found, and acquits it if there are none.
// In a large cluster, any outage comes soon after some rollouts.
func (l *linker) blameLateChanges() {
	hasEffect := map[string]bool{}
	for _, e := range l.all {
		if e.Cause == "" && e.Rated != diagnose.Info {
			l.linkBy(e, relation{l.changes, lag})
		}
		hasEffect[e.Cause] = true
	}
	for _, e := range l.all {
		if e.Clues.Late && e.Rated != diagnose.Info && !hasEffect[e.Key] {
			e.Acquit()
		}
	}
}
