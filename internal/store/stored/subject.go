// Package stored holds the plain records that pass between a store and the
// packages that use one. It knows no SQL, so depending on it brings no database.
package stored

import (
	"errors"
	"slices"
	"time"

	"podline/internal/observation"
)

// ErrNotFound says that the store holds no such thing.
var ErrNotFound = errors.New("not found")

// ID identifies a subject within one database. IDs are never reused, and zero is none.
type ID int64

// A Scope is a namespace of a cluster. Nodes are in the one with no name.
type Scope struct {
	ID                 ID
	Cluster, Namespace string
}

// A Subject is something that has observations, or that one names.
type Subject struct {
	ID      ID
	Cluster string

	// Ref has a UID only for a pod. A pod without one stands for the events that
	// name no UID.
	observation.Ref

	Scope, Owner, Node ID

	// Created is zero until the spec of a pod or workload is seen. Gone is set
	// only for a pod.
	Created, Gone time.Time
}

// IsPod reports whether the subject is a pod.
func (s *Subject) IsPod() bool { return s.Kind == observation.PodKind }

// MayOwnPods reports whether it is a workload, or of a kind that Podline does not know.
func (s *Subject) MayOwnPods() bool {
	class := observation.ClassOf(s.Kind)
	return class == observation.WorkloadClass || class == observation.UnknownClass
}

// An Object names a subject without its ID.
type Object struct {
	Cluster string
	observation.Ref
}

// Identity returns the part of the Object that tells its subject from every other.
func (o Object) Identity() Object {
	identity := o.Ref.Identity()
	identity.Namespace = o.ByName().Namespace
	return Object{Cluster: o.Cluster, Ref: identity}
}

// Object returns what names the subject.
func (s *Subject) Object() Object { return Object{Cluster: s.Cluster, Ref: s.Ref} }

// IDs returns the subjects' IDs.
func IDs(subjects []Subject) []ID {
	ids := make([]ID, len(subjects))
	for i := range subjects {
		ids[i] = subjects[i].ID
	}
	return ids
}

// ObjectsOf returns what names the subjects.
func ObjectsOf(subjects []Subject) []Object {
	objects := make([]Object, len(subjects))
	for i := range subjects {
		objects[i] = subjects[i].Object()
	}
	return objects
}

// A Membership says that a Service has listed a pod.
type Membership struct{ Service, Pod ID }

// A Group selects pods: those of any of its workloads, Services, nodes or scopes.
type Group struct {
	Workloads, Services, Nodes, Scopes []ID
}

// GroupOf returns the Group of the objects that have pods.
func GroupOf(objects []Subject) Group {
	var group Group
	for _, object := range objects {
		switch {
		case object.Kind == observation.ServiceKind:
			group.Services = append(group.Services, object.ID)
		case object.Kind == observation.NodeKind:
			group.Nodes = append(group.Nodes, object.ID)
		case object.MayOwnPods():
			group.Workloads = append(group.Workloads, object.ID)
		}
	}
	return group
}

// IsEmpty reports whether the Group selects nothing.
func (g Group) IsEmpty() bool {
	return len(g.Workloads)+len(g.Services)+len(g.Nodes)+len(g.Scopes) == 0
}

// A Member is a pod of a Group.
type Member struct {
	ID, Scope     ID
	Of            ID // the workload, Service, node or scope that it was found by
	Created, Gone time.Time
	Workload      ID // zero until it has been summarised
}

// Distinct leaves one of each pod among the members that a store has listed.
func Distinct(members []Member) []Member {
	return slices.CompactFunc(members, func(a, b Member) bool { return a.ID == b.ID })
}

// MemberIDs returns the members' IDs.
func MemberIDs(members []Member) []ID {
	ids := make([]ID, len(members))
	for i := range members {
		ids[i] = members[i].ID
	}
	return ids
}

// A Change says that a subject's observations or summary changed. Its JSON is how replicas tell each other.
type Change struct {
	ID      ID     `json:"i"`
	Cluster string `json:"c"`

	// Namespace is empty for a node.
	Namespace string `json:"ns,omitempty"`

	// Owner and Node are the subject's own, where known.
	Owner ID `json:"o,omitempty"`
	Node  ID `json:"n,omitempty"`

	// Summary is set if it was the summary that changed.
	Summary bool `json:"s,omitempty"`

	// Missed is set, and nothing else is, if anything may have changed untold.
	Missed bool `json:"-"`
}
