package backend

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"podline/internal/access"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/store"
	"podline/internal/store/retention"
	"podline/internal/store/stored"
	"podline/internal/store/storetest"
	"podline/internal/summary/onsets"
)

// crashLoop starts a pod whose history is long enough to be reused. It takes a minute for each run.
func (c *cluster) crashLoop(runs int) *pod {
	p := c.start("shop", "cart", 0)
	for range runs {
		c.set(c.now().Add(time.Minute))
		crash := p.outOfMemory()
		c.version++
		crash.Cluster, crash.Seen, crash.Version = "lab", observation.At(c.now()), c.version
		must(c.t, c.store.Append(c.t.Context(), observation.Batch{Observations: []observation.Observation{crash}}))
	}
	c.tell()
	return p
}

const longLoop = 2200

// A readCounter counts how often a pod's whole history is read.
type readCounter struct {
	*store.Store
	reads atomic.Int64
}

func (r *readCounter) Observations(ctx context.Context, subjects []stored.Subject, visit stored.Visitor) error {
	if len(subjects) == 1 && subjects[0].IsPod() {
		r.reads.Add(1)
	}
	return r.Store.Observations(ctx, subjects, visit)
}

func TestViewersAndChangesShareOneReadOfALongHistory(t *testing.T) {
	c := open(t).cluster(t)
	p := c.crashLoop(longLoop)
	counter := &readCounter{Store: c.store}
	shared := history.New(counter, onsets.NewFinder(c.store))
	c.store.Listen(shared.Forget)
	for restarts := longLoop; restarts < longLoop+3; restarts++ {
		var viewers sync.WaitGroup
		derived := make([]*observation.PodSpec, 8) // each derivation makes its own
		for i := range derived {
			viewers.Go(func() {
				page, err := shared.As(access.Unrestricted("")).Load(t.Context(), asking(p.subject()))
				if err != nil || page.Pods[0].Restarts() != restarts {
					t.Errorf("not %d restarts: %v", restarts, err)
					return
				}
				derived[i] = page.Pods[0].Spec()
			})
		}
		viewers.Wait()
		if distinct := len(slices.Compact(derived)); distinct != 1 {
			t.Errorf("viewers who came together got %d derivations", distinct)
		}
		c.wait(time.Minute)
		p.runOutOfMemory()
	}
	if reads := counter.reads.Load(); reads != 1 {
		t.Errorf("the history was read %d times", reads)
	}
}

func TestAReusedPastGivesWhatAFreshDerivationDoes(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		c := openAt(t, storetest.Address(outer), store.Options{}).cluster(t)
		p := c.crashLoop(longLoop)
		// This History hears of no change, as if another process made them all.
		deaf := history.New(c.store, onsets.NewFinder(c.store)).As(access.Unrestricted(""))
		earlier := func() time.Time {
			return c.now().Add(-time.Duration(rapid.IntRange(0, 90).Draw(t, "minutes ago")) * time.Minute)
		}
		failures := int64(0)
		changes := []func(){
			func() { p.runOutOfMemory() },
			func() { p.crash("panic: no such host") },
			func() { p.warn("Killing", "Container app failed liveness probe, will be restarted") },
			func() { // a stretch grows, perhaps after a long rest
				failures++
				c.tell(observation.Observation{Subject: p.ref, ProbeCount: &observation.ProbeCount{
					Container: "app", Probe: observation.Liveness, From: epoch, To: earlier(), Failures: failures, TotalFailures: failures,
				}})
			},
			func() { // an import adds to the past
				now := c.now()
				c.set(earlier())
				p.warn("Unhealthy", "Liveness probe failed: timeout")
				c.set(now)
			},
			func() {
				kept := c.now().Sub(epoch) - time.Duration(rapid.IntRange(1, 100).Draw(t, "minutes pruned"))*time.Minute
				must(t, retention.NewPruner(c.store, kept).Prune(t.Context()))
			},
		}
		for range 5 {
			reused, err := deaf.Load(t.Context(), asking(p.subject()))
			must(t, err)
			q := asking(p.subject())
			q.Observations = true
			afresh := c.load(t, q).Document
			afresh.Observations = nil
			same(t, "the document", reused.Document, afresh)

			c.wait(time.Minute) // which is longer than a document is reused
			changes[rapid.IntRange(0, len(changes)-1).Draw(t, "change")]()
		}
	})
}
