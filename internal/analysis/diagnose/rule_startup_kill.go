package diagnose

import (
	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "startup-kill",
	Title: "Killed by its startup probe",
	Doc: `A startup probe holds the other probes back until it passes once. If it fails {failureThreshold} times first, the kubelet stops the container and starts it again.

The container therefore has {initialDelaySeconds} plus {failureThreshold} times {periodSeconds} to start. Either it needs longer, or it never gets to where the probe passes.`,

	Reasons:   messages.Reasons(),
	ReadsLogs: true,
	rank:      killRank,
	explains:  runEnded | notUp | probeFailing,
	follows:   append([]string{"job-restarted-by-probe"}, probeFaults...),
	dependent: true,
	checks:    []check{on(findStartupKill)},
})

func findStartupKill(c container) *Finding {
	h := c.probes[observation.Startup]
	if h.kills.count() == 0 {
		return nil
	}
	fix := prose(c.readLogs("See how far it got"), c.closedPortAdvice(h))
	if h.spec != nil {
		fix += " The probe allows " + timeline.Duration(h.allowance()) + "; if the start was only slow, raise its `failureThreshold`."
	}
	return probeKill(c, observation.Startup, fix)
}
