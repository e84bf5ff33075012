package store

import (
	"context"

	"podline/internal/store/stored"
)

// Due returns the next work of a pass.
func (s *Store) Due(ctx context.Context, pass stored.Pass, limit int) ([]stored.Work, error) {
	var where clause
	where.add(`d.subject > ?`, pass.After)
	if pass.By.IsZero() {
		where.add(`d.writes > 0`)
	} else {
		where.add(`d.due <= ?`, millis(pass.By))
	}
	if pass.Among != nil {
		where.add(`d.subject`+inList+` AND d.rest <= ?`, numbers(pass.Among), millis(s.Now()))
	}
	if pass.LeavesOnly {
		where.add(`(s.kind = 'Pod' OR s.owner IS NOT NULL)`)
	}
	if pass.NewlyFailing != nil {
		where.add(`d.subject IN (SELECT max(n.id) FROM subjects n WHERE n.id`+inList+` AND NOT EXISTS (
			SELECT 1 FROM episodes e {{using "episodes_by_subject"}} WHERE e.subject = n.id AND e.severity > 1 AND e.last = ?
		) GROUP BY coalesce(n.owner, n.id))`, numbers(pass.NewlyFailing), forever)
	}
	s.ownClusters(&where, "scopes.cluster")
	return all(ctx, s.readers, func(w *stored.Work) []any { return append(subjectFields(&w.Subject), &w.Writes) },
		`SELECT `+subjectColumns+`, d.writes FROM dirty d {{thenJoin}} subjects s ON s.id = d.subject`+withScope+where.String()+`
		ORDER BY d.subject LIMIT ?`, append(where.args, limit)...)
}

func (w *writer) markDirty(subjects []stored.ID, due int64) error {
	if len(subjects) == 0 {
		return nil
	}
	return w.exec(`INSERT INTO dirty (subject, due) SELECT id, ? FROM subjects WHERE id`+inList+`
		ON CONFLICT (subject) DO UPDATE SET due = least(dirty.due, greatest(excluded.due, dirty.rest)), writes = dirty.writes + 1`,
		due, numbers(subjects))
}

// markClean takes a subject off the queue, unless it was written to meanwhile.
func (w *writer) markClean(summary *stored.Summary) error {
	if summary.Again.IsZero() && summary.Rest.IsZero() {
		return w.exec(`DELETE FROM dirty WHERE subject = ? AND writes = ?`, int64(summary.ID), summary.Writes)
	}
	return w.exec(`UPDATE dirty SET due = greatest(CASE writes WHEN ?2 THEN ?3 ELSE due END, ?4), rest = ?4, writes = greatest(writes - ?2, 0)
		WHERE subject = ?1`,
		int64(summary.ID), summary.Writes, end(summary.Again), millis(summary.Rest))
}
