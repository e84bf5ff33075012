package diagnose

import (
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "sigterm-ignored",
	Title: "It does not stop when asked",
	Doc: `To stop a container the kubelet runs its preStop hook, sends SIGTERM, waits for the grace period (30 s unless set) and then sends SIGKILL, which shows as exit code 137.

A container that always needs the SIGKILL makes each restart and rollout slower by the grace period, and loses whatever it was doing. Often the program never gets the signal, because a shell is process 1 and does not pass it on.`,

	Advice: true,
	rank:   shutdownRank,
	checks: []check{on(findSigtermIgnored)},
})

func findSigtermIgnored(c container) *Finding {
	var grace time.Duration
	runs := pick.Where(c.Runs, func(r timeline.Run) bool {
		allowed, outlasted := c.outlastedGrace(r)
		if outlasted {
			grace = allowed
		}
		return outlasted
	})
	if len(runs) == 0 {
		return nil
	}
	episodes, _ := c.loop(runs)
	f := &Finding{
		Severity: Warning,
		Summary: prose(
			sentence("%s did not stop within its grace period of %s, and took a SIGKILL %s",
				c.title(), timeline.Duration(grace), timeline.Times(len(runs))),
			"That is where exit code 137 comes from.",
		),
		Fix:      "Make the program exit on SIGTERM. If a shell starts it, use `exec`, so that the signal reaches it.",
		Evidence: c.citeRuns(runs),
		Episodes: episodes,
	}
	if last(runs).KilledAt.IsZero() {
		f.Basis = timeline.Inferred
	}
	if len(runs) == 1 && runs[0].Cause == timeline.CauseStopped {
		f.Severity = Info
	}
	return f
}

// outlastedGrace reports whether a run was told to stop and was still there when its time was up.
func (c container) outlastedGrace(run timeline.Run) (time.Duration, bool) {
	kind, byProbe := run.Cause.Probe()
	age, dated := run.Lasted()
	if !dated || !run.Exited(timeline.ExitKilled) || (!byProbe && run.Cause != timeline.CauseStopped) {
		return 0, false
	}
	grace := c.pod.Grace(c.Spec.Probe(kind))
	if d := c.pod.Departure; !byProbe && d != nil && d.GraceSeconds != nil {
		grace = time.Duration(*d.GraceSeconds) * time.Second
	}
	if !byProbe && c.Kind == observation.SidecarContainer {
		// A sidecar's turn to stop comes once the app has ended, and the grace period is the whole pod's.
		age = run.EndedAt.Sub(c.pod.appEndedAt())
	} else if !run.KilledAt.IsZero() {
		age = run.EndedAt.Sub(run.KilledAt)
	} else if h := c.probes[kind]; byProbe && h.spec != nil {
		age -= h.allowance() - h.period() // the soonest that the probe can have had it killed
	}
	return grace, grace > 0 && age >= grace-min(slack, grace/2)
}

func (p pod) appEndedAt() time.Time {
	var ended time.Time
	for _, c := range p.containers {
		if end := c.lastEnded().EndedAt; c.Kind == observation.AppContainer && end.After(ended) {
			ended = end
		}
	}
	if ended.IsZero() {
		return p.now
	}
	return ended
}
