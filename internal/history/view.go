package history

import (
	"context"
	"time"

	"podline/internal/observation"
	"podline/internal/store"
)

// A View is a History as one viewer may see it.
type View struct {
	history *History
	store   *store.Store
	viewer  Viewer
}

// As returns the History as the viewer may see it. A View is cheap: make one for each request.
func (h *History) As(viewer Viewer) *View { return &View{h, h.store, viewer} }

func (v *View) seesPods(ctx context.Context, cluster, namespace string) bool {
	return v.viewer.SeesPods(ctx, cluster, AllNamespaces) || (namespace != AllNamespaces && v.viewer.SeesPods(ctx, cluster, namespace))
}

func (v *View) sees(ctx context.Context, s *store.Subject) bool {
	if s.Kind == observation.NodeKind {
		return v.viewer.SeesNodes(ctx, s.Cluster)
	}
	return v.seesPods(ctx, s.Cluster, s.Namespace)
}

// A scopeSet is the scopes that a request may read.
type scopeSet struct {
	list []store.Scope
	all  bool // no scope is left out
}

// scopes returns the visible scopes of a cluster and namespace, either of which may be empty for any.
func (v *View) scopes(ctx context.Context, cluster, namespace string) (scopeSet, error) {
	every, err := v.store.Scopes(ctx)
	var set scopeSet
	for _, scope := range every {
		asked := (cluster == "" || cluster == scope.Cluster) && (namespace == "" || namespace == scope.Namespace)
		if asked && v.seesPods(ctx, scope.Cluster, scope.Namespace) {
			set.list = append(set.list, scope)
		}
	}
	// A scope may be added before the query that this is for, so only someone who
	// would see that one too, in whichever cluster, can do without a list.
	_, unlimited := v.viewer.(unrestricted)
	set.all = unlimited && cluster == "" && namespace == ""
	return set, err
}

func (s scopeSet) ids() []store.ID {
	ids := make([]store.ID, len(s.list))
	for i, scope := range s.list {
		ids[i] = scope.ID
	}
	return ids
}

// filter returns the set as a store.Filter takes it.
func (s scopeSet) filter() []store.ID {
	if s.all {
		return nil
	}
	return s.ids()
}

func (s scopeSet) clusters() []string {
	var names []string
	for _, scope := range s.list {
		if len(names) == 0 || names[len(names)-1] != scope.Cluster {
			names = append(names, scope.Cluster)
		}
	}
	return names
}

// A clock tells what "now" is for each cluster. For one that was only ever
// imported, time stopped at the end of its input.
type clock struct {
	wall     time.Time
	clusters map[string]store.Cluster
}

func (h *History) clock(ctx context.Context) (clock, error) {
	clusters, err := h.store.Clusters(ctx)
	c := clock{wall: observation.Instant(h.store.Now()), clusters: map[string]store.Cluster{}}
	for _, cluster := range clusters {
		c.clusters[cluster.Name] = cluster
	}
	return c, err
}

func (c clock) stopped(cluster string) bool {
	return c.clusters[cluster].Contact.IsZero() && !c.clusters[cluster].ImportedTo.IsZero()
}

// now returns the latest of the clusters' times.
func (c clock) now(clusters ...string) time.Time {
	var latest time.Time
	for _, name := range clusters {
		if !c.stopped(name) {
			return c.wall
		}
		latest = later(latest, c.clusters[name].ImportedTo)
	}
	if latest.IsZero() {
		return c.wall
	}
	return latest
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func checkRange(from, to time.Time) error {
	if !from.IsZero() && !to.IsZero() && !to.After(from) {
		return refuse(ErrInvalid, "to", "the range is empty or reversed: to (%s) must be after from (%s)",
			to.UTC().Format(time.RFC3339), from.UTC().Format(time.RFC3339))
	}
	return nil
}

// Paging selects part of a list.
type Paging struct {
	Offset int
	Limit  int // zero for the default, and at most MaxLimit
}

// MaxLimit is the most items that one page of a list holds.
const MaxLimit = 1000

func (p Paging) check(usual int) (Paging, error) {
	switch {
	case p.Offset < 0:
		return p, refuse(ErrInvalid, "offset", "offset cannot be negative")
	case p.Limit < 0 || p.Limit > MaxLimit:
		return p, refuse(ErrInvalid, "limit", "limit must be from 1 to %d", MaxLimit)
	case p.Limit == 0:
		p.Limit = usual
	}
	return p, nil
}

func pageOf[T any](items []T, p Paging) []T {
	items = items[min(p.Offset, len(items)):]
	return items[:min(p.Limit, len(items))]
}
