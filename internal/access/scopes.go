package access

import (
	"context"
	"slices"

	"podline/internal/store/stored"
)

// A ScopeLister knows every namespace of every cluster, and returns them in that order.
type ScopeLister interface {
	Scopes(ctx context.Context) ([]stored.Scope, error)
}

// Scopes are the namespaces that a request may read.
type Scopes struct {
	List []stored.Scope

	// everything is set if no scope is left out, even one that is added later.
	everything bool
}

// VisibleScopes returns all the scopes that the viewer may see.
func VisibleScopes(ctx context.Context, viewer Viewer, lister ScopeLister) (Scopes, error) {
	every, err := lister.Scopes(ctx)
	visible := slices.DeleteFunc(every, func(s stored.Scope) bool { return !SeesNamespace(ctx, viewer, s.Cluster, s.Namespace) })
	_, everything := viewer.(unrestricted)
	return Scopes{List: visible, everything: everything}, err
}

// In returns the scopes of a cluster and namespace, either of which may be empty for any.
func (s Scopes) In(cluster, namespace string) Scopes {
	if cluster == "" && namespace == "" {
		return s
	}
	var chosen Scopes
	for _, scope := range s.List {
		inCluster := cluster == "" || cluster == scope.Cluster
		inNamespace := namespace == "" || namespace == scope.Namespace
		if inCluster && inNamespace {
			chosen.List = append(chosen.List, scope)
		}
	}
	return chosen
}

// IDs returns the scopes' IDs.
func (s Scopes) IDs() []stored.ID {
	ids := make([]stored.ID, len(s.List))
	for i, scope := range s.List {
		ids[i] = scope.ID
	}
	return ids
}

// Filter returns the scopes as a store takes them.
func (s Scopes) Filter() stored.Scopes {
	if s.everything {
		return stored.Scopes{All: true}
	}
	return stored.Scopes{IDs: s.IDs()}
}

// Clusters returns the names of the scopes' clusters, in order.
func (s Scopes) Clusters() []string {
	names := make([]string, len(s.List))
	for i, scope := range s.List {
		names[i] = scope.Cluster
	}
	return slices.Compact(names)
}
