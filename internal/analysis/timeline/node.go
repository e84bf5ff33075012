package timeline

import (
	"slices"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/observation"
)

// Node is one node's history.
type Node struct {
	Object
	Zone           string   `json:"zone,omitempty"`
	KubeletVersion string   `json:"kubeletVersion,omitempty"`
	Taints         []string `json:"taints,omitempty"`

	Conditions []Condition `json:"conditions,omitempty"`
	Cordons    Spans       `json:"cordons,omitempty"`
	Reboots    []time.Time `json:"reboots,omitempty"`

	lost     Spans
	versions Versions[observation.Node]
}

// StateAt returns what the node was like at t, or nil. Only a timeline fresh from Build knows.
func (n *Node) StateAt(t time.Time) *observation.Node { return n.versions.At(t) }

// OutOfService reports whether the node was cordoned at t, or marked by an autoscaler for removal.
func (n *Node) OutOfService(t time.Time) bool {
	state := n.StateAt(t)
	return n.Cordons.Overlaps(Between(t, t)) || (state != nil && slices.ContainsFunc(state.Taints, messages.IsRemovalTaint))
}

// Lost returns the times at which the node was NotReady or Unknown.
func (n *Node) Lost() Spans {
	if n.lost != nil {
		return n.lost
	}
	return Extents(n.Conditions, func(c Condition) bool { return c.Type == ReadyCondition && !c.Holds() })
}

// noteReboot adds one, unless it is one that is known already.
func (n *Node) noteReboot(at time.Time) {
	if !n.RebootedAround(at) {
		n.Reboots = append(n.Reboots, at)
		slices.SortFunc(n.Reboots, time.Time.Compare)
	}
}

// RebootedAround reports whether a reboot explains what ended at t. The runtime dates a lost run when the machine
// is back, and the kubelet may take some minutes more to report.
func (n *Node) RebootedAround(t time.Time) bool {
	return slices.ContainsFunc(n.Reboots, Between(t, t).Widened(time.Minute, time.Minute+tokenInterval).Contains)
}

// kubeletStartedAround reports whether the node's events tell of a start of its kubelet near t.
func (n *Node) kubeletStartedAround(t time.Time) bool {
	return slices.ContainsFunc(n.Events, func(e Event) bool {
		return e.Reason == "Starting" && e.Moment().Widened(time.Minute, time.Minute).Contains(t)
	})
}

// inferReboots is for a snapshot, which has one boot ID. Runs that were lost with their node tell of the boots before.
func inferReboots(t *Timeline) {
	for _, p := range t.Pods {
		node := t.Node(p)
		if node == nil || !node.Snapshot {
			continue
		}
		for _, c := range p.Containers {
			for _, run := range c.Runs {
				if run.Cause == CauseNode && !run.EndedAt.IsZero() {
					node.noteReboot(run.EndedAt)
				}
			}
		}
	}
}

// buildNode returns nil for a record that holds nothing but coverage.
func buildNode(r *record, watched *coverage) *Node {
	node := &Node{Object: watched.newObject(r)}
	states := r.states(observation.KindNode)
	if len(states) == 0 && len(node.Events) == 0 {
		return nil
	}
	bootID := ""
	for _, e := range states {
		state := e.Node
		node.UID, node.Zone, node.KubeletVersion, node.Taints = e.Subject.UID, state.Zone, state.KubeletVersion, state.Taints
		if bootID != "" && state.BootID != "" && state.BootID != bootID {
			node.Reboots = append(node.Reboots, e.Seen.Latest)
		}
		bootID = state.BootID

		switch last := len(node.Cordons) - 1; {
		case last >= 0 && node.Cordons[last].Open && !state.Unschedulable:
			node.Cordons[last].closeAt(e.Seen.Latest)
		case (last < 0 || !node.Cordons[last].Open) && state.Unschedulable:
			node.Cordons = append(node.Cordons, Since(e.Seen.Latest))
		}
	}
	// The kubelet also reports a reboot that came before the node was first seen.
	for _, e := range node.Events {
		if e.Reason == "Rebooted" {
			node.noteReboot(e.To)
		}
	}
	node.versions = versionsOf(states, func(e entry) *observation.Node { return e.Node })
	node.GoneAt = r.goneAt(node.UID)
	node.Conditions = buildConditions(states, func(e entry) []observation.Condition { return e.Node.Conditions }, node.Lifetime())
	node.lost = append(Spans{}, node.Lost()...)
	return node
}
