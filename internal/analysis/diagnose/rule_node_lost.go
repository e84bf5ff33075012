package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "node-lost",
	Title: "The node stopped reporting",
	Doc: `The node was NotReady or Unknown, or it rebooted. After 40 to 50 seconds of silence Kubernetes marks the node's pods unready and takes them out of their Services, and after five minutes it evicts them. The node has one finding, and each of its pods has one that follows from it.

Only the kubelet can update container statuses, so they stay as they were: a pod may read {1/1 Running} throughout, whether its containers ran or not.

A moment of NotReady while a kubelet restarts does not count, and nor does a node that is joining. For a node that had been drained, and its DaemonSets' pods, this is {info}.`,

	Reasons:     []string{"runtime-down", "no-heartbeat", "network"},
	rank:        nodeRank,
	explains:    nodeDown | podRemoved | notUp | runEnded | probeFailing,
	follows:     []string{"node-lost"},
	dormant:     true,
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
		return n.rebootFinding()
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
	if retired(n.Node, lost) && reason != "runtime-down" {
		f.Severity = Info
	}
	return f
}

// outages returns when the node was lost, but for its joining and for a kubelet's restart.
func (n node) outages() timeline.Spans {
	return filter(inWindow(n.window, n.Lost()), func(lost timeline.Span) bool {
		wasReady := slices.ContainsFunc(n.Conditions, func(c timeline.Condition) bool {
			return c.Type == timeline.ReadyCondition && c.Holds() && c.From.Before(lost.From)
		})
		if !wasReady {
			return n.lasted(lost, nodeJoin)
		}
		return n.lasted(lost, kubeletRestart)
	})
}

// rebootFinding is for a node that came back before anyone missed it.
func (n node) rebootFinding() *Finding {
	if len(n.Reboots) == 0 {
		return nil
	}
	var moments []timeline.Span
	for _, at := range n.Reboots {
		moments = append(moments, timeline.Between(at.Add(-time.Minute), at))
	}
	return &Finding{
		Severity: Info,
		Summary:  sentence("Node %s rebooted %s", n.Name, timeline.Times(len(n.Reboots))),
		Fix:      "If that was not meant, read the machine's log from before the reboot.",
		Evidence: shownAt(timeline.NodeLane, last(n.Reboots), "Its boot ID changed."),
		Episodes: timeline.Unite(moments, 0),
	}
}

func findPodWithoutNode(p pod) *Finding {
	lost := p.withoutNode.spans
	if len(lost) == 0 {
		return nil
	}
	f := lossFinding(p.scene, p.Node, "", lost)
	f.Summary = prose(f.Summary, "The pod's container statuses were stale for that time, even where they read Running.")
	f.Evidence, f.suspects = []timeline.Evidence{p.withoutNode.evidence}, p.onItsNode()
	node := p.world.Node(p.Pod)
	if node == nil {
		f.Basis = timeline.Inferred
	} else if p.Workload != nil && p.Workload.Kind == observation.DaemonSetKind && retired(node, lost) {
		f.Severity = Info // a drain leaves these pods until the machine goes
	}
	return f
}

func findPodRebooted(p pod) *Finding {
	for _, c := range p.containers {
		runs := filter(c.endedBy(timeline.CauseNode), func(r timeline.Run) bool { return !c.isOld(r) })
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

// retired reports whether a node was taken out of service before it was lost, as an upgrade or an autoscaler does.
func retired(node *timeline.Node, lost timeline.Spans) bool {
	leaving := slices.ContainsFunc(node.Taints, func(taint string) bool {
		return strings.HasPrefix(taint, "ToBeDeletedByClusterAutoscaler:") || strings.HasPrefix(taint, "karpenter.sh/disrupt")
	})
	return leaving || node.Cordons.Overlaps(instant(last(lost).From)[0])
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
