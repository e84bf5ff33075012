package standin

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/app/backend"
	"podline/internal/observation"
	"podline/internal/observation/kube"
	"podline/internal/store"
)

// Cluster is the name under which the World is recorded.
const Cluster = "bench"

// A recorder takes a World's notifications through the collector's own
// conversion into a store, as fast as they can be written.
type recorder struct {
	ctx     context.Context
	world   *World
	tracker *kube.Tracker
	store   *store.Store
	clock   atomic.Int64
	err     error
}

func (r *recorder) append(observations ...observation.Observation) {
	r.clock.Store(r.world.now.UnixMilli())
	if r.err == nil && len(observations) > 0 {
		r.err = r.store.Append(r.ctx, observation.Batch{Observations: observations})
	}
}

func (r *recorder) notified(_ observation.Resource, change watch.EventType, object runtime.Object) {
	if change == watch.Deleted {
		r.append(r.tracker.Deleted(object, observation.At(r.world.now))...)
	} else {
		r.append(r.tracker.Changed(object, observation.At(r.world.now))...)
	}
}

func (r *recorder) counted(pod observation.Ref, count observation.ProbeCount) {
	r.append(observation.Observation{Cluster: Cluster, Subject: pod, Seen: observation.At(count.To), ProbeCount: &count})
}

func (r *recorder) measured(pod observation.Ref, series *observation.Series, usage *observation.Usage) {
	seen := observation.At(usage.To)
	r.append(observation.Observation{Cluster: Cluster, Subject: pod, Seen: seen, Series: series},
		observation.Observation{Cluster: Cluster, Subject: pod, Seen: seen, Usage: usage})
}

// Record writes the database that Podline would have if it had watched a new
// World from its start until a time. Days cannot be waited for, so this runs on
// the World's clock and leaves out the network.
func (w *World) Record(ctx context.Context, path string, until time.Time) (err error) {
	r := &recorder{ctx: ctx, world: w, tracker: kube.NewTracker(Cluster)}
	r.clock.Store(w.now.UnixMilli())
	if r.store, err = store.Open(ctx, path, store.Options{MaxSize: 1 << 40, Now: func() time.Time { return time.UnixMilli(r.clock.Load()) }}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.store.Close()) }()
	key, err := r.store.FingerprintKey(ctx)
	if err != nil {
		return err
	}
	r.tracker.UseKey(key)

	for _, resource := range w.resources() {
		for _, build := range w.objects(resource.name, "") {
			r.append(r.tracker.Changed(build(), observation.Moment{Latest: w.start})...)
		}
	}
	w.listener = r
	for day := 1; w.now.Before(until) && r.err == nil; day++ {
		next := w.now.Add(24 * time.Hour)
		if next.After(until) {
			next = until
		}
		w.Advance(next)
		slog.Debug("recorded", "day", day)
	}
	r.closeStretches()
	w.listener = nil
	if err := errors.Join(r.err, r.store.Flush(ctx)); err != nil {
		return err
	}
	return backend.New(r.store, backend.Options{}).Summarise(ctx)
}

// closeStretches tells of what has been growing all along: coverage, vitals, and probes that pass.
func (r *recorder) closeStretches() {
	w := r.world
	now, start := observation.Instant(w.now), observation.Instant(w.start)
	for _, d := range w.workloads {
		for _, p := range d.pods {
			unsettled := *p // so that the World goes on as if nobody had looked
			w.settle(&unsettled)
			w.measureAll(p)
		}
	}
	for _, n := range w.allNodes() {
		r.scraped(n)
	}
	for _, resource := range w.resources() {
		r.cover(observation.Ref{Kind: observation.ClusterKind}, observation.Coverage{Resource: resource.name, From: start})
		// With no version to resume from, Podline will list again.
		cursor := &observation.Cursor{Cluster: Cluster, Resource: resource.name, CoveredFrom: start, Contact: now}
		r.err = errors.Join(r.err, r.store.Append(r.ctx, observation.Batch{Cursor: cursor}))
	}
}

func (r *recorder) scraped(n *node) {
	from := observation.Instant(slices.MaxFunc([]time.Time{n.born, r.world.start}, time.Time.Compare))
	r.cover(observation.Ref{Kind: observation.NodeKind, Name: n.name}, observation.Coverage{Resource: observation.ProbesResource, From: from, Source: "proxy"})
}

// cover tells of coverage that lasts until now.
func (r *recorder) cover(subject observation.Ref, coverage observation.Coverage) {
	coverage.To = observation.Instant(r.world.now)
	r.append(observation.Observation{Cluster: Cluster, Subject: subject, Seen: observation.At(coverage.To), Coverage: &coverage})
}
