package diagnose

import (
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

var _ = register(&Rule{
	Code:  "backoff-count-not-restarts",
	Title: "BackOff counts checks, not restarts",
	Note:  true,
	Doc: `While a container waits out its backoff, the kubelet looks at the pod every 10 to 15 seconds, and records a BackOff event each time that it is still too soon to restart.

One five-minute backoff so adds about 25 to the count. From about Kubernetes 1.35 the kubelet looks less often, and the count is lower.`,

	rank:   noteRank,
	checks: []check{on(findBackoffCountNotRestarts)},
})

func findBackoffCountNotRestarts(c container) *Finding {
	backoffs := pick.Where(c.events, timeline.Event.IsRestartBackoff)
	n, unit := c.Restarts(), "restart"
	if c.RestartCount == nil {
		n, unit = c.starts(), "start"
	}
	count := occurrences(backoffs)
	if n == 0 || count < misleadingCount || count < misleadingRatio*n {
		return nil
	}
	return &Finding{
		Severity: Info,
		Summary: prose(
			sentence("BackOff was counted %s for %s, because it counts each check that found it too soon to restart",
				timeline.Times(count), timeline.Plural(n, unit)),
			"The kubelet checks every 10 to 15 s while a container waits.",
		),
		Fix:      "Go by the restart count.",
		Evidence: []timeline.Evidence{c.pod.Cite(last(backoffs))},
		Episodes: episodesOf(backoffs),
	}
}
