package store

import (
	"context"
	"errors"

	"podline/internal/store/stored"
)

// UseRules starts a rebuild of the summaries of each cluster that this replica summarises, if they were
// made by another version of the rules. The old ones stand until ContinueRebuild reaches them.
func (s *Store) UseRules(ctx context.Context, version string) error {
	var where clause
	where.add(`cluster NOT IN (SELECT cluster FROM rules WHERE version = ?)`, version)
	s.ownClusters(&where, "cluster")
	clusters, err := all(ctx, s.readers, scalar[string], `SELECT DISTINCT cluster FROM scopes`+where.String(), where.args...)
	if err != nil || len(clusters) == 0 {
		return err
	}
	return s.writeUnder(ctx, recordingLocks(clusters), func(w *writer) (err error) {
		err = w.exec(`DELETE FROM pasts WHERE (SELECT cluster FROM subjects s`+withScope+`WHERE s.id = pasts.subject)`+inList, texts(clusters))
		for _, cluster := range clusters {
			err = errors.Join(err, w.exec(`INSERT INTO rules (cluster, version, rebuild_below) VALUES (?, ?, 0) ON CONFLICT (cluster)
				DO UPDATE SET version = excluded.version, rebuild_below = (SELECT coalesce(max(id) + 1, 0) FROM subjects)`, cluster, version))
		}
		return err
	})
}

type rebuild struct {
	cluster string
	below   stored.ID
}

// ContinueRebuild queues the next subjects of a rebuild, newest first, and reports whether one was under way.
func (s *Store) ContinueRebuild(ctx context.Context, limit int) (bool, error) {
	var where clause
	where.add(`rebuild_below > 0`)
	s.ownClusters(&where, "cluster")
	rebuilds, err := all(ctx, s.readers, func(r *rebuild) []any { return []any{&r.cluster, (*int64)(&r.below)} },
		`SELECT cluster, rebuild_below FROM rules`+where.String()+` ORDER BY rebuild_below DESC`, where.args...)
	if err != nil || len(rebuilds) == 0 {
		return false, err
	}
	r := rebuilds[0]
	next, err := all(ctx, s.readers, idField,
		`SELECT s.id FROM subjects s`+withScope+`WHERE s.id < ? AND scopes.cluster = ? ORDER BY s.id DESC LIMIT ?`, r.below, r.cluster, limit)
	if err != nil {
		return false, err
	}
	r.below = 0
	if len(next) == limit {
		r.below = next[limit-1]
	}
	return true, s.writeUnder(ctx, recordingLocks([]string{r.cluster}), func(w *writer) error {
		return errors.Join(w.markDirty(next, w.now), w.exec(`UPDATE rules SET rebuild_below = ? WHERE cluster = ?`, r.below, r.cluster))
	})
}
