package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"podline/internal/store/stored"
)

// The severities, as diagnose ranks them.
const (
	info = iota + 1
	warning
	critical
)

// SaveSummaries replaces the subjects' summaries and takes them off the queue.
// The subjects that they affect are queued, to be due at the given time.
func (s *Store) SaveSummaries(ctx context.Context, summaries []stored.Summary, due time.Time) error {
	clusters := make([]string, len(summaries))
	for i := range summaries {
		clusters[i] = summaries[i].Cluster
	}
	return s.writeUnder(ctx, recordingLocks(clusters), func(w *writer) error {
		var affected []stored.ID
		for i := range summaries {
			workload, err := w.saveSummary(&summaries[i])
			if err != nil {
				return err
			}
			if summaries[i].Pod != nil && workload != summaries[i].ID {
				affected = append(affected, workload)
			}
		}
		// One of them may depend on another, so all are saved first.
		for i := range summaries {
			more, err := w.affectedBy(&summaries[i])
			if err != nil {
				return err
			}
			affected = append(affected, more...)
		}
		return w.markDirty(affected, millis(due))
	})
}

func (w *writer) affectedBy(s *stored.Summary) ([]stored.ID, error) {
	affected, err := w.dependents(s.News, s.NewsFrom)
	if err != nil {
		return nil, err
	}
	affected = append(affected, s.Affects...)
	return slices.DeleteFunc(affected, func(id stored.ID) bool { return id == s.ID }), nil
}

// Counted returns, by pod and container, the end of the last run that /metrics has counted.
func (s *Store) Counted(ctx context.Context, pods []stored.ID) (map[stored.ID]map[string]time.Time, error) {
	counted := map[stored.ID]map[string]time.Time{}
	const query = `SELECT subject, container, last FROM counted WHERE subject` + inList
	err := each(ctx, s.readers, query, []any{numbers(pods)}, func(rows *sql.Rows) error {
		var (
			pod       stored.ID
			container string
			last      time.Time
		)
		err := rows.Scan((*int64)(&pod), &container, timeColumn{&last})
		if counted[pod] == nil {
			counted[pod] = map[string]time.Time{}
		}
		counted[pod][container] = last
		return err
	})
	return counted, err
}

// ListedUnder returns the pods whose summaries name a subject as their workload.
func (s *Store) ListedUnder(ctx context.Context, workload stored.ID) ([]stored.ID, error) {
	return all(ctx, s.readers, idField, `SELECT subject FROM pods WHERE workload = ?`, workload)
}
