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
	explains: notUp,
	ownCause: true,
	checks:   []check{on(findJobHeldOpen), on(findListedHeldOpen)},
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

// findListedHeldOpen reads a table. kubectl prints NotReady only where one container has completed and another runs.
func findListedHeldOpen(p pod) *Finding {
	row, listed := p.listing()
	hasRuns := slices.ContainsFunc(p.containers, func(c container) bool { return len(c.Runs) > 0 })
	if !listed || row.Status != timeline.PartlyDoneStatus || hasRuns || p.Restarts() > 0 || p.isYoung() || p.Life.Length(p.now) < longInit {
		return nil
	}
	return &Finding{
		Severity: Warning,
		Basis:    timeline.Inferred,
		Summary: prose("One of the pod's containers has completed, and another still runs, most likely a sidecar that holds it open.",
			"A pod succeeds only once all of its containers have exited."),
		Fix:      "See which with " + p.describeCommand() + ". Make it a native sidecar, or have the program ask it to quit when the work is done.",
		Evidence: []timeline.Evidence{p.citeListing(row)},
		Episodes: timeline.Spans{p.ongoing(row.At)},
	}
}
