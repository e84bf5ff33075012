package diagnose

import (
	"podline/internal/analysis/messages"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "liveness-kill",
	Title: "Killed by its liveness probe",
	Doc: `When a liveness probe fails {failureThreshold} times in a row, the kubelet stops the container and starts it again.

The exit code does not show this. A program that handles SIGTERM exits 0, one that dies of it 143, and one that outlasts its grace period 137. Podline goes by the kubelet's Killing event, or by its probe counters where events were dropped, or by the run's likeness to one that was killed.

A liveness probe should fail only when a restart would help. One that checks a database restarts every replica when the database is down.`,

	Reasons:   messages.Reasons(),
	ReadsLogs: true,
	rank:      killRank,
	explains:  runEnded | notUp | probeFailing,
	follows:   append([]string{"job-restarted-by-probe"}, probeFaults...),
	dependent: true,
	checks:    []check{on(findLivenessKill)},
})

func findLivenessKill(c container) *Finding {
	if c.probes[observation.Liveness].kills.count() == 0 {
		return nil
	}
	const dependency = "If the probe checks a dependency, move that check to readiness: a restart cannot mend it."
	advice := dependency
	if closed := c.closedPortAdvice(c.probes[observation.Liveness]); closed != "" {
		advice = prose(closed, "If it only starts slowly, give it a startup probe.")
	}
	return probeKill(c, observation.Liveness, prose(c.readLogs("Read what it logged before the kill"), advice))
}
