// Package recorder runs a cluster's collector whenever this replica is the one that records it.
package recorder

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"podline/internal/base/loop"
	"podline/internal/collector"
	"podline/internal/observation"
	"podline/internal/query/status"
	"podline/internal/store/stored"
)

// A Store is where a cluster is recorded, by one replica at a time.
type Store interface {
	collector.Sink
	collector.Memory
	Clock(ctx context.Context) (stored.Clock, error)
	IsShared() bool
	Holders() stored.Holders
	WhileHolding(ctx context.Context, lock stored.Lock, work func(context.Context) error) error
}

// A Recorder records one cluster, or stands by to.
type Recorder struct {
	store        Store
	cluster      string
	newCollector func() (*collector.Collector, error)

	asker      *collector.Collector // never runs, and only asks the cluster who it is
	active     atomic.Pointer[collector.Collector]
	hadAnother atomic.Bool // another replica has recorded it
}

// New returns a Recorder. Each time that it starts to record it makes a new collector, which goes on from what is stored.
func New(store Store, cluster string, newCollector func() (*collector.Collector, error)) (*Recorder, error) {
	asker, err := newCollector()
	r := &Recorder{store: store, cluster: cluster, newCollector: newCollector, asker: asker}
	if holder, ok := r.other(); ok {
		r.hadAnother.Store(true)
		if holder.IsAlive() {
			slog.Info("standing by", "cluster", cluster, "recorder", holder.Replica)
		}
	}
	return r, err
}

// other returns the replica that records the cluster or last did, unless that is this one.
func (r *Recorder) other() (stored.Holder, bool) {
	return r.store.Holders().Another(stored.RecordingLock(r.cluster))
}

// Run returns when ctx ends, or with an error that waiting cannot mend.
func (r *Recorder) Run(ctx context.Context) error {
	if err := r.contend(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

func (r *Recorder) contend(ctx context.Context) error {
	uid, err := r.identify(ctx)
	if err != nil {
		return err
	}
	record := func(ctx context.Context) error { return r.record(ctx, uid) }
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return r.awaitClaim(running, uid) })
	group.Go(func() error { return r.store.WhileHolding(running, stored.RecordingLock(r.cluster), record) })
	return group.Wait()
}

func (r *Recorder) record(ctx context.Context, uid string) error {
	slog.Info("recording", "cluster", r.cluster)
	for {
		err := r.claim(ctx, uid)
		if err == nil {
			err = r.collect(ctx)
		}
		if !errors.Is(err, stored.ErrAway) || !loop.Pause(ctx, time.Second) {
			return err
		}
	}
}

func (r *Recorder) collect(ctx context.Context) error {
	c, err := r.newCollector()
	if err != nil {
		return err
	}
	r.active.Store(c)
	defer r.active.Store(nil)
	if err := r.noteStop(ctx); err != nil {
		return err
	}
	return c.Resume(ctx, r.store)
}

// noteStop keeps, for the Status page, how long the cluster went unrecorded.
func (r *Recorder) noteStop(ctx context.Context) error {
	clock, err := r.store.Clock(ctx)
	if err != nil {
		return err
	}
	stop, wasStopped := status.StopBefore(clock, r.cluster)
	if !wasStopped {
		return nil
	}
	return r.store.Append(ctx, observation.Batch{Observations: []observation.Observation{stop}})
}
