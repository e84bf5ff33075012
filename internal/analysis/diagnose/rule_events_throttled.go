package diagnose

import (
	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "events-throttled",
	Title: "The kubelet is dropping this pod's events",
	Note:  true,
	Doc: `The kubelet sends a burst of 25 events about a pod, and then one every five minutes. From Kubernetes 1.32 Normal and Warning events each have such an allowance; before, they shared one.

It goes on counting what it drops, so the next report that gets through jumps ahead. An Unhealthy event that is 17 minutes old therefore does not mean that the probe has stopped failing.

Podline says this only with proof: a count that jumped, or a start that no event reported. It draws runs from the pod's status and probes from the kubelet's counters, neither of which is rate-limited.`,

	rank:   noteRank,
	checks: []check{on(findEventsThrottled)},
})

func findEventsThrottled(p pod) *Finding {
	if p.Throttling == nil {
		return nil
	}
	episode := p.ongoing(p.Throttling.From)
	if !p.eventsStopped.IsZero() {
		episode = timeline.Between(episode.From, p.eventsStopped)
	}
	return &Finding{
		Severity: Info,
		Summary: prose(
			"Its events lag what happened: after 25 the kubelet lets only one through every five minutes.",
			p.Throttling.Proof.Text,
			"An old event does not mean that the trouble has stopped.",
		),
		Fix:      "Go by the restart count and this timeline, not by the age or count of an event.",
		Evidence: []timeline.Evidence{p.Throttling.Proof},
		Episodes: timeline.Spans{episode},
	}
}
