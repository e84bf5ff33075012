package standin

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
)

// A workload is a Deployment and its Service.
type workload struct {
	namespace, name string
	uid, serviceUID string
	created         time.Time
	version         uint64
	number          int

	rich       *richness // nil in a World that is not rich
	generation int64

	current, previous *replicaSet
	rolling           bool
	pods              []*pod // one for each replica; those on their way out are only in slices
	slices            []*slice
}

type replicaSet struct {
	*workload
	hash, uid string
	revision  int
	replicas  int32
	counts    counts
	created   time.Time
	version   uint64
}

func (r *replicaSet) fullName() string { return r.name + "-" + r.hash }

// A slice is an EndpointSlice.
type slice struct {
	*workload
	suffix  string
	members []*pod
	version uint64
}

const sliceSize = 100

var (
	products = []string{"checkout", "cart", "search", "billing", "ledger", "catalog", "profile", "mailer", "gateway", "media", "orders", "stock", "auth"}
	parts    = []string{"api", "web", "worker", "cache", "sync", "admin", "stream"}
)

func workloadName(n int) string {
	return fmt.Sprintf("%s-%s-%d", products[n%len(products)], parts[n%len(parts)], n)
}

func (w *World) addWorkload(replicas int) {
	n := len(w.workloads)
	d := &workload{
		namespace: fmt.Sprintf("team-%d", n%w.config.Namespaces),
		name:      workloadName(n),
		uid:       w.uid(), serviceUID: w.uid(), created: w.start.Add(-time.Hour - w.upTo(10*24*time.Hour)), version: 1, number: n,
	}
	if w.config.Rich {
		d.rich = w.newRichness(n)
	}
	w.populate(d, replicas)
}

// populate gives a new workload pods that are ready.
func (w *World) populate(d *workload, replicas int) {
	d.current = &replicaSet{workload: d, hash: w.suffix(10), uid: w.uid(), revision: 1, replicas: int32(replicas), created: d.created, version: 1}
	d.current.counts = counts{existing: int32(replicas), ready: int32(replicas)}
	for i := range replicas {
		if i%sliceSize == 0 {
			d.slices = append(d.slices, &slice{workload: d, suffix: w.suffix(5), version: 1})
		}
		p := w.newPod(d, i)
		p.state, p.created, p.started, p.changed, p.steadySince = ready, d.created, d.created, d.created, w.start
		p.counted = counts{existing: 1, ready: 1}
		p.slice.members, d.pods = append(p.slice.members, p), append(d.pods, p)
	}
	w.workloads = append(w.workloads, d)
}

func (w *World) uid() string {
	a, b := w.random.Uint64(), w.random.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", a>>32, a>>16&0xffff, a&0xfff, b>>48, b&(1<<48-1))
}

func (w *World) suffix(length int) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789" // Kubernetes' own
	suffix := make([]byte, length)
	for i := range suffix {
		suffix[i] = alphabet[w.random.IntN(len(alphabet))]
	}
	return string(suffix)
}

// anyPod returns a workload and one of its replicas, each pod being as likely as any other.
func (w *World) anyPod() (*workload, int) {
	d := w.workloads[largest]
	if w.random.IntN(w.config.Pods) >= len(d.pods) {
		d = w.workloads[min(largest+1+w.random.IntN(len(w.workloads)-largest-1), len(w.workloads)-1)]
	}
	return d, w.random.IntN(len(d.pods))
}

// replaceSome rolls a workload out, or replaces as many pods of the largest, and plans the next.
func (w *World) replaceSome() {
	const atOnce = 10
	perDay := w.config.Replaced * float64(w.config.Pods) / atOnce
	w.after(w.upTo(time.Duration(2*float64(24*time.Hour)/perDay)), func() {
		switch d, first := w.anyPod(); {
		case d.rolling, d.isDNS():
		case len(d.pods) > atOnce:
			w.roll(d, first, atOnce, func() {}, func() {})
		default:
			w.rollOut(d)
		}
		w.replaceSome()
	})
}

func (w *World) rollOut(d *workload) {
	if d.previous != nil {
		w.tellReplicaSet(watch.Deleted, d.previous)
	}
	old := d.current
	d.generation++
	d.rolling = true
	d.previous, d.current = old, &replicaSet{workload: d, hash: w.suffix(10), uid: w.uid(), revision: old.revision + 1, created: w.now}
	w.notify(observation.DeploymentsResource, watch.Modified, &d.version, func() runtime.Object { return d.deployment() })
	w.tellReplicaSet(watch.Added, d.current)
	scale := func(r *replicaSet, by int32) func() {
		return func() {
			r.replicas += by
			w.tellReplicaSet(watch.Modified, r)
		}
	}
	w.roll(d, 0, len(d.pods), scale(d.current, +1), scale(old, -1))
}

func (w *World) tellReplicaSet(change watch.EventType, r *replicaSet) {
	w.notify(observation.ReplicaSetsResource, change, &r.version, func() runtime.Object { return r.object() })
}

// roll replaces some replicas, one at a time, each once its successor is ready.
func (w *World) roll(d *workload, replica, count int, up, down func()) {
	if d.rolling = count > 0; !d.rolling {
		w.tellStatus(d.current)
		return
	}
	replica %= len(d.pods)
	old := d.pods[replica]
	up()
	d.pods[replica] = w.newPod(d, replica)
	w.create(d.pods[replica], func() {
		down()
		w.remove(old)
		w.roll(d, replica+1, count-1, up, down)
	})
}

// list tells of a change to a pod's endpoint.
func (w *World) list(p *pod) {
	s := p.slice
	if p.state == removed {
		s.members = slices.DeleteFunc(s.members, func(m *pod) bool { return m == p })
	} else if !slices.Contains(s.members, p) {
		s.members = append(s.members, p)
	}
	w.notify(observation.SlicesResource, watch.Modified, &s.version, func() runtime.Object { return s.object() })
}
