package diagnose

import (
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "shutdown-race",
	Title: "It exits before traffic has stopped",
	Doc: `When a pod is deleted, two things start at once: the kubelet stops its containers, and proxies and load balancers begin to drop it. The second takes a few seconds.

A server that exits at once on SIGTERM refuses the requests that still arrive, which is the usual 502 during a deploy. A preStop pause keeps it serving until the proxies have caught up.

Podline sees no requests, so this is never more than {info}.`,

	Advice: true,
	rank:   shutdownRank,
	checks: []check{on(findShutdownRace)},
})

func findShutdownRace(c container) *Finding {
	d := c.pod.Departure
	if d == nil || c.Kind != observation.AppContainer || c.Spec.PreStop != nil || !c.takesTraffic() || messages.IsMeshContainer(c.Name) {
		return nil
	}
	run := c.lastEnded()
	stopped := run.EndedAt.Sub(d.At)
	if run.Cause != timeline.CauseStopped || run.EndedAt.IsZero() || stopped > time.Second ||
		!servingSpans(c.pod.Pod).Overlaps(timeline.Between(d.At, d.At)) {
		return nil
	}
	// A few seconds outlast the proxies, and must leave the program time to stop.
	pause := min(5*time.Second, c.pod.Grace(nil)/2) / time.Second
	return &Finding{
		Severity: Info,
		Summary: prose(
			sentence("%s exited within a second or so of its pod's deletion, while Service %s was sending it traffic",
				c.title(), list(c.pod.Services())),
			"Proxies take longer than that to drop a pod, so some requests were probably refused.",
		),
		Fix: "Pause in a preStop hook. Before Kubernetes 1.30, which has `sleep` built in, use `exec` with the image's own `sleep`.",
		Patch: c.patch(func(written observation.Container) fields {
			if written.PreStop != nil {
				return nil
			}
			return fields{"lifecycle": fields{"preStop": fields{"sleep": fields{"seconds": max(int(pause), 1)}}}}
		}),
		Evidence: []timeline.Evidence{
			c.pod.evidence(timeline.ShutdownLane, d.At, "The pod "+d.Reason.Phrase()+"."),
			c.pod.evidence(timeline.RunsLane(c.Name), run.EndedAt, run.Describe()),
		},
		Episodes: timeline.Spans{timeline.Between(d.At, run.EndedAt)},
	}
}

// takesTraffic reports whether the container is one that the pod's Services can be meant for.
func (c container) takesTraffic() bool {
	return len(c.Spec.Ports) > 0 || len(c.pod.containers) == 1
}
