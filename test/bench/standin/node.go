package standin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
)

type node struct {
	name    string
	pods    map[*pod]bool
	version uint64

	born, changed, heartbeat time.Time // changed is when it was last lost or found
	isLost, isCordoned       bool
}

func (w *World) newNode(born time.Time) *node {
	n := &node{name: fmt.Sprintf("node-%d", w.nodesMade), pods: map[*pod]bool{}, version: 1, born: born, changed: born}
	w.nodesMade++
	w.named[n.name] = n
	return n
}

func (w *World) allNodes() []*node {
	return slices.SortedFunc(maps.Values(w.named), func(a, b *node) int {
		return cmp.Or(cmp.Compare(len(a.name), len(b.name)), strings.Compare(a.name, b.name))
	})
}

// sortedPods are in an order that is the same in each run.
func (n *node) sortedPods() []*pod {
	return slices.SortedFunc(maps.Keys(n.pods), func(a, b *pod) int { return strings.Compare(a.uid, b.uid) })
}

func (w *World) tellNode(change watch.EventType, n *node) {
	w.notify(observation.NodesResource, change, &n.version, func() runtime.Object { return n.object() })
}

// anyNode returns the place of a node that is well. It spares the one whose pod has to go on crash-looping.
func (w *World) anyNode() (int, bool) {
	i := w.random.IntN(len(w.nodes))
	return i, !w.nodes[i].isLost && w.nodes[i] != w.workloads[endless].pods[0].node
}

// replaceNodes replaces a hundredth of the nodes, two minutes apart.
func (w *World) replaceNodes() {
	for turn := range max(len(w.nodes)/100, 1) {
		w.after(time.Duration(turn)*2*time.Minute, func() {
			i, ok := w.anyNode()
			if !ok {
				return
			}
			old := w.nodes[i]
			w.nodes[i], old.isCordoned = w.newNode(w.now), true
			w.tellNode(watch.Added, w.nodes[i])
			w.tellNode(watch.Modified, old)
			w.after(time.Second, func() { w.drain(old) })
		})
	}
}

// drain evicts a node's pods until it has none, and then deletes it.
func (w *World) drain(n *node) {
	if len(n.pods) == 0 {
		if r, recording := w.listener.(*recorder); recording {
			r.scraped(n)
		}
		delete(w.named, n.name)
		w.tellNode(watch.Deleted, n)
		return
	}
	for _, p := range n.sortedPods() {
		d := p.workload
		if replica := slices.Index(d.pods, p); replica >= 0 && p.state >= ready && !d.rolling {
			p.evicted, d.pods[replica] = true, w.newPod(d, replica)
			w.remove(p)
			w.create(d.pods[replica], func() {})
		}
	}
	w.after(30*time.Second, func() { w.drain(n) })
}

// loseNode has a node fall silent, and come back before its pods are evicted.
func (w *World) loseNode() {
	i, ok := w.anyNode()
	if !ok {
		return
	}
	n := w.nodes[i]
	turn := func() {
		n.isLost, n.changed = !n.isLost, w.now
		w.tellNode(watch.Modified, n)
		for _, p := range n.sortedPods() {
			if p.state == ready {
				p.changed = w.now
				w.tellPod(p)
				w.list(p)
			}
		}
	}
	turn()
	w.after(4*time.Minute, turn)
}

func (n *node) object() *corev1.Node {
	o := &corev1.Node{ObjectMeta: metadata("", n.name, "uid-of-"+n.name, n.version, n.born)}
	o.Spec.Unschedulable = n.isCordoned
	o.Status.NodeInfo = corev1.NodeSystemInfo{BootID: "boot-of-" + n.name, KubeletVersion: "v1.34.3"}
	o.Status.Conditions = []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: "True", Reason: "KubeletReady"},
		{Type: corev1.NodeMemoryPressure, Status: "False", Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: "False", Reason: "KubeletHasNoDiskPressure"},
	}
	for i := range o.Status.Conditions {
		c := &o.Status.Conditions[i]
		if c.LastTransitionTime, c.LastHeartbeatTime = stamp(n.changed), stamp(n.heartbeat); n.isLost {
			c.Status, c.Reason, c.Message = "Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status."
		}
	}
	return o
}
