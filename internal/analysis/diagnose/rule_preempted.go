package diagnose

import (
	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "preempted",
	Title: "The pod made way for a more important one",
	Doc: `The scheduler removes pods of lower priority when one of higher priority fits nowhere else. The kubelet does the same to admit a critical pod.

Nothing was wrong with the pod itself: the cluster was short of room. For a placeholder, whose priority is below zero, this is {info}.`,

	fromOutside: true,
	rank:        removalRank,
	explains:    podRemoved | runEnded,
	checks:      []check{on(findPreempted)},
})

func findPreempted(p pod) *Finding {
	if p.Departure == nil || p.Departure.Reason != timeline.Preempted {
		return nil
	}
	if p.givesWay() {
		return departureFinding(p, Info, "Nothing: that is what such a priority is for.", "The pod made way for another, since its priority is below zero.")
	}
	return departureFinding(p, Warning, "Add room to the cluster. A higher `priorityClassName` would only make other pods give way instead.",
		"The pod was stopped to make room for one of higher priority.")
}
