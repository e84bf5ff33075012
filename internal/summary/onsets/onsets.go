// Package onsets finds in the summaries the times at which many workloads began to fail together.
// Those findings are derived as they are read, so that none tells of a namespace that its viewer may not see.
package onsets

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
)

const (
	// Window is how long after an onset its findings may begin, or before.
	Window = 2 * time.Minute

	// Reach is how far around a range the onsets are read. It is more than
	// the time against whose background diagnose judges a burst.
	Reach = time.Hour

	mostOnsets = 5000 // that are read of one burst

	// In a large outage every page has to tell of thousands of onsets, so answers are kept for a while.
	mostKept = 64
	keptFor  = 30 * time.Second
)

// A Source holds onsets.
type Source interface {
	Now() time.Time
	OnsetsVersion() int64
	OnsetOutlines(ctx context.Context, scopes []stored.ID, during stored.Period) ([]stored.Onset, error)
	Onsets(ctx context.Context, scopes []stored.ID, during stored.Period, limit int) ([]stored.Onset, error)
}

// Shared is the finding about one burst of onsets, with what took part in it.
type Shared struct {
	diagnose.Finding
	Pods, Workloads []stored.ID
}

// A Finder finds the shared onsets of one store. Its methods may be called concurrently.
type Finder struct {
	source Source

	mu   sync.Mutex
	kept *cache.LRUExpireCache
}

// NewFinder returns the Finder of a store.
func NewFinder(source Source) *Finder {
	return &Finder{source: source, kept: cache.NewLRUExpireCacheWithClock(mostKept, source)}
}

// During returns the shared onsets that some scopes show in a span, from the oldest. Nil scopes are all scopes.
func (f *Finder) During(ctx context.Context, scopes []stored.ID, span timeline.Span) ([]Shared, error) {
	// Whole hours let the pages of one outage, and a live page, share the answer.
	wide := span.Widened(Reach, Reach+time.Hour)
	period := stored.Period{From: wide.From.Truncate(time.Hour), To: wide.To.Truncate(time.Hour)}
	key := fmt.Sprint(f.source.OnsetsVersion(), scopes == nil, scopes, period.From.Unix(), period.To.Unix())

	f.mu.Lock()
	find, ok := f.kept.Get(key)
	if !ok {
		find = sync.OnceValues(func() ([]Shared, error) { return f.find(context.WithoutCancel(ctx), scopes, period) })
		f.kept.Add(key, find, keptFor)
	}
	f.mu.Unlock()

	all, err := find.(func() ([]Shared, error))()
	if err != nil {
		f.kept.Remove(key)
	}
	return slices.DeleteFunc(slices.Clone(all), func(s Shared) bool { return !s.Episodes.Overlaps(span) }), err
}

// find applies the rule. Whether onsets are shared depends only on their times and workloads,
// which are quick to read. So it runs on those first, and again on the whole onsets of each burst.
func (f *Finder) find(ctx context.Context, scopes []stored.ID, period stored.Period) ([]Shared, error) {
	outlines, err := f.source.OnsetOutlines(ctx, scopes, period)
	if err != nil {
		return nil, err
	}
	sketches := make([]diagnose.Onset, len(outlines))
	for i, outline := range outlines {
		sketches[i].At = outline.At
		sketches[i].Pod.Cluster = outline.Cluster
		sketches[i].Workload.Name = strconv.FormatInt(int64(outline.Workload), 10)
	}
	// A burst may prove to begin later, once those that have another cause are left out, and so to end later too.
	byCluster := map[string][]timeline.Span{}
	for _, sketch := range diagnose.SharedOnsets(sketches) {
		byCluster[sketch.Subject.Cluster] = append(byCluster[sketch.Subject.Cluster], sketch.Extent().Widened(0, time.Minute))
	}
	var shared []Shared
	for cluster, spans := range byCluster {
		for _, span := range timeline.Unite(spans, 0) {
			rows, err := f.source.Onsets(ctx, scopes, stored.Period{From: span.From, To: span.To}, mostOnsets)
			if err != nil {
				return nil, err
			}
			found, err := tell(slices.DeleteFunc(rows, func(o stored.Onset) bool { return o.Cluster != cluster }))
			if err != nil {
				return nil, err
			}
			shared = append(shared, found...)
		}
	}
	slices.SortFunc(shared, func(a, b Shared) int {
		return cmp.Or(a.Extent().From.Compare(b.Extent().From), cmp.Compare(a.ID, b.ID))
	})
	return shared, nil
}

func tell(rows []stored.Onset) ([]Shared, error) {
	onsets := make([]diagnose.Onset, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row.Whole, &onsets[i]); err != nil {
			return nil, fmt.Errorf("a stored onset: %w", err)
		}
	}
	var shared []Shared
	for _, finding := range diagnose.SharedOnsets(onsets) {
		isMember := make(map[diagnose.Subject]bool, len(finding.Related))
		for _, workload := range finding.Related {
			isMember[workload] = true
		}
		burst := Shared{Finding: finding}
		for i, row := range rows {
			if isMember[onsets[i].Workload] && finding.Extent().Contains(row.At) {
				burst.Pods = append(burst.Pods, row.Pod)
				burst.Workloads = append(burst.Workloads, row.Workload)
			}
		}
		slices.Sort(burst.Workloads)
		burst.Workloads = slices.Compact(burst.Workloads)
		shared = append(shared, burst)
	}
	return shared, nil
}

// Findings returns the findings about the bursts. Those that have one subject become one.
func Findings(bursts []Shared) []diagnose.Finding {
	findings := make([]diagnose.Finding, len(bursts))
	for i, burst := range bursts {
		findings[i] = burst.Finding
	}
	return diagnose.Merge(findings)
}
