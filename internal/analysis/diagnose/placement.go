package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	apiresource "k8s.io/apimachinery/pkg/api/resource"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// A bar is why no node takes a pod, in this pod's and these nodes' own names and numbers.
type bar struct {
	reason, why, fix string

	// nodes are those that would take it, were they well.
	nodes []Subject
}

// A candidate is a node as it was at one time.
type candidate struct {
	*timeline.Node
	state *observation.Node
}

const volumeElsewhereFix = "Find where the volume is with `kubectl describe pv`, under Node Affinity, and give the pod a node there."

// explainBar joins the scheduler's message with the nodes as they were at the time.
func (p pod) explainBar(message string, at time.Time) bar {
	var nodes []candidate
	for _, n := range p.world.Nodes {
		if state := n.StateAt(at); state != nil && n.Cluster == p.Cluster && n.Lifetime().Contains(at) {
			nodes = append(nodes, candidate{n, state})
		}
	}
	bars := p.withoutSystemNodes(messages.Bars(message), nodes)
	nearest, known := nearestBar(bars)
	if !known {
		return bar{fix: "The pod's FailedScheduling event says what ruled each node out: see " + p.describeCommand() + "."}
	}
	placement := p.Spec().Placement
	switch nearest.Reason {
	case "cpu", "memory":
		return p.barredByRoom(nearest.Reason, pick.Where(nodes, p.mayRunOn))
	case messages.BarPlacement:
		return p.barredByPlacement(nodes)
	case "cordoned":
		return cordonBar(pick.Where(nodes, func(n candidate) bool { return n.state.Unschedulable && !n.isControlPlane() }))
	case messages.BarControlPlane:
		return bar{reason: "taint", why: "the only nodes are kept for the control plane or the system" + inBrackets(strings.Fields(messages.Taint(nearest.Text))),
			fix: "Add a worker node, or find where the workers went. Tolerate that taint only in a cluster that is meant to have none."}
	case "taint":
		found := p.taintBar(messages.Taint(nearest.Text), nodes)
		if len(found.nodes) == 0 && messages.Taint(nearest.Text) == "" && slices.ContainsFunc(bars, func(b messages.Bar) bool { return b.Reason == "cordoned" }) {
			return bar{why: "some are cordoned, and it does not tolerate the taints of the rest, which may be the control plane",
				fix: prose(cordonBar(nil).fix, "`kubectl describe nodes` names the taints.")}
		}
		return found
	case "pod-limit":
		return bar{reason: nearest.Reason, why: "each that could already runs as many pods as it may",
			fix: "Add a node. Smaller requests would not help, since the limit counts pods."}
	case "device":
		return bar{reason: nearest.Reason, why: "none has a free device that fits its claim",
			fix: "Compare its ResourceClaim with `kubectl get resourceslices`, and check that the device's driver runs."}
	case "anti-affinity":
		return bar{reason: nearest.Reason, why: "each node that could already runs a pod that it must not be beside",
			fix: "Add a node. If its replicas may share one, make its anti-affinity" + inBrackets(placement.AntiAffinity) +
				" preferred instead of required."}
	case "topology":
		return bar{reason: nearest.Reason, why: "any node would break its topology spread",
			fix: "Add a node where it has the fewest pods, or set `whenUnsatisfiable: ScheduleAnyway` on its constraint" +
				inBrackets(placement.Spread) + "."}
	case "host-port":
		return bar{reason: nearest.Reason, why: "its host port" + inBrackets(p.hostPorts()) + " is taken on each node that could",
			fix: "Remove `hostPort` and use a Service, or run no more replicas than there are nodes. A rollout needs one more, unless `maxSurge` is 0."}
	case messages.BarVolume:
		if nearest.IsVolumeElsewhere() {
			return bar{why: "its volume is tied to another zone or node", fix: volumeElsewhereFix}
		}
		return bar{why: "its volume is not available", fix: "Mend its claim or volume: more nodes would not help."}
	}
	return bar{fix: "Add a node that has what the message names, or ask for less of it."}
}

// withoutSystemNodes sets apart the nodes of the control plane and of system pools, where the scheduler names no taint.
func (p pod) withoutSystemNodes(bars []messages.Bar, nodes []candidate) []messages.Bar {
	system := pick.Where(nodes, func(n candidate) bool { return !n.state.Unschedulable && messages.IsSystemTaint(p.untolerated(n)) })
	for i, b := range bars {
		if b.Reason == "taint" && messages.Taint(b.Text) == "" && b.Nodes > 0 && b.Nodes <= len(system) {
			bars[i].Reason, bars[i].Depth = messages.BarControlPlane, 0
		}
	}
	return bars
}

// nearestBar returns what ruled out the nodes that got furthest through the scheduler's filters.
func nearestBar(bars []messages.Bar) (messages.Bar, bool) {
	if len(bars) == 0 {
		return messages.Bar{}, false
	}
	return slices.MaxFunc(bars, func(a, b messages.Bar) int {
		// One filter reports both CPU and memory.
		if a.IsRoom() && b.IsRoom() {
			return cmp.Compare(a.Nodes, b.Nodes)
		}
		return cmp.Compare(a.Depth, b.Depth)
	}), true
}

func inBrackets(items []string) string { return when(len(items) > 0, " ("+list(items)+")") }

func (p pod) hostPorts() []string {
	var ports []string
	for _, c := range p.containers {
		for _, port := range pick.Where(c.Spec.Ports, func(port observation.Port) bool { return port.HostPort != 0 }) {
			ports = append(ports, strconv.Itoa(int(port.HostPort)))
		}
	}
	return ports
}

func (p pod) barredByRoom(resource string, nodes []candidate) bar {
	amount := func(r requests) int64 { return map[string]int64{"cpu": r.cpu, "memory": r.memory}[resource] }
	text := func(n int64) string {
		if resource == "cpu" {
			return apiresource.NewMilliQuantity(n, apiresource.DecimalSI).String() + " CPU"
		}
		return apiresource.NewQuantity(n>>20<<20, apiresource.BinarySI).String() + " of memory"
	}
	word := either(resource == "cpu", "CPU", "memory")
	found := bar{reason: resource, why: "none has enough " + word + " left", fix: "Lower its " + word + " request, free some, or add a node."}
	wanted := amount(requestsOf(p.Spec()))
	if wanted == 0 {
		return found
	}
	found.why = "it requests " + text(wanted) + ", which none has left"
	var largest, mostLeft int64
	for _, n := range nodes {
		size := amount(requestsIn(n.state.Allocatable))
		largest = max(largest, size)
		mostLeft = max(mostLeft, size-max(amount(requestsIn(n.state.Requested)), amount(p.judge.loadOn(n.Node))))
	}
	switch {
	case largest > 0 && wanted > largest:
		found.why = "it requests " + text(wanted) + ", and the largest node has " + text(largest) + " in all"
		found.fix = "Lower its " + word + " request, or add a larger node. More nodes of the same size would not help."
	case mostLeft > 0 && mostLeft < wanted && p.active() && p.Node == "":
		found.why = "it requests " + text(wanted) + ", and no node has more than " + text(mostLeft) + " left"
	}
	return found
}

// barredByPlacement tells a selector from an affinity, and both from a match that is barred for something else.
func (p pod) barredByPlacement(nodes []candidate) bar {
	placement := p.Spec().Placement
	selector := timeline.LabelText(placement.NodeSelector)
	labelled := pick.Where(nodes, func(n candidate) bool { return len(n.state.Labels) > 0 })
	selected := pick.Where(labelled, func(n candidate) bool { return n.matches(selector) })
	matching := pick.Where(selected, p.hasAffinityFor)
	if len(matching) > 0 && len(matching) < len(labelled) {
		if cordoned := pick.Where(matching, func(n candidate) bool { return n.state.Unschedulable }); len(cordoned) == len(matching) {
			return cordonBar(cordoned)
		}
		if !slices.ContainsFunc(matching, func(n candidate) bool { return p.untolerated(n) == "" }) {
			return p.taintBar(p.untolerated(matching[0]), matching)
		}
	}
	switch {
	case selector != "" && len(selected) == 0 && (len(labelled) > 0 || len(placement.NodeAffinity) == 0):
		return bar{reason: "node-selector", why: "none has the labels " + selector + " that it selects",
			fix: "Correct its `nodeSelector`, or give a node those labels." + valuesOnNodes(placement.NodeSelector, labelled)}
	case (selector == "" && !p.Partial) || len(selected) > 0:
		return bar{reason: "node-affinity", why: "none matches its node affinity" + inBrackets(placement.NodeAffinity),
			fix: "Correct its required `nodeAffinity`, or give a node the labels that it asks for."}
	}
	return bar{why: "none matches its node selector or affinity", fix: "Compare those with `kubectl get nodes --show-labels`."}
}

// valuesOnNodes says what the nodes have under the selector's keys, which shows a misspelling.
func valuesOnNodes(selector map[string]string, nodes []candidate) string {
	seen := map[string]bool{}
	for _, n := range nodes {
		for key, wanted := range selector {
			if value, has := n.state.Labels[key]; has && value != wanted {
				seen[key+"="+value] = true
			}
		}
	}
	return when(len(seen) > 0, " The nodes have "+list(slices.Sorted(maps.Keys(seen)))+".")
}

func cordonBar(nodes []candidate) bar {
	found := bar{reason: "cordoned", why: "the nodes that could are cordoned"}
	found.fix = "When its maintenance is over, uncordon one with `kubectl uncordon NODE`, or add a node."
	if len(nodes) > 0 {
		found.why += inBrackets(namesOf(nodes))
		found.fix = "When its maintenance is over, run `kubectl uncordon " + shellWord(nodes[0].Name, "NODE") + "`, or add a node."
	}
	return found
}

func (p pod) taintBar(key string, nodes []candidate) bar {
	found := bar{reason: "taint"}
	for _, n := range nodes {
		taint := p.untolerated(n)
		if taint != "" && !n.isControlPlane() && !n.state.Unschedulable && !messages.IsSystemTaint(taint) {
			key, found.nodes = cmp.Or(key, taint), append(found.nodes, SubjectOf(&n.Object))
		}
	}
	found.nodes = newest(found.nodes)
	found.why = "it does not tolerate " + either(key != "", "the taint "+key, "their taints")
	found.fix = "A taint keeps nodes for certain pods. If this is one of them, give it a toleration; otherwise add a node without the taint."
	if messages.IsRemovalTaint(key) {
		found.fix = "Those nodes are about to be removed. Add another, and do not tolerate the taint."
	}
	if strings.HasPrefix(key, "node.kubernetes.io/") {
		found.fix = "Kubernetes sets that taint on a node that is unwell. Mend the node, and do not tolerate it."
	}
	return found
}

func namesOf(nodes []candidate) []string {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

func (n candidate) isControlPlane() bool {
	return n.matches("node-role.kubernetes.io/control-plane") || n.matches("node-role.kubernetes.io/master")
}

func (n candidate) matches(selector string) bool {
	parsed, err := labels.Parse(selector)
	own := labels.Merge(n.state.Labels, labels.Set{"metadata.name": n.Name})
	return err == nil && parsed.Matches(own)
}

func (p pod) hasAffinityFor(n candidate) bool {
	terms := p.Spec().Placement.NodeAffinity
	return len(terms) == 0 || slices.ContainsFunc(terms, n.matches)
}

// untolerated returns the key of a taint that keeps the pod off the node, or "".
func (p pod) untolerated(n candidate) string {
	for _, taint := range n.state.Taints {
		key, effect, _ := strings.Cut(taint, ":")
		tolerated := slices.ContainsFunc(p.Spec().Placement.Tolerations, func(toleration string) bool {
			anyKey, anyEffect, _ := strings.Cut(toleration, ":")
			return (anyKey == "" || anyKey == key) && (anyEffect == "" || anyEffect == effect)
		})
		if !tolerated && effect != "PreferNoSchedule" {
			return key
		}
	}
	return ""
}

// mayRunOn reports whether nothing but room keeps the pod off the node.
func (p pod) mayRunOn(n candidate) bool {
	selected := n.matches(timeline.LabelText(p.Spec().Placement.NodeSelector))
	return selected && p.hasAffinityFor(n) && !n.state.Unschedulable && p.untolerated(n) == ""
}
