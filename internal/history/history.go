// Package history loads, derives and summarises what the store holds, for the
// server and the commands alike.
//
// Every read and write that is made for someone goes through a View, which is
// the one place where access is enforced. What a viewer may not see is not found.
package history

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"podline/internal/store"
)

// Options adjusts a History.
type Options struct {
	// Mutes keeps findings off the overview and the lists. A subject's own page still shows them.
	Mutes []Mute

	Logger *slog.Logger
}

// A History reads one store. Its methods may be called concurrently.
type History struct {
	store   *store.Store
	mutes   []store.Mute
	logger  *slog.Logger
	started time.Time

	summarising sync.Mutex
	restarts    *prometheus.CounterVec
	live        *hub
	derivations derivations
	bursts      bursts
}

// New returns the History in a store, which the caller still has to close.
func New(s *store.Store, options Options) *History {
	h := &History{store: s, logger: cmp.Or(options.Logger, slog.Default()), started: s.Now(), restarts: newRestartCounter(), live: newHub()}
	for _, mute := range options.Mutes {
		h.mutes = append(h.mutes, store.Mute(mute))
	}
	h.derivations.byPod = map[store.ID]*derivation{}
	s.Listen(func(changes []store.Change) {
		h.derivations.forget(changes)
		h.live.publish(changes)
	})
	return h
}

// Run keeps the summaries up to date, and the database within its retention and
// size, until ctx ends. It outlasts failures, such as a full disk, and returns nil.
func (h *History) Run(ctx context.Context) error {
	var jobs sync.WaitGroup
	jobs.Go(func() { h.store.Maintain(ctx) })
	jobs.Go(func() { h.keepSummarising(ctx) })
	jobs.Wait()
	return nil
}

// Import stores all of a source or none of it, and brings the summaries up to date.
func (h *History) Import(ctx context.Context, source store.Source) error {
	if err := h.store.Import(ctx, source); err != nil {
		return err
	}
	return h.Summarise(ctx)
}

// Metrics returns the database's figures and the restarts by cause.
func (h *History) Metrics() prometheus.Collector {
	figures := h.store.Metrics()
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		figures.Collect(metrics)
		h.restarts.Collect(metrics)
	})
}
