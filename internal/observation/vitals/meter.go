// Package vitals turns the kubelets' metrics into each container's memory, CPU, throttling
// and probe latency: lines to draw, and for each run the little that rules need. It is pure.
package vitals

import (
	"cmp"
	"hash/maphash"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"podline/internal/base/slab"
	"podline/internal/observation"
)

const (
	// newFor is how long a run is followed closely after its start, and troubledFor after a probe has failed.
	newFor      = 3 * time.Minute
	troubledFor = 2 * time.Minute
)

// A Meter follows one cluster's containers. It is safe for concurrent use.
type Meter struct {
	cluster string
	hurry   func(node, namespace string, until time.Time)

	mu   sync.Mutex
	seed maphash.Seed

	// pods is by a hash of namespace and name, since the kubelet gives no UID with these metrics.
	pods       slab.Map[uint64, pod]
	containers slab.Slab[container]
	names      slab.Names

	troubled map[string]time.Time // until when each node has a pod in trouble
	calm     time.Duration        // between two readings of a container that is neither new nor in trouble
}

// A pod is kept for every one in the cluster, so it is small: here and below, times are Unix seconds.
type pod struct {
	uid             string
	node, namespace slab.Name
	containers      slab.List
}

type second uint32

func secondOf(t time.Time) second { return second(max(t.Unix(), 0)) }

func (s second) time() time.Time { return time.Unix(int64(s), 0).UTC() }

// NewMeter returns a Meter that knows no pod. It calls hurry, with no lock of its own
// held, for a node that has a pod in a namespace and is worth reading often until a time.
func NewMeter(cluster string, hurry func(node, namespace string, until time.Time)) *Meter {
	return &Meter{
		cluster: cluster, hurry: hurry, seed: maphash.MakeSeed(),
		troubled: map[string]time.Time{}, calm: time.Minute,
	}
}

func (m *Meter) key(namespace, name string) uint64 {
	return maphash.Comparable(m.seed, [2]string{namespace, name})
}

// Notice takes what has been observed of pods, now or by an earlier Meter.
func (m *Meter) Notice(observations ...observation.Observation) {
	for i := range observations {
		o := &observations[i]
		if o.Subject.Kind != observation.PodKind {
			continue
		}
		m.mu.Lock()
		node, until := m.notice(o)
		m.mu.Unlock()
		if node != "" {
			m.hurry(node, o.Subject.Namespace, until)
		}
	}
}

// notice returns the pod's node, and until when the pod is followed closely.
func (m *Meter) notice(o *observation.Observation) (string, time.Time) {
	key := m.key(o.Subject.Namespace, o.Subject.Name)
	p := m.pods.Get(key)
	if o.PodSpec != nil && (p == nil || p.uid != o.Subject.UID) {
		m.forget(key)
		p = m.pods.Add(key)
		p.uid = o.Subject.UID
		m.names.Set(&p.namespace, o.Subject.Namespace)
	}
	if p == nil || p.uid != o.Subject.UID {
		return "", time.Time{}
	}
	switch {
	case o.Gone != nil:
		m.forget(key)
		return "", time.Time{}
	case o.PodSpec != nil:
		m.takeSpec(p, o.PodSpec)
	case o.PodStatus != nil:
		m.takeStatus(p, o.PodStatus)
	case o.ProbeCount != nil && o.ProbeCount.Failures > 0 && !o.ProbeCount.From.IsZero():
		m.failed(p, o.ProbeCount.Container, o.ProbeCount.To)
	case o.Event != nil && o.Event.Reason == "Unhealthy":
		m.failed(p, o.Event.Container, o.Event.Last.Latest)
	case o.Usage != nil:
		if c := m.container(p, o.Usage.Container); c != nil {
			c.restore(o.Usage)
		}
	default:
		return "", time.Time{}
	}
	var until second
	for c := range m.containers.All(p.containers) {
		until = max(until, c.closeUntil)
	}
	return m.names.Text(p.node), until.time()
}

func (m *Meter) forget(key uint64) {
	p := m.pods.Get(key)
	if p == nil {
		return
	}
	for c := range m.containers.All(p.containers) {
		m.names.Set(&c.name, "")
	}
	m.containers.Clear(&p.containers)
	m.names.Set(&p.node, "")
	m.names.Set(&p.namespace, "")
	m.pods.Delete(key)
}

func (m *Meter) container(p *pod, name string) *container {
	for c := range m.containers.All(p.containers) {
		if m.names.Text(c.name) == name {
			return c
		}
	}
	return nil
}

func (m *Meter) takeSpec(p *pod, spec *observation.PodSpec) {
	m.names.Set(&p.node, spec.Node)
	for i := range spec.Containers {
		written := &spec.Containers[i]
		c := m.container(p, written.Name)
		if c == nil {
			c = m.containers.Add(&p.containers)
			m.names.Set(&c.name, written.Name)
		}
		c.specLimit = kibibytes(Bytes(written.Limits.Memory))
		c.limit = cmp.Or(c.limit, c.specLimit) // a resize takes effect with a status
		for k, kind := range observation.ProbeKinds {
			if probe := written.Probe(kind); probe != nil {
				c.probes[k].timeout = uint16(min(probe.TimeoutSeconds, 1<<15))
			}
		}
	}
}

func (m *Meter) takeStatus(p *pod, status *observation.PodStatus) {
	for _, state := range status.Containers {
		c := m.container(p, state.Name)
		if c == nil {
			continue
		}
		c.running, c.limit = state.Running != nil, cmp.Or(kibibytes(Bytes(state.MemoryLimit)), c.specLimit)
		if c.running && secondOf(state.Running.StartedAt) != c.started {
			c.begin(state.Running.StartedAt)
		}
	}
}

func (m *Meter) failed(p *pod, name string, at time.Time) {
	c := m.container(p, name)
	if c == nil {
		return
	}
	until := at.Add(troubledFor)
	c.failed, c.closeUntil = max(c.failed, secondOf(at)), max(c.closeUntil, secondOf(until))
	if node := m.names.Text(p.node); until.After(m.troubled[node]) {
		m.troubled[node] = until
	}
}

// Troubled reports whether a probe has lately failed on the node.
func (m *Meter) Troubled(node string, at time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.troubled[node].After(at)
}

// Nodes returns the nodes that have pods, each with the namespace of one. It forgets all others.
func (m *Meter) Nodes() map[string]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	namespaces := map[slab.Name]slab.Name{}
	for _, p := range m.pods.All {
		namespaces[p.node] = p.namespace
	}
	nodes := m.names.Texts(namespaces)
	for node := range m.troubled {
		if nodes[node] == "" {
			delete(m.troubled, node)
		}
	}
	return nodes
}

// SetPace says how often a calm node is read. A calm container is then read no more often, whatever its neighbours do.
func (m *Meter) SetPace(calm time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calm = calm
}

// Bytes returns a quantity of memory, or zero if there is none.
func Bytes(quantity string) int64 { return scaled(quantity, 0) }

// Millicores returns a quantity of CPU, or zero if there is none.
func Millicores(quantity string) int64 { return scaled(quantity, resource.Milli) }

func scaled(quantity string, scale resource.Scale) int64 {
	const longest = 32 // a longer one can take long to parse, and means nothing
	if quantity == "" || len(quantity) > longest {
		return 0
	}
	parsed, err := resource.ParseQuantity(quantity)
	if err != nil {
		return 0
	}
	return max(parsed.ScaledValue(scale), 0)
}
