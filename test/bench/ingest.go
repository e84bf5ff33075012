package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"podline/test/bench/standin"
)

// list records the stand-in into an empty database.
func (b *bench) list(ctx context.Context, t *table) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p, err := b.serve(b.fresh("list.db"), standin.New(b.cluster(b.pods), time.Now()).Serve(ctx))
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
	world, database, err := b.past(ctx, "limit", b.cluster(b.pods), b.days)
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

	before, began, podlineBefore, ownBefore := p.metrics(ctx)[notified], time.Now(), p.usage(), usageOf(os.Getpid())
	delays := make(chan time.Duration, standin.Witnesses)
	var watching sync.WaitGroup
	err = storm.Break(ctx, func(pod standin.Name) { watching.Go(func() { delays <- p.timeToOverview(ctx, pod) }) })
	if err != nil {
		return err
	}
	after, err := p.awaitStored(ctx, before+float64(b.stormSize))
	taken, took := after[notified]-before, time.Since(began)
	podlineAfter, ownAfter := p.usage(), usageOf(os.Getpid())
	watching.Wait()
	close(delays)
	t.add("Notifications", "Stored in", "A second", "Podline's CPU for each", "The stand-in's", "Peak memory", "Summaries left to make",
		"A new failure is listed")
	t.add(int(taken), seconds(took), int(taken/took.Seconds()),
		microsEach(podlineAfter.cpu-podlineBefore.cpu, taken), microsEach(ownAfter.cpu-ownBefore.cpu, taken),
		mebibytes(podlineAfter.peak), int(after["podline_summaries_pending"]), describeDelays(delays))
	return err
}

const notified = "podline_watch_notifications_total"

// awaitStored waits until so many notifications have been committed since the start, and returns the metrics then.
func (p *podline) awaitStored(ctx context.Context, notifications float64) (metrics map[string]float64, err error) {
	err = p.await(ctx, 100*time.Millisecond, func() bool {
		metrics = p.metrics(ctx)
		return metrics[notified] >= notifications && metrics["podline_queue_depth"] == 0
	})
	return metrics, err
}

func microsEach(cpu time.Duration, count float64) string {
	return fmt.Sprintf("%.0f µs", cpu.Seconds()*1e6/count)
}

// patience is how long a new failure is looked for. Asking costs CPU that the storm should have.
const patience = 6 * time.Second

// timeToOverview returns how long it takes until the findings that the overview reads have one about the pod.
func (p *podline) timeToOverview(ctx context.Context, pod standin.Name) time.Duration {
	began, address := time.Now(), p.url+"/api/v1/findings?severity=warning&namespace="+pod.Namespace+"&q="+pod.Name
	_ = p.await(ctx, 500*time.Millisecond, func() bool { // if Podline has ended, the storm fails
		var answer strings.Builder
		isListed := get(ctx, address, &answer) == nil && strings.Contains(answer.String(), `"`+pod.Name+`"`)
		return isListed || time.Since(began) >= patience
	})
	return time.Since(began)
}

func describeDelays(delays <-chan time.Duration) string {
	var listed timings
	for delay := range delays {
		if delay < patience {
			listed = append(listed, delay)
		}
	}
	text := fmt.Sprintf("%d of %d within %s", len(listed), standin.Witnesses, patience)
	if len(listed) == 0 {
		return text
	}
	slices.Sort(listed)
	return fmt.Sprintf("%s: median %s, slowest %s", text, seconds(listed.percentile(50)), seconds(listed.percentile(100)))
}
