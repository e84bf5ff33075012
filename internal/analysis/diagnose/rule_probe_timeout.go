package diagnose

import (
	"cmp"
	"slices"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "probe-timeout",
	Title: "Probes run past their timeout",
	Doc: `The probe got no answer within {timeoutSeconds}, which is 1 unless set, and that counts as a failure.

Either the program hangs, or it is only slow: busy, collecting garbage, or throttled by its CPU limit. Vitals tell which: how much of the time its limit held it back while the probes failed, and how long those took that passed.

The kubelet does not record how long a failed probe would have taken, or how much CPU a throttled program wanted, so Podline cannot say what timeout or limit would do.`,

	Reasons:  []string{"cpu-throttled", "hang", "slow"},
	rank:     probeRank,
	explains: probeFailing,
	follows:  []string{"slow-start-killed"},
	checks:   []check{onEachProbe(findProbeTimeout)},
})

// timeoutCauses end the headline, which is all that a list shows.
var timeoutCauses = map[string]string{"cpu-throttled": " because its CPU was throttled", "hang": " because it hung"}

var timeoutFixes = map[string]string{
	"cpu-throttled": "Raise or remove its CPU limit. A longer timeout would hide the slowness that its requests suffer too.",
	"hang": "Take a thread dump while its probes fail, and look for a deadlock or a pool that has run out. " +
		"A longer timeout will not help.",
	"slow": "Make the probe's handler do less, or raise `timeoutSeconds`.",
}

func findProbeTimeout(c container, h *probeHistory) *Finding {
	slow := h.timeouts()
	if len(slow) == 0 {
		return nil
	}
	allowed := "its timeout"
	if h.spec != nil {
		allowed = "its timeout of " + timeline.Duration(h.spec.Timeout())
	}
	limit := cmp.Or(c.Spec.Limits.CPU, c.pod.Spec().Limits.CPU)
	f := &Finding{
		Severity: Info,
		Summary:  sentence("%s let its %s probe run past %s %s", c.title(), h.kind, allowed, timeline.Times(probes(slow))),
		Fix: "If it is slow under load, raise `timeoutSeconds`" + when(limit != "", " or the CPU limit") +
			". If it hangs, take a thread dump " + either(h.kind == observation.Readiness, "while it is unready.", "before the kill."),
		Evidence: append(c.citeProbes(slow), c.citeKills(h)...),
		Episodes: episodesOf(slow),
	}
	// A program that hangs is refused too while it restarts, so those failures do not count against this.
	if 2*probes(slow) >= probes(matching(h.failures, answer))+probes(slow) {
		var harm string
		f.Episodes, f.Severity, harm = h.harm(c)
		f.after = when(slices.ContainsFunc(h.kills.runs, timeline.Run.LostAProcess), "oom-killed")
		f.Summary = sentence("%s, which got no answer within %s", clause(harm), allowed)
	}
	if why := c.whyProbesTimedOut(h, slow); why.summary != "" {
		f.Summary = prose(clause(f.Summary)+timeoutCauses[why.reason]+".", why.summary, h.aftermath(c))
		f.Reason, f.Evidence = why.reason, append(f.Evidence, why.evidence...)
		f.Fix = cmp.Or(timeoutFixes[why.reason], f.Fix)
		return f
	}
	f.Summary = prose(f.Summary,
		when(limit != "", sentence("%s CPU limit is %s, and throttling slows a probe too", either(c.Spec.Limits.CPU != "", "Its", "Its pod's"), limit)),
		when(limit == "" && !c.Spec.Partial, "It has no CPU limit, so throttling is not the reason."),
		h.aftermath(c))
	return f
}
