package diagnose

import (
	"podline/internal/observation"
	"podline/internal/timeline"
)

var readinessLost = &Rule{
	Code:  "readiness-lost",
	Title: "It was ready, and then was not",
	Doc: `The container had been ready, and then failed its readiness probe for one long stretch while it kept running. It was out of its Services for that time.

A readiness probe restarts nothing, so a container that is stuck this way stays so until it recovers or someone deletes it.`,
	container: func(c container) *Finding {
		h := c.probes[observation.Readiness]
		dips, basis := c.dips(), timeline.Observed
		if c.stuckPerPaste(h) && c.wasReadyPerPaste(h) {
			dips, basis = timeline.Spans{timeline.Since(failingSpan(h.failures...).From)}, timeline.Inferred
		}
		if len(dips) != 1 || dips.Length(c.pod.now) < settling {
			return nil
		}
		dip := dips[0]
		f := &Finding{
			Severity: Warning,
			Basis:    basis,
			Summary: prose(
				sentence("%s %s unready for %s, after having been ready", c.title(), either(dip.Open, "has been", "was"), timeline.Duration(dip.Length(c.pod.now))),
				saying("The probe", gist(lastOutput(h.failures))),
				restartsNothing,
			),
			Fix:      "See what changed at that time with " + c.logsCommand() + ", and check what the probe depends on.",
			Evidence: append(c.citeProbes(h.failures), c.pod.evidence(timeline.ReadyLane, dip.From, "It stopped being ready.")),
			Episodes: dips,
		}
		if c.standsBy(h) {
			f.Severity = Info // a leader that steps down looks like this
		}
		return f
	},
}
