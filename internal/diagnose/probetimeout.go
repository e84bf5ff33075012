package diagnose

import (
	"strings"

	"podline/internal/timeline"
)

var probeTimeout = &Rule{
	Code:  "probe-timeout",
	Title: "Probes run past their timeout",
	Doc: `The probe got no answer within {timeoutSeconds}, which is 1 unless set, and that counts as a failure.

Either the program hangs, or it is only slow: busy, collecting garbage, or throttled by its CPU limit. The kubelet does not record how long a failed probe would have taken, so Podline cannot say what timeout would do.`,
	container: func(c container) *Finding {
		return c.worstOf(func(c container, h *probeHistory) *Finding {
			slow := matching(h.failures, timeout)
			if len(slow) == 0 {
				return nil
			}
			allowed := "its timeout"
			if h.spec != nil {
				allowed = "its timeout of " + timeline.Duration(h.spec.Timeout())
			}
			limit := c.Spec.Limits.CPU
			f := &Finding{
				Severity: Info,
				Summary:  sentence("%s let its %s probe run past %s %s", c.title(), h.kind, allowed, timeline.Times(probes(slow))),
				Fix: "If it is slow under load, raise `timeoutSeconds`" + when(limit != "", " or the CPU limit") +
					". If it hangs, take a thread dump before the kill.",
				Evidence: append(c.citeProbes(slow), c.citeKills(h)...),
				Episodes: episodesOf(slow),
			}
			// A program that hangs is refused too while it restarts, so those failures do not count against this.
			if 2*probes(slow) >= probes(matching(h.failures, answer))+probes(slow) {
				var harm string
				f.Episodes, f.Severity, harm = h.harm(c)
				f.Summary = sentence("%s, which got no answer within %s", strings.TrimSuffix(harm, "."), allowed)
			}
			f.Summary = prose(f.Summary,
				when(limit != "", sentence("Its CPU limit is %s, and throttling slows a probe too", limit)),
				when(limit == "" && !c.Spec.Partial, "It has no CPU limit, so throttling is not the reason."),
				h.notACrash())
			return f
		})
	},
}
