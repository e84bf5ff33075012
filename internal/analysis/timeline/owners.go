package timeline

import (
	"cmp"
	"strings"

	"podline/internal/observation"
)

// An owner is one workload object, such as a Deployment or one of its ReplicaSets.
type owner struct {
	Object
	states []entry
	gone   observation.Moment

	// unwatched holds the breaks in the watch of its kind.
	unwatched Spans
}

// spec returns its latest state, which is empty if only its events were seen.
func (o *owner) spec() observation.Workload {
	if len(o.states) == 0 {
		return observation.Workload{}
	}
	return *o.states[len(o.states)-1].Workload
}

// isRevision reports whether it is a ReplicaSet or a Job that something else made.
func (o *owner) isRevision() bool {
	return o.spec().Owner != nil && (o.Kind == observation.ReplicaSetKind || o.Kind == observation.JobKind)
}

// owners resolves chains of ownership.
type owners struct {
	all    []*owner
	byName map[identity]*owner

	// namesakes ignores the namespace, which a manifest seldom names and a table never does.
	namesakes map[identity][]*owner
}

func newOwners(records []*record, watched *coverage) *owners {
	o := &owners{byName: map[identity]*owner{}, namesakes: map[identity][]*owner{}}
	for _, r := range records {
		each := &owner{Object: watched.newObject(r), states: r.states(observation.KindWorkload)}
		if n := len(each.states); n > 0 {
			created := each.spec().Created
			each.CreatedAt = known(created.Earliest, created.Latest)
			each.gone = r.gone(each.states[n-1].Subject.UID)
			each.GoneAt = each.gone.Latest
			each.unwatched = watched.breaks(watch{cluster: r.cluster, resource: observation.ResourceOf(r.ref.Kind), namespace: r.ref.Namespace})
		}
		o.all = append(o.all, each)
		o.byName[byName(r.cluster, r.ref)] = each
		name := identity{r.cluster, observation.Ref{Kind: r.ref.Kind, Name: r.ref.Name}}
		o.namesakes[name] = append(o.namesakes[name], each)
	}
	return o
}

// beside returns the owner that a reference from an object means, or nil.
func (o *owners) beside(from *Object, ref *observation.Ref) *owner {
	if ref == nil {
		return nil
	}
	return o.byName[byName(from.Cluster, observation.Ref{Kind: ref.Kind, Namespace: from.Namespace, Name: ref.Name})]
}

// root returns the topmost owner of an object with the given controller.
func (o *owners) root(from *Object, controller observation.Ref) observation.Ref {
	const deepest = 4 // owner references can form a loop
	for range deepest {
		parent := o.beside(from, &controller)
		if parent == nil || parent.spec().Owner == nil {
			break
		}
		controller = *parent.spec().Owner
	}
	return observation.Ref{Kind: controller.Kind, Namespace: from.Namespace, Name: controller.Name}
}

// between returns the owner of a pod's owner, or nil if it has none or that is its workload.
func (o *owners) between(p *Pod) *observation.Ref {
	parent := o.beside(&p.Object, p.Owner)
	if parent == nil || parent.spec().Owner == nil || p.Workload == nil {
		return nil
	}
	ref := observation.Ref{Kind: parent.spec().Owner.Kind, Namespace: p.Namespace, Name: parent.spec().Owner.Name}
	if ref == *p.Workload {
		return nil
	}
	return new(ref)
}

// topmost returns a pod's workload, and the template that the pod was made from if known.
// A pod that is only partly shown is matched by its generated name.
func (o *owners) topmost(p *Pod, partial bool) (*observation.Ref, *observation.PodSpec) {
	if p.Owner != nil && p.Owner.Kind == observation.NodeKind {
		return nil, nil // a static pod
	}
	if parent := o.beside(&p.Object, p.Owner); parent != nil && len(parent.states) > 0 {
		return new(o.root(&p.Object, *p.Owner)), parent.spec().Template
	}
	if partial {
		if maker := o.byGeneratedName(p); maker != nil {
			return new(o.root(&maker.Object, maker.Ref)), maker.spec().Template
		}
	}
	if p.Owner == nil {
		return nil, nil
	}
	root := o.root(&p.Object, *p.Owner)
	if hash := p.Labels[templateHashLabel]; hash != "" && root.Kind == observation.ReplicaSetKind && strings.HasSuffix(root.Name, "-"+hash) {
		root.Kind, root.Name = observation.DeploymentKind, strings.TrimSuffix(root.Name, "-"+hash)
	}
	return &root, nil
}

// makers lists, by how many parts a generated pod name has after its maker's, the kinds that make such names.
var makers = [][]string{
	1: {observation.ReplicaSetKind, observation.JobKind, observation.DaemonSetKind, observation.StatefulSetKind},
	2: {observation.DeploymentKind, observation.CronJobKind},
}

func (o *owners) byGeneratedName(p *Pod) *owner {
	name := p.Name
	for _, kinds := range makers[1:] {
		name = observation.MakerName(name)
		for _, kind := range kinds {
			for _, candidate := range o.namesakes[identity{p.Cluster, observation.Ref{Kind: kind, Name: name}}] {
				if name != "" && (candidate.Namespace == p.Namespace || candidate.Namespace == "" || p.Namespace == "") {
					return candidate
				}
			}
		}
	}
	return nil
}

// The labels by which controllers mark a pod's revision.
const (
	templateHashLabel = "pod-template-hash"
	revisionHashLabel = "controller-revision-hash"
	generationLabel   = "pod-template-generation"
)

// revisionOf returns what the pods of one revision of a workload have in common.
func revisionOf(p *Pod) string {
	if p.Owner != nil && p.Workload != nil && p.Owner.Kind == observation.ReplicaSetKind && p.Owner.Name != p.Workload.Name {
		return p.Owner.Name
	}
	return cmp.Or(p.Labels[revisionHashLabel], p.Labels[templateHashLabel])
}

// controllerOf returns what rolls a pod out: the owner of its ReplicaSet, or else its own.
func controllerOf(p *Pod) observation.Ref {
	if p.Workload == nil {
		return observation.Ref{}
	}
	if p.Owner == nil {
		return *p.Workload
	}
	controller := p.Owner
	if p.Owner.Kind == observation.ReplicaSetKind {
		controller = cmp.Or(p.Controller, p.Workload)
	}
	return observation.Ref{Kind: controller.Kind, Namespace: p.Namespace, Name: controller.Name}
}
