package diagnose

import (
	"slices"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "job-held-open",
	Title: "The work is done, but a proxy keeps the pod running",
	Doc: `A pod succeeds only once all of its containers have exited. A service mesh's proxy does not exit by itself, so the pod reads {1/2 NotReady} for good, and its Job never completes.

Whatever waits for the Job goes on waiting, and a CronJob with {concurrencyPolicy: Forbid} starts no further run.

A native sidecar, which is an init container with {restartPolicy: Always}, is stopped by the kubelet when the work ends.`,

	rank:     jobRank,
	ownCause: true,
	checks:   []check{on(findJobHeldOpen)},
})

func findJobHeldOpen(p pod) *Finding {
	var proxies []string
	var finished []container
	for _, c := range p.containers {
		switch {
		case c.Kind != observation.AppContainer:
		case len(c.Runs) == 0:
			return nil
		case messages.IsMeshContainer(c.Name):
			if run := last(c.Runs); run.Open || run.Cause == timeline.CauseStopped {
				proxies = append(proxies, c.Name)
			}
		case !last(c.Runs).Exited(0) || p.RestartsOnSuccess(c.Container) || last(c.Runs).EndedAt.IsZero():
			return nil
		default:
			finished = append(finished, c)
		}
	}
	if len(proxies) == 0 || len(finished) == 0 {
		return nil
	}
	latest := slices.MaxFunc(finished, func(a, b container) int { return last(a.Runs).EndedAt.Compare(last(b.Runs).EndedAt) })
	// A proxy that is asked to quit takes a while to drain.
	held, isLong := p.heldSince(last(latest.Runs).EndedAt, usualStop)
	if !isLong {
		return nil
	}
	return &Finding{
		Severity: Warning,
		Summary: prose(
			sentence("%s finished its work, but %s %s the pod from completing%s",
				latest.title(), list(proxies), either(held.Open, "has kept", "kept"), p.lasting(held)),
			"A pod succeeds only once all of its containers have exited.",
		),
		Fix:      "Have the mesh inject its proxy as a native sidecar, or make the program ask the proxy to quit when it is done.",
		Evidence: latest.citeRuns([]timeline.Run{last(latest.Runs)}),
		Episodes: timeline.Spans{held},
	}
}
