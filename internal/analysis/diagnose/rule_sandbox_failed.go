package diagnose

import (
	"fmt"
	"slices"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
)

const sandboxFailedCode = "sandbox-failed"

var _ = register(&Rule{
	Code:  sandboxFailedCode,
	Title: "The pod's sandbox cannot be made",
	Doc: `Before it starts any container, the kubelet has the runtime make the pod's sandbox, and the network plugin give it an address. While that fails, the pod stays in ContainerCreating and has no logs.

The cause is on the node, not in the app. A few failures while a new node's network plugin starts are {info}.`,

	Reasons:     []string{"network", "runtime"},
	rank:        setupRank,
	explains:    notUp | runEnded,
	follows:     []string{"node-lost", "node-restarted", "node-pressure"},
	fromOutside: true,
	dependent:   true,
	dormant:     true,
	checks:      []check{on(findSandboxFailed)},
})

var sandboxFixes = map[string]string{
	"network": "Look at the network plugin's pod on %s.",
	"runtime": "Look at the container runtime on %s.",
	"":        "Look at the container runtime and the network plugin on %s.",
}

func findSandboxFailed(p pod) *Finding {
	var b blockage
	b.addEvents(p, p.sandboxFailures())
	// A long wait stays in the history once it is over, as a part of whatever caused it.
	if wait, events := p.waitForSandbox(); len(b.spans) == 0 && wait.Length(p.now) >= usualWait && !p.reader.hidesBeginnings() {
		b.spans, b.certain = timeline.Spans{wait}, !p.nodeWasLost(wait)
		b.addEvents(p, events)
	}
	if len(b.spans) == 0 || messages.OutOfMemoryAtStart(b.message) {
		return nil
	}
	reason := messages.Sandbox.Reason(gist(b.message))
	why := either(reason == "network", "its network cannot be set up", "its sandbox cannot be made")
	fix := fmt.Sprintf(sandboxFixes[reason], p.nodeName())
	if messages.OutOfAddresses(b.message) {
		fix = sentence("See whether %s or its subnet has addresses left. If so, look at the network plugin's pod there", p.nodeName())
	}
	f := b.finding(p, fix,
		sentence("%s, because %s on %s", b.couldNotStart(p), why, p.nodeName()), reporting("The kubelet", gist(b.message)))
	f.Reason, f.suspects = reason, p.onItsNode()
	return f
}

// waitForSandbox returns the time from the first failure to make its sandbox until the kubelet first got as far as a
// container, and those failures. It returns none for a pod that never had to wait, or still does.
func (p pod) waitForSandbox() (timeline.Span, []timeline.Event) {
	first := slices.IndexFunc(p.Events, func(e timeline.Event) bool {
		return slices.Contains([]string{"Pulling", "Pulled", "Created"}, e.Reason)
	})
	if first < 0 {
		return timeline.Span{}, nil
	}
	failures := inWindow(p.window, withReason(p.Events[:first], "FailedCreatePodSandBox"))
	if len(failures) == 0 || len(p.Ready()) > 0 && p.Ready()[0].From.Before(failures[0].From) {
		return timeline.Span{}, nil
	}
	return timeline.Between(failures[0].From, p.Events[first].To), failures
}
