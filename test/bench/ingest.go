package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"podline/test/bench/standin"
)

// ingest records the stand-in from nothing, and then as much as Podline will take.
func (b *bench) ingest(ctx context.Context, t *table) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	api := standin.New(standin.Scaled(b.pods), time.Now()).Serve(ctx)
	p, err := b.serve(b.fresh("ingest.db"), api)
	if err != nil {
		return err
	}
	defer func() { p.stop() }()

	t.add(fmt.Sprintf("%d pods", b.pods), "Result", "Podline's CPU", "Its peak memory")
	row := func(name, result string, since usage) usage {
		now := p.usage()
		t.add(name, result, seconds(now.cpu-since.cpu), mebibytes(now.peak))
		return now
	}
	if err := p.awaitPage(ctx, "/readyz"); err != nil {
		return err
	}
	used := row("The first list is stored", "after "+seconds(time.Since(p.began)), usage{})
	if err := p.awaitSummaries(ctx); err != nil {
		return err
	}
	row("It is summarised", "after "+seconds(time.Since(p.began)), used)

	// In a storm every node is in trouble, and serving their counters would take the stand-in both cores.
	p.stop()
	restarted, err := b.serve(p.database, api, "--probe-counters=off")
	if err != nil {
		return err
	}
	p = restarted
	if err := p.awaitPage(ctx, "/readyz"); err != nil {
		return err
	}
	used = row("Restarted, without probe counters", "resumed after "+seconds(time.Since(p.began)), usage{})

	const notified = "podline_watch_notifications_total"
	before, began, ownBefore := p.metrics(ctx)[notified], time.Now(), usageOf(os.Getpid())
	storm, calm := context.WithTimeout(ctx, b.storm)
	defer calm()
	api.Storm(storm)
	taken := p.metrics(ctx)[notified] - before
	each := func(cpu time.Duration) float64 { return cpu.Seconds() * 1e6 / taken }
	used = row("A storm of "+seconds(b.storm), fmt.Sprintf("%.0f notifications/s; each took Podline %.0f µs of CPU, and the stand-in %.0f",
		taken/time.Since(began).Seconds(), each(p.usage().cpu-used.cpu), each(usageOf(os.Getpid()).cpu-ownBefore.cpu)), used)

	began = time.Now()
	if err := p.awaitSummaries(ctx); err != nil {
		return err
	}
	row("It is summarised", seconds(time.Since(began))+" later", used)
	return nil
}
