package overview

import (
	"context"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/store/stored"
)

// A Score is what the summaries hold against one workload in a range.
type Score struct {
	Workload             document.Subject
	Restarts, NearMisses int64

	// Outages names its Services that were without endpoints at some time.
	Outages []document.Subject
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
			byID[t.Workload] = &Score{}
			scores, workloads = append(scores, byID[t.Workload]), append(workloads, t.Workload)
		}
	}
	err = v.store.Counts(ctx, q.Filter, workloads, time.Hour, func(workload stored.ID, _ time.Time, count stored.Count) {
		byID[workload].Restarts += count.Restarts
	})
	if err != nil {
		return nil, err
	}
	nearMisses, err := v.episodesWith(ctx, q, diagnose.NearMissCode, workloads)
	if err != nil {
		return nil, err
	}
	outages, err := v.episodesWith(ctx, q, diagnose.OutageCode, workloads)
	if err != nil {
		return nil, err
	}
	named := workloads
	for _, e := range outages {
		named = append(named, e.Subject)
	}
	subjects, err := v.subjects(ctx, named)
	name := func(id stored.ID) document.Subject { return subjectOf(subjects[id].Cluster, subjects[id].Ref) }
	for id, score := range byID {
		score.Workload = name(id)
	}
	for _, e := range nearMisses {
		byID[e.Workload].NearMisses++
	}
	listed := map[stored.ID]bool{}
	for _, e := range outages {
		if score := byID[e.Workload]; !listed[e.Subject] {
			listed[e.Subject], score.Outages = true, append(score.Outages, name(e.Subject))
		}
	}
	return scores, err
}

func (v *View) episodesWith(ctx context.Context, q *query, code string, workloads []stored.ID) ([]stored.Episode, error) {
	f := q.Filter
	f.Code = code
	return v.store.Episodes(ctx, f, workloads)
}
