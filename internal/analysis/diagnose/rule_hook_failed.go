package diagnose

import (
	"slices"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "hook-failed",
	Title: "A lifecycle hook failed",
	Doc: `If a postStart hook fails, the kubelet kills the container, and the restart policy applies. The hook runs alongside the program's start, with no promise of which comes first. Until it returns the pod reads {ContainerCreating}, and the kubelet sets it no time limit.

If a preStop hook fails, the container is stopped regardless, without the pause or clean-up that the hook was for. That is {info}.

A hook's output is in no log, only in its event.`,

	Reasons:  messages.Reasons(),
	rank:     setupRank,
	explains: runEnded | notUp,
	checks:   []check{on(findHookFailed), on(findHookHanging)},
})

func findHookFailed(p pod) *Finding {
	f := &Finding{Fix: "Try the hook's command in a pod that takes no traffic. A postStart hook must not assume that the program is up."}
	events := p.eventsFor("FailedPostStartHook")
	if len(events) > 0 {
		f.Severity = severityOfCount(len(episodesOf(events)), occurrences(events))
		f.Summary = sentence("A postStart hook failed %s, and the kubelet killed its container for it", timeline.Times(occurrences(events)))
	} else if events = p.eventsFor("FailedPreStopHook"); len(events) > 0 {
		f.Severity, f.Summary = Info, "A preStop hook failed, so its container was stopped without it."
		f.Fix = "Try the hook's command in a pod that takes no traffic, since it may well stop the program."
	} else {
		b, _ := p.waitingFor("PostStartHookError")
		return b.finding(p, f.Fix, "A postStart hook failed, and the kubelet killed its container for it.")
	}
	if meaning := messages.MeaningOf(last(events).Message); meaning.Reason != "" && !messages.IsRemote(meaning.Reason) {
		f.Reason, f.Fix = meaning.Reason, messages.Fix(meaning.Reason)
	}
	f.Summary = prose(f.Summary, saying("The kubelet", last(events).Message))
	f.Evidence, f.Episodes = []timeline.Evidence{p.Cite(last(events))}, p.recurring(events)
	return f
}

// findHookHanging finds a container that was started, and that the kubelet has yet to report as running.
func findHookHanging(c container) *Finding {
	started := withReason(c.events, "Started")
	if c.Spec.PostStart == nil || len(started) == 0 || !c.neverShownRunning() {
		return nil
	}
	hanging, isLong := c.pod.heldSince(last(started).To, usualStart)
	if !isLong {
		return nil
	}
	return &Finding{
		Severity: Warning,
		Summary: prose(
			sentence("The postStart hook of %s %s%s", c.lowerTitle(), either(hanging.Open, "has not returned", "did not return"), c.pod.lasting(hanging)),
			"The program was started, but the kubelet reports ContainerCreating until the hook ends.",
		),
		Fix:      "Make the hook end by itself: give it a time limit, or put what it starts in the background.",
		Basis:    timeline.Inferred,
		Evidence: []timeline.Evidence{c.pod.Cite(last(started))},
		Episodes: timeline.Spans{hanging},
	}
}

// neverShownRunning reports whether it is still being created, or went from that to being stopped.
func (c container) neverShownRunning() bool {
	if len(c.Waits) == 0 || !last(c.Waits).Routine() {
		return false
	}
	wasProbed := slices.ContainsFunc(c.Probes, func(s timeline.ProbeSpan) bool { return s.Basis != timeline.Inferred })
	onlyStopped := len(c.Runs) == 1 && c.Runs[0].Cause == timeline.CauseStopped && len(c.Ready) == 0 && !wasProbed
	return len(c.Runs) == 0 || onlyStopped
}
