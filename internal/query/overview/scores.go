package overview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
)

// A Score is what the summaries hold against one workload in a range.
type Score struct {
	Workload             document.Subject
	Restarts, NearMisses int64

	// WithoutEndpoints is for how long any of its Services had none, other than by plan.
	WithoutEndpoints time.Duration

	// Service is one of those, and Span the part of the range that holds all this.
	Service document.Subject
	Span    timeline.Span
}

// Scores returns the score of each workload that has a finding in the filter's range.
func (v *View) Scores(ctx context.Context, f Filter) ([]*Score, error) {
	f.Severity = diagnose.Info
	q, err := v.newQuery(ctx, f)
	if err != nil {
		return nil, err
	}
	troubles, err := v.store.Troubles(ctx, q.Filter)
	if err != nil || len(troubles) == 0 {
		return nil, err
	}
	var (
		scores    []*Score
		workloads []stored.ID
	)
	byID := map[stored.ID]*Score{}
	for _, t := range troubles {
		if byID[t.Workload] == nil {
			byID[t.Workload] = &Score{Span: spanOf(t)}
			scores, workloads = append(scores, byID[t.Workload]), append(workloads, t.Workload)
		}
		byID[t.Workload].Span = story.Hull(byID[t.Workload].Span, spanOf(t))
	}
	err = v.store.Counts(ctx, q.Filter, workloads, time.Hour, func(workload stored.ID, _ time.Time, count stored.Count) {
		byID[workload].Restarts += count.Restarts
	})
	if err != nil {
		return nil, err
	}
	if err := v.addHarm(ctx, q, byID); err != nil {
		return nil, err
	}
	subjects, err := v.subjects(ctx, workloads)
	for id, score := range byID {
		margin := max(score.Span.Length(q.To)/10, 5*time.Minute)
		around := timeline.Between(score.Span.From, score.Span.End(q.To)).Widened(margin, margin)
		score.Span = timeline.Between(later(around.From, q.From), earlier(around.To, q.To))
		score.Workload = subjectOf(subjects[id].Cluster, subjects[id].Ref)
	}
	return scores, err
}

func (v *View) addHarm(ctx context.Context, q *query, scores map[stored.ID]*Score) error {
	rows, err := v.store.Episodes(ctx, q.Filter)
	if err != nil {
		return err
	}
	workloadOf := map[string]stored.ID{} // by each outage's key
	for _, e := range rows {
		switch {
		case scores[e.Workload] == nil: // it has failed since
		case e.Code == diagnose.NearMissCode:
			scores[e.Workload].NearMisses++
		case e.Code == diagnose.OutageCode:
			workloadOf[e.Key] = e.Workload
		}
	}
	reader := episodes.Reader{Source: v.store, Clock: q.clock, Depth: stored.WithDetails}
	outages, err := reader.Read(ctx, stored.EpisodeSet{Keys: slices.Collect(maps.Keys(workloadOf))})
	down := map[stored.ID][]timeline.Span{}
	for _, e := range outages {
		scores[workloadOf[e.Key]].Service = document.SubjectOf(e.Subject)
		for _, part := range e.Parts {
			now := cmp.Or(e.AsOf, q.clock.KnownUntil(e.Subject.Cluster))
			down[workloadOf[e.Key]] = append(down[workloadOf[e.Key]], timeline.Between(part.From, part.End(now)))
		}
	}
	for workload, spans := range down {
		scores[workload].WithoutEndpoints = timeline.Unite(spans, 0).Within(timeline.Spans{q.span()}).Length(q.To)
	}
	return err
}
