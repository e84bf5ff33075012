package overview

import (
	"cmp"
	"context"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
)

// A Score is what the summaries hold against one workload in a range.
type Score struct {
	Restarts, NearMisses int64

	// WithoutEndpoints is for how long any of its Services had none, other than by plan, and Service is one of those.
	WithoutEndpoints time.Duration
	Service          stored.ID

	// Span is the part of the range that holds all this.
	Span timeline.Span
}

// Scores returns the score of each workload that has a finding in the filter's range, and how much of that range is not known.
func (v *View) Scores(ctx context.Context, f Filter) (scores map[stored.ID]*Score, unwatched time.Duration, err error) {
	f.Severity = diagnose.Info
	q, err := v.newQuery(ctx, f)
	if err != nil {
		return nil, 0, err
	}
	watched, err := v.readCoverage(ctx, q)
	if err != nil {
		return nil, 0, err
	}
	unwatched = timeline.Extents(watched.gaps(q.scopes.List, q.span()), nil).Length(q.To)
	harms, err := v.store.Harms(ctx, q.Filter, diagnose.NearMissCode)
	if err != nil || len(harms) == 0 {
		return nil, unwatched, err
	}
	scores = make(map[stored.ID]*Score, len(harms))
	restarts, err := v.store.Restarts(ctx, q.Filter, workloadsHarmed(harms))
	for _, h := range harms {
		span := timeline.Between(h.From, cmp.Or(h.To, q.To))
		margin := max(span.Length(q.To)/10, 5*time.Minute)
		span = span.Widened(margin, margin)
		span = timeline.Between(later(span.From, q.From), earlier(span.To, q.To))
		scores[h.Workload] = &Score{Restarts: restarts[h.Workload], NearMisses: h.Counted, Span: span}
	}
	return scores, unwatched, cmp.Or(err, v.addOutages(ctx, q, scores))
}

func workloadsHarmed(harms []stored.Harm) []stored.ID {
	ids := make([]stored.ID, len(harms))
	for i := range harms {
		ids[i] = harms[i].Workload
	}
	return ids
}

func (v *View) addOutages(ctx context.Context, q *query, scores map[stored.ID]*Score) error {
	f := q.Filter
	f.Code = diagnose.OutageCode
	outages, err := v.store.Outages(ctx, f)
	if err != nil {
		return err
	}
	clusters := map[stored.ID]string{}
	for _, scope := range q.scopes.List {
		clusters[scope.ID] = scope.Cluster
	}
	down := map[stored.ID][]timeline.Span{}
	for _, outage := range outages {
		times, err := episodes.TimesOf(outage, q.clock.KnownUntil(clusters[outage.Scope]))
		if err != nil {
			return err
		}
		if score := scores[outage.Workload]; score != nil { // or else it has failed since
			score.Service, down[outage.Workload] = outage.Service, append(down[outage.Workload], times...)
		}
	}
	for workload, spans := range down {
		scores[workload].WithoutEndpoints = timeline.Unite(spans, 0).Within(timeline.Spans{q.span()}).Length(q.To)
	}
	return nil
}

// Names returns how a request names each of some subjects that Scores gave.
func (v *View) Names(ctx context.Context, ids []stored.ID) (map[stored.ID]document.Subject, error) {
	subjects, err := v.store.Subjects(ctx, ids)
	names := make(map[stored.ID]document.Subject, len(subjects))
	for _, s := range subjects {
		names[s.ID] = subjectOf(s.Cluster, s.Ref)
	}
	return names, err
}
