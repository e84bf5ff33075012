package diagnose

import (
	"slices"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A nodeRestart is a time in which a node was down as planned, or was back before anyone missed it.
type nodeRestart struct {
	timeline.Span

	reason string
}

// The reasons of a nodeRestart.
const (
	drained  = "drained"
	shutDown = "shutdown"
	removed  = "removed"
	rebooted = "reboot"
)

// restartsOfNode returns them in order.
func restartsOfNode(n *timeline.Node) []nodeRestart {
	var restarts []nodeRestart
	for _, lost := range n.Lost() {
		if reason := whyDown(n, lost); reason != "" {
			restarts = append(restarts, nodeRestart{lost, reason})
		}
	}
	for _, at := range n.Reboots {
		if boot := bootAt(at); !n.Lost().Overlaps(boot) || isJustItsKubelet(n, boot) {
			restarts = append(restarts, nodeRestart{boot, either(n.OutOfService(at), drained, rebooted)})
		}
	}
	if gone := instant(n.GoneAt)[0]; !n.GoneAt.IsZero() && n.OutOfService(n.GoneAt) && !n.Lost().Overlaps(gone) {
		restarts = append(restarts, nodeRestart{gone, removed})
	}
	slices.SortFunc(restarts, func(a, b nodeRestart) int { return a.From.Compare(b.From) })
	return restarts
}

// bootAt returns the time that a boot took, of which only the end is reported.
func bootAt(reported time.Time) timeline.Span {
	return timeline.Between(reported.Add(-nodeBoot), reported)
}

// isJustItsKubelet reports whether the node was unready around a boot only as any starting kubelet is, and not by plan.
func isJustItsKubelet(n *timeline.Node, boot timeline.Span) bool {
	return !slices.ContainsFunc(n.Lost(), func(lost timeline.Span) bool {
		return lost.Overlaps(boot) && (lost.Open || lost.Length(lost.To) >= kubeletRestart || whyDown(n, lost) != "")
	})
}

// whyDown returns the reason for which a node was meant to be down, or "".
func whyDown(n *timeline.Node, lost timeline.Span) string {
	i := slices.IndexFunc(n.Conditions, func(c timeline.Condition) bool {
		return c.Type == timeline.ReadyCondition && !c.Holds() && c.From.Equal(lost.From)
	})
	switch {
	case i < 0:
		return ""
	case messages.IsShuttingDown(n.Conditions[i].Message):
		return shutDown
	// A kubelet that reports a fault is not being switched off, whether or not its node is cordoned.
	case !n.OutOfService(lost.From) || n.Snapshot || (n.Conditions[i].Status == "False" && (lost.Open || lost.Length(lost.To) >= usualStart)):
		return ""
	case !n.GoneAt.IsZero() && lost.Contains(n.GoneAt):
		return removed
	}
	return drained
}

// belongsToItsNode reports whether the pod comes and goes with its node, so that no drain removes it.
func (p pod) belongsToItsNode() bool {
	return p.Owner != nil && (p.Owner.Kind == observation.DaemonSetKind || p.Owner.Kind == observation.NodeKind)
}

// upkeep returns the times in which the pod's trouble is to be expected: its node was away as planned, or had only just come up.
func (p pod) upkeep() timeline.Spans {
	node := p.world.Node(p.Pod)
	if node == nil {
		return nil
	}
	var spans []timeline.Span
	for _, restart := range restartsOfNode(node) {
		if p.belongsToItsNode() || restart.reason == shutDown {
			spans = append(spans, restart.Widened(nodeBoot, usualStart))
		}
	}
	for _, at := range node.Reboots {
		if p.Life.From.Before(at) {
			spans = append(spans, bootAt(at).Widened(0, usualStart))
		}
	}
	// Such a pod is made as its node joins, before the node's network is up.
	first := slices.IndexFunc(node.Conditions, func(c timeline.Condition) bool { return c.Type == timeline.ReadyCondition && c.Holds() })
	if first >= 0 && p.belongsToItsNode() {
		if joined := node.Conditions[first].From; timeline.Between(joined.Add(-nodeJoin), joined.Add(blip)).Contains(p.Life.From) {
			spans = append(spans, timeline.Between(p.Life.From, joined.Add(usualStart)))
		}
	}
	return timeline.Unite(spans, 0)
}

// excuse lowers to info a failure that lies wholly within the pod's upkeep. It drops one that only says again what
// the node's own finding does, and reports whether the finding is left.
func (p pod) excuse(rule *Rule, f *Finding) bool {
	if f.Severity == Info || rule.Advice {
		return true
	}
	span := f.Extent()
	if span.Open {
		span = timeline.Between(span.From, p.now)
		if ready := p.Ready(); isReadyNow(p.Pod) && len(ready) > 0 {
			span = timeline.Between(span.From, last(ready).From)
		}
	}
	if !p.upkeep().Covers(span) {
		return true
	}
	f.Severity = Info
	f.Fix = prose("This came as "+p.nodeName()+" was starting or stopping, and needs nothing unless it goes on.", f.Fix)
	return !rule.fromOutside && rule.rank != unexplainedRank
}
