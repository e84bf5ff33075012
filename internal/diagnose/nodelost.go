package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
	"podline/internal/timeline"
)

// NodeLostCode is the code that all the pods of a lost node share, whatever their workloads.
const NodeLostCode = "node-lost"

var nodeLost = &Rule{
	Code:  NodeLostCode,
	Title: "Its node stopped reporting",
	Doc: `The pod's node was NotReady or Unknown. After 40 to 50 seconds of silence Kubernetes marks the node's pods unready and takes them out of their Services, and after five minutes it evicts them.

Only the kubelet can update container statuses, so they stay as they were: the pod may read {1/1 Running} throughout, whether its containers ran or not.

A moment of NotReady while a kubelet restarts does not count. For a DaemonSet's pod on a node that had been drained, this is {info}.`,
	pod: func(p pod) *Finding {
		lost, evidence := p.withoutNode()
		if len(lost) == 0 {
			return nil
		}
		f := nodeFinding(p.Node, lost, p.now, evidence)
		f.Summary = prose(f.Summary, "The pod's container statuses were stale for that time, even where they read Running.")
		if node := p.world.Node(p.Pod); node == nil {
			f.Basis = timeline.Inferred
		} else if p.Workload != nil && p.Workload.Kind == observation.DaemonSetKind && retired(node, lost) {
			f.Severity = Info // a drain leaves these pods until the machine goes
		}
		return f
	},
	// A paste may show the node and none of its pods.
	node: func(t *timeline.Timeline, n *timeline.Node) *Finding {
		hasPods := slices.ContainsFunc(t.Pods, func(p *timeline.Pod) bool { return p.Node == n.Name })
		lost := n.Lost()
		if !t.Snapshot || hasPods || len(lost) == 0 {
			return nil
		}
		return nodeFinding(n.Name, lost, t.Now, timeline.Evidence{At: last(lost).From, Lane: timeline.NodeLane, Text: "Its Ready condition is not True."})
	},
}

// retired reports whether a node was taken out of service before it was lost, as an upgrade or an autoscaler does.
func retired(node *timeline.Node, lost timeline.Spans) bool {
	return node.Cordons.Overlaps(timeline.Between(lost[0].From, lost[0].From)) || slices.ContainsFunc(node.Taints, func(taint string) bool {
		return strings.HasPrefix(taint, "ToBeDeletedByClusterAutoscaler:") || strings.HasPrefix(taint, "karpenter.sh/disrupt")
	})
}

func nodeFinding(name string, lost timeline.Spans, now time.Time, evidence timeline.Evidence) *Finding {
	length := lost.Length(now)
	f := &Finding{
		Severity: Warning,
		Summary: sentence("%s %s not ready%s", either(name != "", "Node "+name, "Its node"),
			either(last(lost).Open, "is", "was"), when(length >= slack, " for "+timeline.Duration(length))),
		Fix:      "Look at the node, not the pod: `kubectl describe node " + shellWord(name, "NODE") + "`, then its kubelet, runtime and network.",
		Evidence: []timeline.Evidence{evidence},
		Episodes: lost,
	}
	if last(lost).Open || length >= 5*time.Minute {
		f.Severity = Critical
	}
	return f
}

// withoutNode returns when the pod's node was lost, from the node or else from the marks that leaves on a pod.
func (p pod) withoutNode() (timeline.Spans, timeline.Evidence) {
	if node := p.world.Node(p.Pod); node != nil && len(node.Conditions) > 0 {
		lost := filter(node.Lost(), func(s timeline.Span) bool {
			// A node is NotReady while it joins, and for a moment when its kubelet restarts.
			joining := !p.world.Snapshot && !s.From.After(p.Life.From)
			done := p.Departure != nil && p.Departure.Reason != timeline.NodeLoss && p.Departure.At.Before(s.From)
			return s.Overlaps(p.Life) && !joining && !done && (p.world.Snapshot || s.Length(p.now) > 5*slack)
		})
		if !p.Life.Open {
			lost = timeline.Spans(lost).Within(timeline.Spans{p.Life})
		}
		if len(lost) > 0 {
			return lost, p.evidence(timeline.NodeLane, last(lost).From, "The node's Ready condition stopped being True.")
		}
	}
	if events := p.eventsFor("NodeNotReady"); len(events) > 0 {
		return episodesOf(events), p.Cite(last(events))
	}
	if row, ok := p.listedAs("NodeLost", "Unknown"); ok {
		return instant(row.At), p.citeListing(row)
	}
	if d := p.Departure; d != nil && d.Reason == timeline.NodeLoss {
		return instant(d.At), p.evidence(timeline.ShutdownLane, d.At, prose("The pod was removed with its node.", d.Detail))
	}
	// Only the node controller makes a pod unready and leaves its containers ready.
	ready, known := p.LastCondition(timeline.ReadyCondition)
	containers, _ := p.LastCondition(timeline.ContainersReadyCondition)
	if p.world.Snapshot && known && !ready.Holds() && ready.Reason == "" && containers.Holds() && len(p.ReadinessGates) == 0 && !p.Partial {
		return timeline.Spans{ready.Span}, p.evidence(timeline.ReadyLane, ready.From, "Ready is False while ContainersReady is True.")
	}
	return nil, timeline.Evidence{}
}
