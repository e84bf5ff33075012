package diagnose

import (
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

var _ = register(&Rule{
	Code:  "sandbox-changed",
	Title: "The pod's sandbox was made again",
	Doc: `A pod's containers live in a sandbox, which holds its network namespace. When the sandbox dies or loses its address, the kubelet stops every container and builds the pod again.

The cause is on the node: a reboot, a restarted container runtime, a failing network plugin, or a memory limit too low for the sandbox itself.`,

	fromOutside: true,
	rank:        killRank,
	explains:    runEnded | notUp,
	follows:     []string{"node-lost", "node-restarted", "oom-killed"},
	checks:      []check{on(findSandboxChanged)},
})

func findSandboxChanged(p pod) *Finding {
	// The kubelet also reports this each time that it retries a sandbox that it could not make.
	wait, _ := p.waitForSandbox()
	events := pick.Where(p.eventsFor("SandboxChanged"), func(e timeline.Event) bool { return !wait.Contains(e.To) })
	onlyRetries := len(p.eventsFor("FailedCreatePodSandBox")) > 0 && !p.startedSince(time.Time{})
	if len(events) == 0 || onlyRetries {
		return nil
	}
	episodes := p.recurring(events)
	return &Finding{
		Severity: severityOfCount(len(episodes), occurrences(events)),
		Summary: prose(
			sentence("The pod's sandbox was lost %s, and its containers were restarted with it", timeline.Times(occurrences(events))),
			"The cause is on the node, not in the app.",
		),
		Fix:      "Look at the container runtime and the network plugin on " + p.nodeName() + " at that time.",
		Evidence: []timeline.Evidence{p.Cite(last(events))},
		Episodes: episodes,
		suspects: p.onItsNode(),
	}
}
