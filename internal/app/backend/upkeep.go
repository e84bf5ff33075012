package backend

import (
	"context"
	"sync"
	"time"

	"podline/internal/base/loop"
	"podline/internal/store/stored"
)

// Run keeps the summaries up to date, and the database within its retention and
// size, until ctx ends. It outlasts failures, such as a full disk, and returns nil.
func (b *Backend) Run(ctx context.Context) error {
	var jobs sync.WaitGroup
	jobs.Go(func() { b.summariser.Run(ctx) })
	jobs.Go(func() { b.repeat(ctx, "checkpoint", time.Second, b.store.Checkpoint) })
	jobs.Go(func() { _ = b.store.WhileHolding(ctx, stored.SummarisingLock, keep) })
	if b.pruner != nil {
		jobs.Go(func() { _ = b.store.WhileHolding(ctx, stored.PruningLock, b.prune) })
	}
	jobs.Wait()
	return nil
}

// keep only holds a lock. The store then gives the summariser the work that goes with it.
func keep(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func (b *Backend) prune(ctx context.Context) error {
	var jobs sync.WaitGroup
	jobs.Go(func() { b.repeat(ctx, "prune", 5*time.Second, b.pruner.Prune) })
	jobs.Go(func() { b.repeat(ctx, "tidy", min(time.Hour, max(b.options.Retention/4, time.Second)), b.pruner.Tidy) })
	jobs.Wait()
	return nil
}

// repeat runs a job after each wait. The first wait leaves a recorder the time to resume before anything is pruned.
func (b *Backend) repeat(ctx context.Context, name string, wait time.Duration, job func(context.Context) error) {
	loop.Pause(ctx, wait)
	loop.Repeat(ctx, b.options.Logger, name+" the database", func() (time.Duration, error) { return wait, job(ctx) })
}
