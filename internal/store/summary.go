package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"podline/internal/observation"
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
	const rowsEach = 8 // as far as the disk is concerned
	if err := s.pace(ctx, rowsEach*len(summaries)); err != nil {
		return err
	}
	return s.writeUnder(ctx, recordingLocks(clusters), func(w *writer) error {
		workloads, err := w.saveSummaries(summaries)
		if err != nil {
			return err
		}
		// One of them may depend on another, so all are saved first.
		var affected, urgent, lapsed []stored.ID
		for i := range summaries {
			summary := &summaries[i]
			more, err := w.dependents(summary.News, summary.NewsFrom)
			if err != nil {
				return err
			}
			more = slices.DeleteFunc(slices.Concat(more, summary.Affects, workloads[i:i+1]), func(id stored.ID) bool {
				return id == 0 || id == summary.ID || slices.Contains(summary.Covered, id)
			})
			affected = append(affected, more...)
			// A ReplicaSet's trouble is told by its Deployment, a node's by its pods, and a pod's may be a cause of much through its Service.
			if summary.Alarm == observation.Failing {
				urgent = append(urgent, more...)
			}
			if summary.Alarm == observation.Lapsed {
				lapsed = append(lapsed, summary.Owner)
			}
		}
		return errors.Join(w.markDirty(affected, millis(due)), w.passAlarm(urgent), w.quietLapses(lapsed))
	})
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

// ListedUnder returns, for each of some subjects, the pods whose summaries name it as their workload.
func (s *Store) ListedUnder(ctx context.Context, workloads []stored.ID) (map[stored.ID][]stored.ID, error) {
	listed := map[stored.ID][]stored.ID{}
	if len(workloads) == 0 {
		return listed, nil
	}
	err := each(ctx, s.readers, `SELECT workload, subject FROM pods WHERE workload`+inList, []any{numbers(workloads)}, func(rows *sql.Rows) error {
		var workload, pod stored.ID
		err := rows.Scan((*int64)(&workload), (*int64)(&pod))
		listed[workload] = append(listed[workload], pod)
		return err
	})
	return listed, err
}
