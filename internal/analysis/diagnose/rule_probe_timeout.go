package diagnose

import (
	"cmp"
	"slices"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "probe-timeout",
	Title: "Probes run past their timeout",
	Doc: `The probe got no answer within {timeoutSeconds}, which is 1 unless set, and that counts as a failure.

Either the program hangs, or it is only slow: busy, collecting garbage, or throttled by its CPU limit. Vitals tell which: how much of the time its limit held it back while the probes failed, and how long those took that passed.

The kubelet does not record how long a failed probe would have taken, or how much CPU a throttled program wanted, so Podline cannot say what timeout or limit would do.`,

	Reasons:   withMeanings("cpu-throttled", "hang", "slow", "never-answered"),
	ReadsLogs: true,
	rank:      probeRank,
	explains:  probeFailing,
	follows:   []string{"slow-start-killed"},
	dependent: true,
	checks:    []check{onEachProbe(findProbeTimeout)},
})

// timeoutCauses end the headline, which is all that a list shows.
var timeoutCauses = map[string]string{"cpu-throttled": " because its CPU was throttled", "hang": " because it stopped answering"}

var timeoutFixes = map[string]string{
	"cpu-throttled": "Raise or remove its CPU limit. A longer timeout would hide the slowness that its requests suffer too.",
	"hang": "Find what its handler waits for. If no dependency is down or cut off, take a thread dump while its probes fail. " +
		"A longer timeout will not help.",
	"never-answered": "It has not answered since it started. If it starts slowly, give it more time with a startup probe. " +
		"If it is up, look for what drops the kubelet's packets: a firewall, or with some network plugins a NetworkPolicy.",
	messages.Handshake: "The port accepts, and no TLS handshake follows. Check that the probe's `scheme` is the one that the port speaks, " +
		"and that the program is not starved of CPU. The kubelet allows a handshake 10 s whatever the timeout.",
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
	if h.mostlySays(handshakeTimeout.matches) {
		allowed = "the time for a TLS handshake"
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
	if 2*probes(slow) >= probes(matching(h.failures, answer))+c.silentFailures(h.kind)+probes(slow) {
		var harm string
		f.Episodes, f.Severity, harm = h.harm(c)
		f.after = when(slices.ContainsFunc(h.kills.runs, timeline.Run.LostAProcess), "oom-killed")
		f.Summary = sentence("%s, which got no answer within %s", clause(harm), allowed)
	}
	why := c.whyProbesTimedOut(h, slow)
	if why.reason != "cpu-throttled" && c.complaint(h).Reason != "" {
		f.Summary = prose(f.Summary, h.aftermath(c))
		return c.heed(h, f)
	}
	if why.summary != "" {
		f.Summary = prose(clause(f.Summary)+timeoutCauses[why.reason]+".", why.summary, h.aftermath(c))
		f.Reason, f.Evidence = why.reason, append(f.Evidence, why.evidence...)
		f.Fix = cmp.Or(timeoutFixes[why.reason], f.Fix)
		return f
	}
	switch {
	case h.mostlySays(handshakeTimeout.matches):
		f.Reason, f.Fix = messages.Handshake, timeoutFixes[messages.Handshake]
		f.Summary = prose(f.Summary, h.quoteOutput(slow))
		return f
	case c.neverAnswered(h) && (h.spec == nil || h.spec.Handler != observation.ExecHandler):
		f.Reason, f.Fix = "never-answered", timeoutFixes["never-answered"]
	}
	f.Summary = prose(f.Summary,
		when(limit != "", sentence("%s CPU limit is %s, and throttling slows a probe too", either(c.Spec.Limits.CPU != "", "Its", "Its pod's"), limit)),
		when(limit == "" && !c.Spec.Partial, "It has no CPU limit, so throttling is not the reason."),
		h.aftermath(c))
	return f
}

// silentFailures counts the times that a probe's command failed and printed nothing, which is an answer too.
func (c container) silentFailures(kind observation.ProbeKind) int {
	return timeline.Occurrences(c.events, func(e timeline.Event) bool {
		report, ok := e.Probe()
		return ok && report.Kind == kind && report.Result == timeline.ProbeFailure && report.Output == ""
	})
}

var handshakeTimeout = newPattern(`TLS handshake timeout`)

// neverAnswered reports whether the probe has got no answer from the container's start on.
func (c container) neverAnswered(h *probeHistory) bool {
	if h.wasCountedPassing(c) || len(h.onStartup) > 0 || len(c.dips) > 0 || h.everSays(answer) || c.answersNow(h) {
		return false
	}
	switch h.kind {
	case observation.Startup:
		return true
	case observation.Readiness:
		return (c.stuck != nil && c.stuck.fromStart) || c.firstKillCameAtOnce(c.probes[observation.Liveness])
	}
	return c.firstKillCameAtOnce(h) && (h.spec == nil || !h.outlivedAllowance(c))
}
