// Package timeline reconstructs what happened from observations: each
// container's runs, backoffs and probe outcomes, each pod's conditions and
// membership of Services, and why each run ended.
//
// It is pure: the same observations give the same timeline, in any order and
// however often they are repeated. Its types are those of the timeline document,
// and hold everything that a page draws.
package timeline

import (
	"slices"
	"time"

	"podline/internal/observation"
)

// A Timeline is everything that a set of observations shows.
type Timeline struct {
	// Now is when open spans end.
	Now time.Time `json:"now"`

	// Snapshot is set when nothing was watched, as with a paste: only the
	// moments that the input dates are known.
	Snapshot bool `json:"snapshot,omitempty"`

	// Relative is set when the input gave only ages, so that a time means no
	// more than its distance from Now.
	Relative bool `json:"relative,omitempty"`

	Gaps      []Gap       `json:"gaps"`
	Pods      []*Pod      `json:"pods"`
	Workloads []*Workload `json:"workloads,omitempty"`
	Services  []*Service  `json:"services,omitempty"`
	Nodes     []*Node     `json:"nodes,omitempty"`

	// Resources are the claims, quotas and other objects that have no type of their own.
	Resources []*Resource `json:"resources,omitempty"`

	// Changes are what people and pipelines did, from the oldest.
	Changes []Change `json:"changes,omitempty"`

	coverage *coverage

	// podPlaces holds where Build put the pod of each UID.
	podPlaces map[string]int
}

// Basis says how something is known.
type Basis string

// The bases, from the surest.
const (
	Observed Basis = "observed" // the API said so
	Counted  Basis = "counted"  // the kubelet's counters: exact in number, placed to within a scrape
	Inferred Basis = "inferred" // reasoned from the rest
)

// A Gap is time in which some resources were not watched.
type Gap struct {
	Span
	Reason    string                 `json:"reason"`
	Cluster   string                 `json:"cluster"`
	Namespace string                 `json:"namespace,omitempty"`
	Node      string                 `json:"node,omitempty"` // for probe counters
	Resources []observation.Resource `json:"resources"`
}

// Evidence is a fact that supports a cause or a finding, with its place on the timeline.
type Evidence struct {
	At   time.Time `json:"at,omitzero"`
	Text string    `json:"text"`
	Pod  string    `json:"pod,omitempty"` // its UID
	Lane Lane      `json:"lane,omitempty"`
}

// A Lane names one row of a subject's timeline.
type Lane string

// The lanes that a subject has one of.
const (
	ReadyLane     Lane = "ready"
	EventsLane    Lane = "events"
	NodeLane      Lane = "node"
	ShutdownLane  Lane = "shutdown"
	EndpointsLane Lane = "endpoints"
	RolloutsLane  Lane = "rollouts"
	ChangesLane   Lane = "changes"
	ReplicasLane  Lane = "replicas"
)

// RunsLane is the lane of a container's runs, backoffs and waits.
func RunsLane(container string) Lane { return Lane("runs/" + container) }

// ProbeLane is the lane of one probe's outcomes.
func ProbeLane(container string, kind observation.ProbeKind) Lane {
	return Lane(string(kind) + "/" + container)
}

// ServiceLane is the lane of a pod's membership of a Service.
func ServiceLane(service string) Lane { return Lane("service/" + service) }

// Node returns the node that the pod runs on, or nil if it is not known.
func (t *Timeline) Node(p *Pod) *Node {
	return find(t.Nodes, p.Cluster, observation.Ref{Kind: observation.NodeKind, Name: p.Node})
}

// Workload returns the pod's topmost owner, or nil if it has none.
func (t *Timeline) Workload(p *Pod) *Workload {
	if p.Workload == nil {
		return nil
	}
	return find(t.Workloads, p.Cluster, *p.Workload)
}

// Service returns the Service of that name beside the pod, or nil if it is not known.
func (t *Timeline) Service(p *Pod, name string) *Service {
	return find(t.Services, p.Cluster, observation.Ref{Kind: observation.ServiceKind, Namespace: p.Namespace, Name: name})
}

// A Subject is a *Pod, *Workload, *Service, *Node or *Resource.
type Subject interface{ Common() *Object }

// Find returns the subject that a reference means, or nil.
func (t *Timeline) Find(cluster string, ref observation.Ref) Subject {
	switch observation.ClassOf(ref.Kind) {
	case observation.PodClass:
		return asSubject(t.findPod(cluster, ref))
	case observation.ServiceClass:
		return asSubject(find(t.Services, cluster, ref))
	case observation.NodeClass:
		return asSubject(find(t.Nodes, cluster, ref.ByName()))
	case observation.StateClass:
		return asSubject(t.Resource(cluster, ref))
	case observation.WorkloadClass, observation.UnknownClass:
		if w := find(t.Workloads, cluster, ref); w != nil {
			return w
		}
		return asSubject(t.Resource(cluster, ref))
	case observation.ClusterClass:
	}
	return nil
}

// asSubject keeps a nil pointer from becoming a Subject that is not nil.
func asSubject[T interface {
	Subject
	comparable
}](found T) Subject {
	var none T
	if found == none {
		return nil
	}
	return found
}

// findPod tells the pods of one name apart by their UIDs.
func (t *Timeline) findPod(cluster string, ref observation.Ref) *Pod {
	// A StatefulSet's pod can have thousands of namesakes. Pods may have been narrowed since Build, so the place is checked.
	place := t.podPlaces[ref.UID]
	if place < len(t.Pods) && t.Pods[place].UID == ref.UID && compareNames(&t.Pods[place].Object, cluster, ref) == 0 {
		return t.Pods[place]
	}
	first, _ := slices.BinarySearchFunc(t.Pods, ref, func(p *Pod, ref observation.Ref) int {
		return compareNames(&p.Object, cluster, ref)
	})
	for _, p := range t.Pods[first:] {
		if compareNames(&p.Object, cluster, ref) != 0 {
			break
		}
		if p.UID == ref.UID {
			return p
		}
	}
	return nil
}

// Objects returns its subjects of every kind.
func (t *Timeline) Objects() []*Object {
	resources := slices.DeleteFunc(slices.Clone(t.Resources), t.IsWorkload)
	return slices.Concat(commons(t.Pods), commons(t.Workloads), commons(t.Services), commons(t.Nodes), commons(resources))
}

func commons[S Subject](subjects []S) []*Object {
	objects := make([]*Object, len(subjects))
	for i, subject := range subjects {
		objects[i] = subject.Common()
	}
	return objects
}
