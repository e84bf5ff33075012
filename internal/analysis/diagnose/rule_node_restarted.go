package diagnose

import (
	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "node-restarted",
	Title: "The node was restarted, shut down or removed",
	Doc: `The node was cordoned before it went down, shut down in order as a spot machine does, was removed by an autoscaler, or rebooted so quickly that it never counted as lost. That is ordinary life, and {info}.

A reboot ends every container on the node, which is this one finding and no crash of theirs. What fails in the two minutes after is {info} too.

It becomes a warning when a failure follows from it, such as a Service that lost its only pod, or when a node that shut down is neither back nor removed after 15 minutes.`,
	Reasons:     []string{drained, shutDown, removed, rebooted},
	rank:        nodeRank,
	explains:    nodeDown | podRemoved | runEnded,
	follows:     []string{"node-restarted"},
	dormant:     true,
	fromOutside: true,
	checks: []check{
		onMany(findNodeRestarts), on(findPodShutDown),
		reads(PodHistories, func(n node) bool { return n.reader.hidesBeginnings() }),
	},
})

func findNodeRestarts(n node) []*Finding {
	var reports []*Finding
	for _, restart := range inWindow(n.window, restartsOfNode(n.Node)) {
		f := &Finding{
			Reason: restart.reason, Severity: Info, Fix: "Nothing, if it was meant.", Episodes: timeline.Spans{restart.Span},
			Evidence: shownAt(timeline.NodeLane, restart.From, "It stopped being ready."),
		}
		state := either(restart.Open, "has been down", "was down") + n.lasting(restart.Span)
		wasMissed := n.Lost().Overlaps(restart.Widened(-slack, -slack))
		switch {
		case restart.reason == removed:
			f.Summary = sentence("Node %s was taken out of service and removed", n.Name)
			f.Evidence = shownAt(timeline.NodeLane, n.GoneAt, "It left the cluster.")
		case restart.reason == shutDown:
			f.Summary = prose(sentence("Node %s shut down in order, and %s", n.Name, state), "Its kubelet stopped its pods first.")
			if restart.Open && restart.Length(n.now) > plannedReboot {
				f.Severity, f.Fix = Warning, "It has not come back. Start the machine, or delete the node if the machine is gone for good."
			}
		case restart.reason == drained && wasMissed:
			f.Summary = sentence("Node %s was taken out of service, and then %s", n.Name, state)
		default:
			f.Summary = prose(sentence("Node %s rebooted%s", n.Name, when(restart.reason == drained, " while it was out of service")),
				"Its containers ended with it, and did not crash.")
			f.Fix = "If that was not meant, read the machine's log from before the reboot."
			f.Evidence = shownAt(timeline.NodeLane, restart.To, "It was back after a reboot.")
		}
		reports = append(reports, f)
	}
	return reports
}

func findPodShutDown(p pod) *Finding {
	if p.Departure == nil || p.Departure.Reason != timeline.ShutDown {
		return nil
	}
	f := departureFinding(p, Info, "Nothing. The pod will not run again, and can be deleted if its controller has not done so.",
		sentence("The pod was ended by an orderly shutdown of %s", p.nodeName()))
	f.Reason, f.suspects = shutDown, p.onItsNode()
	return f
}
