package diagnose

import (
	"slices"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

var _ = register(&Rule{
	Code:  "node-lost",
	Title: "The node stopped reporting",
	Doc: `The node was NotReady or Unknown, and nobody had taken it out of service. After 40 to 50 seconds of silence Kubernetes marks the node's pods unready and takes them out of their Services, and after five minutes it evicts them. The node has one finding, and each of its pods has one that follows from it.

Only the kubelet can update container statuses, so they stay as they were: a pod may read {1/1 Running} throughout, whether its containers ran or not.

A moment of NotReady while a kubelet restarts does not count, and nor does a node that is joining. One that went down as planned is {node-restarted}.`,

	Reasons:     []string{"runtime-down", "no-heartbeat", "network"},
	rank:        nodeRank,
	explains:    nodeDown | podRemoved | notUp | runEnded | probeFailing,
	follows:     []string{"node-lost", "node-restarted"},
	fromOutside: true,
	checks:      []check{on(findLostNode), on(findPodWithoutNode), on(findPodRebooted)},
})

var nodeTroubles = map[string]struct{ why, look string }{
	"runtime-down": {": its container runtime is down", "Read the container runtime's log on the machine before restarting it, which may stop its containers."},
	"no-heartbeat": {": its kubelet stopped reporting",
		"Check that the machine is up, that its kubelet runs, and that it can reach the API server."},
	"network": {": its network plugin is not ready", "Look at the network plugin's pod on that node."},
	"":        {"", "Look at its kubelet, runtime and network."},
}

func findLostNode(n node) *Finding {
	lost := n.outages()
	if len(lost) == 0 {
		return nil
	}
	var condition timeline.Condition
	for _, c := range n.Conditions {
		// A kubelet that comes back reports its runtime as down for a moment.
		isLongest := condition.Type == "" || c.Length(n.now) > condition.Length(n.now)
		if c.Type == timeline.ReadyCondition && !c.Holds() && c.Overlaps(last(lost)) && isLongest {
			condition = c
		}
	}
	reason := messages.NotReady.Reason(condition.Reason + " " + condition.Message)
	if condition.Status == "Unknown" {
		reason = "no-heartbeat"
	}
	f := lossFinding(n.scene, n.Name, nodeTroubles[reason].why, lost)
	f.Reason, f.Fix = reason, prose(nodeTroubles[reason].look, f.Fix)
	f.Summary = prose(f.Summary, reporting("Its Ready condition", condition.Message))
	f.Evidence = shownAt(timeline.NodeLane, last(lost).From, "Its Ready condition is not True.", condition.Message)
	if !last(lost).Open && n.RebootedAround(last(lost).To) {
		f.Summary = prose(f.Summary, "It came back from a reboot.")
		f.Fix = "Read the machine's log from before the reboot. Its containers ended with it, and did not crash."
	}
	return f
}

// outages returns when the node was lost, but for its planned absences, its joining and for a kubelet's restart.
func (n node) outages() timeline.Spans {
	return pick.Where(inWindow(n.window, n.Lost()), func(lost timeline.Span) bool {
		wasReady := slices.ContainsFunc(n.Conditions, func(c timeline.Condition) bool {
			return c.Type == timeline.ReadyCondition && c.Holds() && c.From.Before(lost.From)
		})
		if whyDown(n.Node, lost) != "" {
			return false
		}
		if !wasReady {
			return n.lasted(lost, nodeJoin)
		}
		return n.lasted(lost, kubeletRestart)
	})
}

func findPodWithoutNode(p pod) *Finding {
	lost := p.withoutNode.spans
	if len(lost) == 0 {
		return nil
	}
	f := lossFinding(p.scene, p.Node, "", lost)
	if p.statusWasStale(last(lost)) {
		f.Summary = prose(f.Summary, "The pod's container statuses were stale for that time, even where they read Running.")
	}
	f.Evidence, f.suspects = []timeline.Evidence{p.withoutNode.evidence}, p.onItsNode()
	if p.world.Node(p.Pod) == nil {
		f.Basis = timeline.Inferred
	}
	return f
}

// statusWasStale is false where the node was not ready and its kubelet went on reporting.
func (p pod) statusWasStale(lost timeline.Span) bool {
	node := p.world.Node(p.Pod)
	return node == nil || len(node.Conditions) == 0 || slices.ContainsFunc(node.Conditions, func(c timeline.Condition) bool {
		return c.Type == timeline.ReadyCondition && c.Status == "Unknown" && c.Overlaps(lost)
	})
}

// endedInReboot reports whether its node's own finding accounts for the run.
func (p pod) endedInReboot(run timeline.Run) bool {
	node := p.world.Node(p.Pod)
	return run.Cause == timeline.CauseNode && node != nil && node.RebootedAround(run.Extent().To)
}

func findPodRebooted(p pod) *Finding {
	for _, c := range p.containers {
		runs := pick.Where(c.endedBy(timeline.CauseNode), func(r timeline.Run) bool { return !c.isOld(r) && !p.endedInReboot(r) })
		if len(runs) == 0 || len(p.withoutNode.spans) > 0 {
			continue
		}
		episodes, _ := c.loop(runs)
		return &Finding{
			Severity: Warning,
			Summary:  prose(sentence("The pod's containers ended with %s %s", p.nodeName(), timeline.Times(len(runs))), "They did not crash."),
			Fix:      "Look at why the node restarted, not at the pod.",
			Basis:    surest(runs),
			Evidence: c.citeRuns(runs),
			Episodes: episodes,
			suspects: p.onItsNode(),
		}
	}
	return nil
}

func lossFinding(s scene, name, why string, lost timeline.Spans) *Finding {
	open := last(lost).Open
	f := &Finding{
		Severity: Warning,
		Summary:  sentence("%s %s not ready%s%s", either(name != "", "Node "+name, "Its node"), s.tense(last(lost)), s.lasting(lost...), why),
		Fix:      "Start from `kubectl describe node " + shellWord(name, "NODE") + "`, not from its pods.",
		Episodes: lost,
	}
	if open || lost.Length(s.now) >= nodeEviction {
		f.Severity = Critical
	}
	return f
}
