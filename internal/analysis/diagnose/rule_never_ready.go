package diagnose

import (
	"cmp"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "never-ready",
	Title: "It runs, but never becomes ready",
	Doc: `The container's readiness probe has failed from about its start until now. The pod reads {0/1 Running} and stays out of its Services. A readiness probe restarts nothing, so it stays that way.

One unready container is enough to keep the whole pod out, even if it is only a sidecar.

This is {info} while the pod is still young, for a standby that answers "not ready" beside a ready replica, and for the peers of a headless Service that publishes them regardless.`,

	Reasons:   messages.Reasons(),
	ReadsLogs: true,
	rank:      readinessRank,
	explains:  notUp | probeFailing,
	follows:   append([]string{"probe-errored-ignored"}, probeFaults...),
	dependent: true,
	checks:    []check{on(container.neverReady)},
})

func (c container) neverReady() *Finding {
	if c.stuck == nil {
		return nil
	}
	h := c.probes[observation.Readiness]
	episodes := c.stuckEpisodes()
	lead := sentence("%s has failed its readiness probe%s%s%s", c.title(), c.pod.lasting(episodes...),
		when(c.stuck.fromStart, ", ever since it started"), when(len(c.pod.containers) > 1, ", which keeps the whole pod unready"))
	f := &Finding{
		Severity: c.stuckSeverity(),
		Summary:  prose(lead, h.quoteOutput(h.failures), restartsNothing),
		Fix:      prose(c.readOutput("See what it is waiting for", false), cmp.Or(c.closedPortAdvice(h), "Check the probe's path and port.")),
		Basis:    c.readinessBasis,
		Evidence: append(c.citeProbes(h.failures), c.pod.evidence(timeline.RunsLane(c.Name), c.stuck.since, "It has not been ready since.")),
		Episodes: episodes,
	}
	if len(h.failures) == 0 {
		f.Basis = timeline.Inferred
	}
	return c.heed(h, f)
}
