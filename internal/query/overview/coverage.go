package overview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// A Gap is time in which some of what the filter selects is not known.
type Gap struct {
	timeline.Span
	Reason string
}

// coverage knows when the pods of a query's scopes were watched.
type coverage struct {
	clock     stored.Clock
	stretches map[watch][]timeline.Span
	cache     map[watch]timeline.Spans
	recorded  map[string]bool // the clusters of which anything was
}

// A watch is of one namespace's pods, or of all.
type watch struct{ cluster, namespace string }

func (v *View) readCoverage(ctx context.Context, q *query) (*coverage, error) {
	c := &coverage{clock: q.clock, stretches: map[watch][]timeline.Span{}, cache: map[watch]timeline.Spans{}, recorded: map[string]bool{}}
	holders, err := v.store.AllWatches(ctx, q.scopes.Clusters()...)
	if err != nil {
		return nil, err
	}
	return c, v.store.Observations(ctx, holders, func(_ stored.ID, o observation.Observation) {
		if o.Coverage != nil && o.Coverage.Resource == observation.PodsResource && o.Coverage.Problem == "" {
			w := watch{o.Cluster, o.Subject.Namespace}
			c.stretches[w] = append(c.stretches[w], timeline.Between(o.Coverage.From, o.Coverage.To))
		}
		c.recorded[o.Cluster] = c.recorded[o.Cluster] || o.Coverage != nil
	})
}

// watchOf returns the watch that stands for a namespace's. Most have only the whole cluster's.
func (c *coverage) watchOf(cluster, namespace string) watch {
	if own := (watch{cluster, namespace}); len(c.stretches[own]) > 0 {
		return own
	}
	return watch{cluster: cluster}
}

// known returns the times of which a watch has everything, or which a snapshot tells of.
func (c *coverage) known(w watch) timeline.Spans {
	if spans, ok := c.cache[w]; ok {
		return spans
	}
	cluster, now := c.clock.Clusters[w.cluster], c.clock.Now(w.cluster)
	spans := timeline.Unite(slices.Concat(c.stretches[w], c.stretches[watch{cluster: w.cluster}]), time.Second)
	if !c.recorded[w.cluster] && !cluster.ImportedTo.IsZero() {
		spans = timeline.Spans{timeline.Between(cluster.ImportedFrom, cluster.ImportedTo)}
	}
	last := len(spans) - 1
	if last >= 0 && now.Sub(spans[last].To) <= stored.ContactLag {
		spans[last].To = later(spans[last].To, now)
	}
	if !cluster.PrunedTo.IsZero() {
		spans = spans.Without(timeline.Spans{timeline.Between(time.Time{}, cluster.PrunedTo)})
	}
	c.cache[w] = spans
	return spans
}

// knowsEnd reports whether it is known how a namespace stood at the end of a span, or now if that is sooner.
func (c *coverage) knowsEnd(cluster, namespace string, span timeline.Span) bool {
	now := c.clock.Now(cluster)
	end := earlier(span.End(now), now)
	return !span.From.After(now) && c.known(c.watchOf(cluster, namespace)).Overlaps(timeline.Between(end, end))
}

// divide returns the scopes that were watched at the end of a span, and those that a snapshot shows then.
// Watched is nil if they all were.
func (c *coverage) divide(scopes []stored.Scope, span timeline.Span) (watched, snapshots []stored.ID) {
	watched = []stored.ID{}
	for _, scope := range scopes {
		switch {
		case !c.knowsEnd(scope.Cluster, scope.Namespace, span):
		case c.recorded[scope.Cluster]:
			watched = append(watched, scope.ID)
		default:
			snapshots = append(snapshots, scope.ID)
		}
	}
	if len(watched) == len(scopes) {
		return nil, nil
	}
	return watched, snapshots
}

// gaps returns the parts of a bounded span in which none of the scopes is known, in order.
func (c *coverage) gaps(scopes []stored.Scope, span timeline.Span) []Gap {
	var (
		known        []timeline.Span
		pruned, last time.Time
	)
	seen := map[watch]bool{}
	for _, scope := range scopes {
		w := c.watchOf(scope.Cluster, scope.Namespace)
		if !seen[w] {
			seen[w] = true
			known = append(known, c.known(w)...)
			pruned = later(pruned, c.clock.Clusters[w.cluster].PrunedTo)
			last = later(last, c.clock.Now(w.cluster))
		}
	}
	united := timeline.Unite(known, time.Second)
	var gaps []Gap
	for _, hole := range (timeline.Spans{timeline.Between(span.From, earlier(span.To, later(last, c.clock.Wall)))}).Without(united) {
		if hole.Length(last) >= time.Second {
			gaps = append(gaps, Gap{hole, cmp.Or(whyPruned(hole, pruned), whyUnwatched(hole, united, last))})
		}
	}
	return gaps
}

func whyPruned(hole timeline.Span, prunedTo time.Time) string {
	if hole.From.Before(prunedTo) {
		return stored.PrunedReason
	}
	return ""
}

func whyUnwatched(hole timeline.Span, known timeline.Spans, now time.Time) string {
	switch {
	case len(known) == 0:
		return "not recorded"
	case !hole.To.After(known[0].From):
		return "before the recording began"
	case !hole.From.Before(now):
		return "after the import ends"
	case !hole.From.Before(known[len(known)-1].To):
		return "not being recorded"
	}
	return "out of contact with the cluster"
}
