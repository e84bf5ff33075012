package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	apiresource "k8s.io/apimachinery/pkg/api/resource"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// A neighbourhood is what the timeline holds of one namespace.
type neighbourhood struct {
	pods       []*timeline.Pod
	workloads  []*timeline.Workload
	services   []*timeline.Service
	publishers []*timeline.Service  // those that list pods whether or not they are ready
	resources  []*timeline.Resource // with those that have no namespace

	byLabel map[label][]*timeline.Pod // made when it is first needed
}

type label struct{ key, value string }

type place struct{ cluster, namespace string }

// neighbourhoods spares each of many subjects a pass over the whole cluster.
type neighbourhoods struct {
	own, joined map[place]*neighbourhood
	load        map[Subject]*requests
	owned       map[Subject][]*timeline.Resource
}

func (j *Judge) index() *neighbourhoods {
	if j.neighbours != nil {
		return j.neighbours
	}
	j.neighbours = &neighbourhoods{own: map[place]*neighbourhood{}, joined: map[place]*neighbourhood{}}
	of := func(o *timeline.Object) *neighbourhood {
		key := place{o.Cluster, o.Namespace}
		if j.neighbours.own[key] == nil {
			j.neighbours.own[key] = &neighbourhood{}
		}
		return j.neighbours.own[key]
	}
	for _, p := range j.world.Pods {
		n := of(&p.Object)
		n.pods = append(n.pods, p)
	}
	for _, w := range j.world.Workloads {
		n := of(&w.Object)
		n.workloads = append(n.workloads, w)
	}
	for _, s := range j.world.Services {
		n := of(&s.Object)
		n.services = append(n.services, s)
	}
	for _, r := range j.world.Resources {
		n := of(&r.Object)
		n.resources = append(n.resources, r)
	}
	return j.neighbours
}

// beside returns what is in an object's namespace. What a paste gives no namespace may be in any.
func (j *Judge) beside(o *timeline.Object) *neighbourhood {
	index, key := j.index(), place{o.Cluster, o.Namespace}
	if index.joined[key] != nil {
		return index.joined[key]
	}
	places := []place{key, {o.Cluster, ""}}
	if o.Namespace == "" {
		places = slices.SortedFunc(maps.Keys(index.own), func(a, b place) int { return strings.Compare(a.namespace, b.namespace) })
	}
	joined := &neighbourhood{}
	for _, other := range places {
		if n := index.own[other]; n != nil && other.cluster == o.Cluster {
			joined.pods = append(joined.pods, n.pods...)
			joined.workloads = append(joined.workloads, n.workloads...)
			joined.services = append(joined.services, n.services...)
			joined.resources = append(joined.resources, n.resources...)
		}
	}
	joined.publishers = publishing(joined.services)
	index.joined[key] = joined
	return joined
}

// selectedBy returns the pods that a Service's selector matches. It looks only at those that have its rarest label.
func (n *neighbourhood) selectedBy(spec *observation.Service) []*timeline.Pod {
	if !selectsPods(spec) {
		return nil
	}
	if n.byLabel == nil {
		n.byLabel = map[label][]*timeline.Pod{}
		for _, p := range n.pods {
			for key, value := range p.Labels {
				n.byLabel[label{key, value}] = append(n.byLabel[label{key, value}], p)
			}
		}
	}
	candidates := n.pods
	for key, value := range spec.Selector {
		labelled := n.byLabel[label{key, value}]
		if len(labelled) < len(candidates) && !isAddedLater(key) {
			candidates = labelled
		}
	}
	return pick.Where(candidates, func(p *timeline.Pod) bool { return selects(spec, p.Labels) })
}

// ofKind returns the neighbourhood's resources of one kind.
func (n *neighbourhood) ofKind(kind string) []*timeline.Resource {
	return pick.Where(n.resources, func(r *timeline.Resource) bool { return r.Kind == kind })
}

// resource returns the resource of that kind and name, or nil.
func (n *neighbourhood) resource(kind, name string) *timeline.Resource {
	for _, r := range n.resources {
		if r.Kind == kind && r.Name == name {
			return r
		}
	}
	return nil
}

// requests is CPU in thousandths of a core, and memory in bytes.
type requests struct{ cpu, memory int64 }

func requestsIn(r observation.Resources) requests {
	cpu, memory := quantity(r.CPU), quantity(r.Memory)
	return requests{cpu.MilliValue(), memory.Value()}
}

// quantity reads an amount such as "500m". What cannot be read is zero.
func quantity(text string) apiresource.Quantity {
	amount, _ := apiresource.ParseQuantity(text)
	return amount
}

// requestsOf adds up a pod's requests as the scheduler does.
func requestsOf(spec *observation.PodSpec) requests {
	var sum, largestInit requests
	for _, c := range spec.Containers {
		own := requestsIn(c.Requests)
		if c.Kind == observation.InitContainer {
			largestInit = requests{max(largestInit.cpu, own.cpu), max(largestInit.memory, own.memory)}
		} else {
			sum = requests{sum.cpu + own.cpu, sum.memory + own.memory}
		}
	}
	whole := requestsIn(spec.Requests)
	return requests{max(sum.cpu, largestInit.cpu, whole.cpu), max(sum.memory, largestInit.memory, whole.memory)}
}

// loadOn returns what the present pods in the timeline request of a node.
func (j *Judge) loadOn(n *timeline.Node) requests {
	index := j.index()
	if index.load == nil {
		index.load = map[Subject]*requests{}
		for _, p := range j.world.Pods {
			key := nodeNamed(p.Cluster, p.Node)
			index.load[key] = cmp.Or(index.load[key], &requests{})
			if isActive(p) {
				own := requestsOf(p.Spec())
				index.load[key].cpu += own.cpu
				index.load[key].memory += own.memory
			}
		}
	}
	return *cmp.Or(index.load[nodeNamed(n.Cluster, n.Name)], &requests{})
}
