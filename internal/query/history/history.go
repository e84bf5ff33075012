// Package history makes the documents that a viewer asks for, from what a store holds.
package history

import (
	"context"
	"time"

	"podline/internal/access"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
	"podline/internal/summary/gather"
)

// A Store holds the observations that documents are derived from, and the findings about what surrounds them.
type Store interface {
	gather.Source
	episodes.Source
	access.ScopeLister
	Now() time.Time
	Clock(ctx context.Context) (stored.Clock, error)
	Alarmed(ctx context.Context, pass stored.Pass, alarm observation.Alarm, limit int) ([]stored.Waiting, error)
	UsedBy(ctx context.Context, subjects []stored.ID, limit int) ([]stored.Subject, error)
	UsersOf(ctx context.Context, subjects []stored.ID, limit int) ([]stored.Subject, error)
	Series(ctx context.Context, pods []stored.ID, from, to time.Time) (map[stored.ID][]observation.Series, error)

	// Folder is where a large document may be spooled.
	Folder() string
}

// A History reads one store. Its methods may be called concurrently.
type History struct {
	store   Store
	refresh Refresher
}

// MaxObservations is the most that a document is derived from in one piece.
const MaxObservations = 150_000

// A Refresher brings some subjects' summaries up to date.
type Refresher func(context.Context, []stored.ID) error

// New returns the History in a store.
func New(store Store, refresh Refresher) *History { return &History{store: store, refresh: refresh} }

// A View is a History as one viewer may see it.
type View struct {
	history *History
	store   Store
	viewer  access.Viewer
}

// As returns the History as the viewer may see it.
func (h *History) As(viewer access.Viewer) *View { return &View{h, h.store, viewer} }

func (v *View) sees(ctx context.Context, s *stored.Subject) bool {
	return access.Sees(ctx, v.viewer, s.Cluster, s.Ref)
}

func (v *View) scopes(ctx context.Context, cluster, namespace string) (access.Scopes, error) {
	visible, err := access.VisibleScopes(ctx, v.viewer, v.store)
	return visible.In(cluster, namespace), err
}
