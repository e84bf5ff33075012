// Package truth records a simulated cluster through cuts and stops, on a fake
// clock, and compares what Podline draws with what happened.
package truth

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"podline/internal/access"
	"podline/internal/analysis/document"
	"podline/internal/app/backend"
	"podline/internal/collector"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/store"
	"podline/internal/store/stored"
	"podline/test/harness"
)

var seeds = flag.Int("seeds", 20, "how many histories to try")

var quiet = slog.New(slog.DiscardHandler)

// A trial is one Podline that records one cluster.
type trial struct {
	*testing.T
	*cluster
	store   *store.Store
	backend *backend.Backend
	stop    func()
}

// eachSeed tries the first seeds, and any rare ones that are named.
func eachSeed(t *testing.T, try func(*trial), rare ...uint64) {
	all := rare
	for seed := range uint64(*seeds) {
		all = append(all, seed)
	}
	for _, seed := range all {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				// The fake clock starts in 2000, which Podline keeps for undated pastes.
				time.Sleep(time.Until(time.Date(2026, time.March, 1, 12, 0, 0, 300e6, time.UTC)))
				database, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "podline.db"), store.Options{Logger: quiet})
				harness.Must(t, err)
				defer database.Close()

				r := &trial{T: t, cluster: newCluster(rand.New(rand.NewPCG(seed, 1))), store: database}
				r.backend = backend.New(database, backend.Options{Logger: quiet})
				r.play(time.Duration(r.random.IntN(180)+1)*time.Second, true)
				r.startRecording()
				defer func() { r.stop() }()
				try(r)
			})
		})
	}
}

func (r *trial) startRecording() {
	recorder, err := collector.New(collector.Config{
		Cluster: "test", Probes: collector.ProbeConfig{Source: collector.Off}, Sink: r.store, Logger: quiet,
		Connect: func() (*rest.Config, error) { return &rest.Config{Host: "http://127.0.0.1", Transport: r.api}, nil },
	})
	harness.Must(r, err)
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan error)
	go func() { done <- recorder.Resume(ctx, r.store) }()
	r.stop = func() {
		cancel()
		harness.Must(r, <-done)
		harness.Must(r, r.store.Flush(r.Context()))
	}
}

// suffer plays outages of Podline, each a cut or a stop. After each, any of the watches may have to list again.
func (r *trial) suffer(outages int) {
	someTime := func() time.Duration { return time.Duration(5+r.random.IntN(180)) * time.Second }
	for range outages {
		r.play(someTime(), true)
		what, resume := "cut", func() { r.api.setCut(false) }
		if r.random.IntN(2) == 0 {
			r.api.setCut(true)
		} else {
			r.stop()
			what, resume = "stopped", r.startRecording
		}
		began := time.Now()
		r.play(someTime(), true)

		var forgotten []observation.Resource
		for _, name := range []observation.Resource{
			observation.PodsResource, observation.SlicesResource, observation.EventsResource,
			observation.DeploymentsResource, observation.ReplicaSetsResource, observation.ConfigMapsResource,
		} {
			if r.random.IntN(3) == 0 {
				r.api.forget(name)
				forgotten = append(forgotten, name)
			}
		}
		r.Logf("%s from %s to %s; the API forgot %v", what, clock(began), clock(time.Now()), forgotten)
		resume()
	}
	r.play(time.Minute, false)
}

func clock(t time.Time) string { return t.UTC().Format(time.TimeOnly) }

func (r *trial) drawn() *document.Document {
	harness.Must(r, r.store.Flush(r.Context()))
	harness.Must(r, r.backend.Summarise(r.Context()))
	request := document.Request{Subjects: []document.Subject{{Cluster: "test", Namespace: namespace}}}
	page, err := r.backend.As(access.Unrestricted("")).History.Load(r.Context(), history.Query{Request: request})
	harness.Must(r, err)
	return page.Document
}

func TestWhatIsDrawnAsObservedIsTrue(t *testing.T) {
	eachSeed(t, func(r *trial) {
		r.suffer(4)
		drawn := r.drawn()
		for _, p := range drawn.Pods {
			r.checkPod(drawn, p)
		}
		r.checkService(drawn)
		r.checkScales(drawn)
		r.checkCounts(drawn)
		r.checkChanges(drawn)
	}, 114, 478) // a revision is left and rolled back to within one outage
}

func TestThePastDoesNotChange(t *testing.T) {
	eachSeed(t, func(r *trial) {
		r.suffer(2)
		before := factsIn(r.drawn())
		for _, later := range []struct {
			name string
			do   func()
		}{
			{"importing a dump", r.importDump},
			{"deleting the Deployment", r.deleteDeployment},
		} {
			later.do()
			r.play(time.Minute, false)
			after := factsIn(r.drawn())
			for _, fact := range before {
				if !slices.Contains(after, fact) {
					r.Fatalf("%s changed this: %s\nnow: %q", later.name, fact, after)
				}
			}
		}
	})
}

func (r *trial) importDump() {
	inputs := []importer.Input{importer.Stream("dump", bytes.NewReader(r.api.dump()))}
	observations, report, err := importer.ReadAll(r.Context(), inputs, importer.Options{Cluster: "test", TakenAt: time.Now()})
	harness.Must(r, err)
	harness.Must(r, r.backend.Import(r.Context(), stored.SourceOf(observations, report.Now)))
}

func TestPruningChangesNothingThatItKeeps(t *testing.T) {
	const retention = 5 * time.Minute
	pruned := 0
	eachSeed(t, func(r *trial) {
		r.suffer(3)
		before := factsIn(r.drawn())

		ctx, cancel := context.WithCancel(r.Context())
		var pruning sync.WaitGroup
		pruning.Go(func() { _ = backend.New(r.store, backend.Options{Retention: retention, Logger: quiet}).Run(ctx) })
		r.play(2*time.Minute, false)
		cancel()
		pruning.Wait()

		drawn := r.drawn()
		after := factsIn(drawn)
		for _, fact := range after {
			if !slices.Contains(before, fact) {
				r.Errorf("this is new: %s\nbefore: %q", fact, before)
			}
		}
		r.checkService(drawn)
		pruned += len(before) - len(after)
	})
	if pruned == 0 {
		t.Error("nothing was pruned")
	}
}
