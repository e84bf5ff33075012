package recorder

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"podline/internal/collector"
)

// A Group is the recorders of one replica's clusters. It is a prometheus.Collector.
type Group []*Recorder

// Run runs them all, until ctx ends or one fails.
func (g Group) Run(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	for _, r := range g {
		group.Go(func() error { return r.Run(running) })
	}
	return group.Wait()
}

// Ready reports whether the first lists are stored. What another replica has recorded is not waited for.
func (g Group) Ready() bool {
	var first collector.Group
	for _, r := range g {
		if _, ok := r.other(); ok {
			r.hadAnother.Store(true)
		}
		if r.hadAnother.Load() {
			continue
		}
		c := r.active.Load()
		if c == nil {
			return false
		}
		first = append(first, c)
	}
	return first.Ready()
}

// Describe implements prometheus.Collector.
func (g Group) Describe(descs chan<- *prometheus.Desc) { collector.Group{}.Describe(descs) }

// Collect tells only of the clusters that this replica records, so that one on standby raises no alert.
func (g Group) Collect(metrics chan<- prometheus.Metric) {
	for _, r := range g {
		if c := r.active.Load(); c != nil {
			collector.Group{c}.Collect(metrics)
		}
	}
}
