package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"podline/test/bench/standin"
)

// list records the stand-in into an empty database.
func (b *bench) list(ctx context.Context, t *table) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p, err := b.serve(b.fresh("list.db"), standin.New(standin.Scaled(b.pods), time.Now()).Serve(ctx))
	if err != nil {
		return err
	}
	defer p.stop()
	t.add(fmt.Sprintf("%d pods", b.pods), "After", "Podline's CPU so far", "Its peak memory")
	row := func(name string) {
		t.add(name, seconds(time.Since(p.began)), seconds(p.usage().cpu), mebibytes(p.usage().peak))
	}
	if err := p.awaitPage(ctx, "/readyz"); err != nil {
		return err
	}
	row("Stored")
	if err := p.awaitSummaries(ctx); err != nil {
		return err
	}
	row("Summarised")
	return nil
}

// storm sends the cluster's next days as fast as Podline will take them.
func (b *bench) storm(ctx context.Context, t *table) error {
	return b.weather(ctx, t, (*standin.Server).BrewDays)
}

// scatter does the same with what SQLite likes least: a write to another pod each time.
func (b *bench) scatter(ctx context.Context, t *table) error {
	return b.weather(ctx, t, (*standin.Server).BrewCrashes)
}

func (b *bench) weather(ctx context.Context, t *table, brew func(*standin.Server, int) *standin.Storm) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	world, database, err := b.past(ctx, "limit", standin.Scaled(b.pods), b.days)
	if err != nil {
		return err
	}
	api := world.Serve(ctx)
	// The kubelets' counters cannot be sped up.
	p, err := b.serve(database, api, keepAll, "--probe-counters=off")
	if err != nil {
		return err
	}
	defer p.stop()
	if err := p.awaitPage(ctx, "/readyz"); err != nil {
		return err
	}

	usual := debug.SetGCPercent(50) // the storm is gigabytes
	storm := brew(api, b.stormSize)
	debug.SetGCPercent(usual)
	runtime.GC()

	const notified = "podline_watch_notifications_total"
	before, began, podlineBefore, ownBefore := p.metrics(ctx)[notified], time.Now(), p.usage(), usageOf(os.Getpid())
	if err := storm.Break(ctx); err != nil {
		return err
	}
	var after map[string]float64
	err = p.await(ctx, 100*time.Millisecond, func() bool {
		after = p.metrics(ctx)
		return after[notified]-before >= float64(b.stormSize) && after["podline_queue_depth"] == 0
	})
	taken, took := after[notified]-before, time.Since(began)
	each := func(cpu time.Duration) string { return fmt.Sprintf("%.0f µs", cpu.Seconds()*1e6/taken) }
	t.add("Notifications", "Stored in", "A second", "Podline's CPU for each", "The stand-in's", "Peak memory", "Summaries left to make")
	t.add(int(taken), seconds(took), int(taken/took.Seconds()), each(p.usage().cpu-podlineBefore.cpu), each(usageOf(os.Getpid()).cpu-ownBefore.cpu),
		mebibytes(p.usage().peak), int(after["podline_summaries_pending"]))
	return err
}
