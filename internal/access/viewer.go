// Package access says who may see what. Every package that answers a request
// asks it, and treats what the viewer may not see as not found.
package access

import (
	"context"

	"podline/internal/observation"
)

// AllNamespaces asks a Viewer about a whole cluster.
const AllNamespaces = ""

// A Viewer is whoever a page, export or API answer is for. Its answers fail
// closed: what cannot be checked is not allowed. One page may ask about every
// namespace, and from several goroutines, so answers should be cached.
type Viewer interface {
	// Name says who saved an incident, and so who may change it.
	Name() string

	// IsAdministrator reports whether they may change or delete others' incidents.
	IsAdministrator() bool

	// SeesPods reports whether they may list the pods of a namespace, or of AllNamespaces.
	SeesPods(ctx context.Context, cluster, namespace string) bool

	// SeesLogs reports whether they may read pods' logs in a namespace.
	SeesLogs(ctx context.Context, cluster, namespace string) bool

	// SeesNodes reports whether they may list a cluster's nodes.
	SeesNodes(ctx context.Context, cluster string) bool
	// SeesKind reports whether they may list a general kind in a namespace, or in AllNamespaces.
	SeesKind(ctx context.Context, cluster, namespace, kind string) bool
}

// Unrestricted returns a Viewer who sees and may change everything: the user of
// a command, or of a server without sign-in. The name may be empty.
func Unrestricted(name string) Viewer { return unrestricted(name) }

type unrestricted string

func (u unrestricted) Name() string                                { return string(u) }
func (unrestricted) IsAdministrator() bool                         { return true }
func (unrestricted) SeesPods(context.Context, string, string) bool { return true }
func (unrestricted) SeesLogs(context.Context, string, string) bool { return true }
func (unrestricted) SeesNodes(context.Context, string) bool        { return true }

func (unrestricted) SeesKind(context.Context, string, string, string) bool { return true }

// SeesNamespace reports whether the viewer may see what a namespace holds.
func SeesNamespace(ctx context.Context, viewer Viewer, cluster, namespace string) bool {
	if viewer.SeesPods(ctx, cluster, AllNamespaces) {
		return true
	}
	return namespace != AllNamespaces && viewer.SeesPods(ctx, cluster, namespace)
}

// Sees reports whether the viewer may ask for an object by its name.
func Sees(ctx context.Context, viewer Viewer, cluster string, object observation.Ref) bool {
	if observation.ClassOf(object.Kind) == observation.NodeClass {
		return viewer.SeesNodes(ctx, cluster)
	}
	if info := observation.InfoOf(object.Kind); info.General && info.Class != observation.UnknownClass {
		return SeesObject(ctx, viewer, cluster, object)
	}
	return SeesNamespace(ctx, viewer, cluster, object.ByName().Namespace)
}

// SeesObject reports whether the viewer may see what an object of a general kind holds. Of one
// that owns pods, whoever sees those sees its name, and what they show of it.
func SeesObject(ctx context.Context, viewer Viewer, cluster string, object observation.Ref) bool {
	namespace := object.ByName().Namespace
	return SeesNamespace(ctx, viewer, cluster, namespace) && viewer.SeesKind(ctx, cluster, namespace, object.Kind)
}

// SeesAsCause reports whether the viewer may be told of an object that troubles
// one of their pods. A pod's node is part of its story, whatever their rights to nodes.
func SeesAsCause(ctx context.Context, viewer Viewer, cluster string, object observation.Ref) bool {
	return observation.ClassOf(object.Kind) == observation.NodeClass || Sees(ctx, viewer, cluster, object)
}

// Hidden is a cluster of which nobody is shown anything, since it cannot be asked who may see what.
type Hidden struct {
	Cluster string `json:"cluster"`
	Reason  string `json:"reason"`
}

// An Outsider is a Viewer whose answers leave Podline's access control, as a notification does.
type Outsider interface {
	// GetsProgramText reports whether it has asked for what programs wrote, which may hold secrets.
	GetsProgramText() bool
}

// IsOutside reports whether all of a program's text must be kept from a viewer.
func IsOutside(viewer Viewer) bool {
	outsider, ok := viewer.(Outsider)
	return ok && !outsider.GetsProgramText()
}
