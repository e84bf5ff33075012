package diagnose

import (
	"podline/internal/analysis/messages"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "readiness-flapping",
	Title: "Readiness comes and goes",
	Doc: `The container keeps running, but its readiness probe fails for a while and then passes again. Each time the pod leaves its Services and comes back. A readiness probe restarts nothing.

A pod that is overloaded, or a probe that checks a dependency, does this. If all replicas check the same dependency they leave together, and the Service is down.

A sidecar's readiness counts for the whole pod, so it can take a healthy app out with it.`,

	Reasons:   messages.Reasons(),
	ReadsLogs: true,
	rank:      readinessRank,
	explains:  notUp | probeFailing,
	follows:   probeFaults,
	dependent: true,
	checks:    []check{on(findReadinessFlapping)},
})

func findReadinessFlapping(c container) *Finding {
	if c.flapping == nil {
		return nil
	}
	h := c.probes[observation.Readiness]
	return c.heed(h, &Finding{
		Severity: Warning,
		Summary:  prose(c.flapping.lead, h.quoteOutput(h.failures), restartsNothing),
		Fix: "Find what the probe waits on when it fails. If that is a dependency which all replicas share, leave it out of the probe; " +
			"if the lapses are harmless, raise `failureThreshold`.",
		Basis:    c.readinessBasis,
		Evidence: append(c.citeProbes(h.failures), c.flapping.evidence...),
		Episodes: c.flapping.episodes,
	})
}
