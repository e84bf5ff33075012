package history

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"podline/internal/analysis/document"
	"podline/internal/store/stored"
	"podline/internal/summary/gather"
)

// A pod with a long history takes long to derive, and is the one that people
// zoom and pan. Its document is reused until the pod changes, and its past after that.
const (
	worthReusing = 2000 // observations
	mostReused   = 4

	// reusedFor bounds how far a document can trail the clock, the pod's
	// surroundings and another process's import.
	reusedFor = 30 * time.Second

	// A past of 14 days takes some 25 MiB.
	mostPasts   = 2
	pastKeptFor = 10 * time.Minute
)

// lives holds the documents of some pods' whole lives. Nobody may change them.
type lives struct {
	mu    sync.Mutex
	kept  *cache.LRUExpireCache
	pasts *cache.LRUExpireCache
}

type lifeKey struct {
	pod  stored.ID
	logs bool
}

type deriver = func() (*document.Document, error)

func newLives(clock cache.Clock) *lives {
	return &lives{kept: cache.NewLRUExpireCacheWithClock(mostReused, clock), pasts: cache.NewLRUExpireCacheWithClock(mostPasts, clock)}
}

// keep adds a value, and has its memory freed once it has expired: the cache does that only when asked for it.
func keep(in *cache.LRUExpireCache, key, value any, lasting time.Duration) {
	in.Add(key, value, lasting)
	time.AfterFunc(lasting+time.Second, func() { in.Get(key) })
}

func (l *lives) past(pod stored.ID) *past {
	value, _ := l.pasts.Get(pod)
	kept, _ := value.(*past)
	return kept
}

// get returns a document that is kept, or else derives it. Viewers who arrive together share one derivation.
func (l *lives) get(key lifeKey, derive deriver) (*document.Document, error) {
	l.mu.Lock()
	shared, ok := l.kept.Get(key)
	if !ok {
		// It is listed before it is derived, so that a write meanwhile forgets it.
		shared = sync.OnceValues(derive)
		keep(l.kept, key, shared, reusedFor)
	}
	l.mu.Unlock()

	doc, err := shared.(deriver)()
	if err != nil {
		l.kept.Remove(key)
	}
	return doc, err
}

func (l *lives) forget(changes []stored.Change) {
	for _, key := range l.kept.Keys() {
		for _, change := range changes {
			if change.Missed || !change.Summary && change.ID == key.(lifeKey).pod {
				l.kept.Remove(key)
			}
		}
	}
}

// deriveOnePod is derive for a plan that has one pod and nothing else.
func (p *plan) deriveOnePod(ctx context.Context, _ *gather.Gatherer) (*draft, error) {
	pod := p.namedPods[0]
	size, err := p.sizeOf(ctx, pod.ID)
	if err != nil {
		return nil, err
	}
	var life *document.Document
	if size < worthReusing {
		life, err = p.deriveLife(ctx, p.store)
	} else {
		key := lifeKey{pod: pod.ID, logs: p.showsLogs(ctx, pod.Cluster, pod.Namespace)}
		life, err = p.history.lives.get(key, func() (*document.Document, error) {
			source := recalling{Store: p.store, lives: p.history.lives, pod: pod, size: size, now: p.now}
			return p.deriveLife(context.WithoutCancel(ctx), source)
		})
	}
	if err != nil {
		return nil, err
	}
	doc := &document.Document{Format: life.Format, Request: p.request, Timeline: *life.Clip(p.request.Span())}
	doc.Now = p.now
	doc.Add(life.Findings...)
	d := &draft{Document: doc, judged: identitiesOf(p.namedPods)}
	d.Pods = slices.Clone(d.Pods)
	d.dropUnjudged()
	return d, nil
}

// sizeOf returns about how many observations a pod has. A long history is counted only once.
func (p *plan) sizeOf(ctx context.Context, pod stored.ID) (int, error) {
	if kept := p.history.lives.past(pod); kept != nil && len(kept.observations) >= worthReusing {
		return len(kept.observations), nil
	}
	sizes, err := p.store.Sizes(ctx, []stored.ID{pod}, MaxObservations)
	return sizes[pod], err
}

func (p *plan) deriveLife(ctx context.Context, source gather.Source) (*document.Document, error) {
	pod, g := p.namedPods[0], gather.New(ctx, source)
	g.Pods(p.namedPods)
	g.Successors(pod)
	g.Drawn(nil)
	world, judge := g.Judge(p.namedPods, p.now)
	if g.Err() != nil {
		return nil, g.Err()
	}
	life := document.Request{Subjects: []document.Subject{subjectOf(&pod)}}.DeriveWith(world, judge)
	p.dropLogs(ctx, life)
	return life, nil
}
