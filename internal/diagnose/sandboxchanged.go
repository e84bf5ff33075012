package diagnose

import (
	"podline/internal/timeline"
)

var sandboxChanged = &Rule{
	Code:  "sandbox-changed",
	Title: "The pod's sandbox was made again",
	Doc: `A pod's containers live in a sandbox, which holds its network namespace. When the sandbox dies or loses its address, the kubelet stops every container and builds the pod again.

The cause is on the node: a reboot, a restarted container runtime, a failing network plugin, or a memory limit too low for the sandbox itself.`,
	pod: func(p pod) *Finding {
		events := p.eventsFor("SandboxChanged")
		if len(events) == 0 {
			return nil
		}
		episodes := episodesOf(events)
		return &Finding{
			Severity: severityOfCount(len(episodes), occurrences(events)),
			Summary: prose(
				sentence("The pod's sandbox was lost %s, and its containers were restarted with it", timeline.Times(occurrences(events))),
				"The cause is on the node, not in the app.",
			),
			Fix:      "Look at the container runtime and the network plugin on " + either(p.Node != "", "node "+p.Node, "its node") + " at that time.",
			Evidence: []timeline.Evidence{p.Cite(last(events))},
			Episodes: episodes,
		}
	},
}
