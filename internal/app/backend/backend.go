// Package backend joins the packages that work on one store, for the server and the commands alike.
package backend

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"podline/internal/access"
	"podline/internal/analysis/document"
	"podline/internal/query/history"
	"podline/internal/query/incident"
	"podline/internal/query/live"
	"podline/internal/query/overview"
	"podline/internal/query/status"
	"podline/internal/store"
	"podline/internal/store/retention"
	"podline/internal/store/stored"
	"podline/internal/summary"
)

// Options adjusts a Backend.
type Options struct {
	// Mutes keeps findings off the overview and the lists. A subject's own page still shows them.
	Mutes []stored.Mute

	// Retention is how long history is kept. If it is zero nothing is pruned, whatever the store's size.
	Retention time.Duration

	Logger *slog.Logger
}

// A Backend is everything that works on one store. Its methods may be called concurrently.
type Backend struct {
	store   *store.Store
	options Options

	summariser *summary.Summariser
	pruner     *retention.Pruner // nil if nothing is pruned
	history    *history.History
	overview   *overview.Reader
	live       *live.Hub
}

// New returns the Backend of a store, which the caller still has to close.
func New(s *store.Store, options Options) *Backend {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	summariser := summary.New(s, options.Logger)
	b := &Backend{
		store: s, options: options, summariser: summariser,
		history: history.New(s, summariser.Refresh), overview: overview.NewReader(s, options.Mutes), live: live.NewHub(),
	}
	if options.Retention > 0 {
		b.pruner = retention.NewPruner(s, options.Retention)
		s.BeforeCommit(b.pruner.MakeRoom)
	}
	s.Listen(b.live.Publish)
	return b
}

// Summarise brings the summaries of everything that has changed up to date.
func (b *Backend) Summarise(ctx context.Context) error { return b.summariser.CatchUp(ctx) }

// Import stores all of a source or none of it, and brings the summaries up to date.
func (b *Backend) Import(ctx context.Context, source stored.Source) error {
	if err := b.store.Import(ctx, source); err != nil {
		return err
	}
	return b.Summarise(ctx)
}

// Metrics returns the database's figures and the restarts by cause.
func (b *Backend) Metrics() prometheus.Collector {
	figures := b.store.Metrics()
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		figures.Collect(metrics)
		b.summariser.Metrics().Collect(metrics)
	})
}

// Overview returns the overview as a viewer may see it.
func (b *Backend) Overview(viewer access.Viewer) *overview.View { return b.overview.As(viewer) }

// A View is what one viewer may read and change. Every request goes through one.
type View struct {
	History   *history.View
	Overview  *overview.View
	Incidents *incident.View

	backend *Backend
	viewer  access.Viewer
}

// As returns the viewer's View. A View is cheap: make one for each request.
func (b *Backend) As(viewer access.Viewer) *View {
	v := &View{History: b.history.As(viewer), Overview: b.overview.As(viewer), backend: b, viewer: viewer}
	v.Incidents = incident.NewView(b.store, v.History, viewer)
	return v
}

// Status returns the status of the clusters and namespaces that the viewer sees.
func (v *View) Status(ctx context.Context) (*status.Status, error) {
	report, err := status.Read(ctx, v.backend.store, v.viewer)
	if err != nil {
		return nil, err
	}
	report.Database.Retention = v.backend.options.Retention
	return report, nil
}

// Silences returns the viewer's clusters that are not heard from now: of all, or of the one that is named.
func (v *View) Silences(ctx context.Context, cluster string) ([]status.Silence, error) {
	return status.ReadSilences(ctx, v.backend.store, v.viewer, cluster)
}

// Subscribe returns a channel that signals when a page about the subjects has something
// new to show, or with no subjects when the overview does. It is closed when ctx ends.
func (v *View) Subscribe(ctx context.Context, subjects ...document.Subject) (<-chan struct{}, error) {
	interest, err := v.History.Interest(ctx, subjects)
	if err != nil {
		return nil, err
	}
	return v.backend.live.Subscribe(ctx, v.viewer, interest), nil
}
