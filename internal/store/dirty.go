package store

import (
	"context"
	"slices"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

const fromDirty = ` FROM dirty d {{thenJoin}} subjects s ON s.id = d.subject` + withScope

func (s *Store) dueIn(pass stored.Pass) *clause {
	where := &clause{}
	if pass.By.IsZero() {
		where.add(`d.writes > 0`)
	} else {
		// News of a failure ends a rest.
		now := millis(s.Now())
		where.add(`(d.due <= ? AND d.rest <= ? OR d.alarm > 1 AND d.rings <= ?)`, millis(pass.By), now, now)
	}
	if pass.Among != nil {
		where.add(`d.subject`+inList, numbers(pass.Among))
	}
	if pass.Scopes != nil {
		where.add(`s.scope`+inList, numbers(pass.Scopes))
	}
	s.ownClusters(where, "scopes.cluster")
	return where
}

// podsFirst orders the queue by scope, and in each from the pods up to their topmost owners.
const podsFirst = ` ORDER BY s.scope, s.kind != 'Pod', s.owner IS NULL, s.owner, s.id`

// Backlog lists all that a pass takes: scope by scope, and in each the pods first.
func (s *Store) Backlog(ctx context.Context, pass stored.Pass) ([]stored.Waiting, error) {
	where := s.dueIn(pass)
	return all(ctx, s.readers, waitingFields, `SELECT s.id, s.scope`+fromDirty+where.String()+podsFirst, where.args...)
}

// Alarmed lists up to limit of those that have an alarm. It takes one for each owner, which is enough to put a workload on the overview.
func (s *Store) Alarmed(ctx context.Context, pass stored.Pass, alarm observation.Alarm, limit int) ([]stored.Waiting, error) {
	const mostLookedAt = 20 // for each that is listed
	where := s.dueIn(pass).and(`d.alarm > 1 AND d.alarm = ? AND d.rings <= ?`, int64(alarm), millis(s.Now()))
	return all(ctx, s.readers, waitingFields, `SELECT max(id), scope FROM (
			SELECT s.id, s.scope, coalesce(s.owner, s.id) AS owner`+fromDirty+where.String()+` LIMIT ?
		) alarmed GROUP BY scope, owner ORDER BY 2, 1 LIMIT ?`, append(where.args, mostLookedAt*limit, limit)...)
}

func waitingFields(w *stored.Waiting) []any { return []any{(*int64)(&w.ID), (*int64)(&w.Scope)} }

// Due returns the first work of a pass, in the order of Backlog.
func (s *Store) Due(ctx context.Context, pass stored.Pass, limit int) ([]stored.Work, error) {
	where := s.dueIn(pass)
	return all(ctx, s.readers, func(w *stored.Work) []any { return append(subjectFields(&w.Subject), &w.Writes, (*uint8)(&w.Alarm)) },
		`SELECT `+subjectColumns+`, d.writes, CASE WHEN d.rings <= ? THEN d.alarm ELSE 0 END`+fromDirty+where.String()+podsFirst+` LIMIT ?`,
		slices.Concat([]any{millis(s.Now())}, where.args, []any{limit})...)
}

func (w *writer) markDirty(subjects []stored.ID, due int64) error {
	if len(subjects) == 0 {
		return nil
	}
	return w.exec(`INSERT INTO dirty (subject, due) SELECT id, ? FROM subjects WHERE id`+inList+`
		ON CONFLICT (subject) DO UPDATE SET due = least(dirty.due, greatest(excluded.due, dirty.rest)), writes = dirty.writes + 1`,
		due, numbers(subjects))
}

// setAlarm gives queued subjects an alarm, unless they are already known to be failing.
func (w *writer) setAlarm(subjects []stored.ID, alarm observation.Alarm) error {
	switch {
	case len(subjects) == 0:
		return nil
	case alarm == observation.Calm:
		return w.exec(`UPDATE dirty SET alarm = 0 WHERE subject`+inList+` AND alarm != 0`, numbers(subjects))
	case alarm == observation.Lapsed:
		return w.exec(`UPDATE dirty SET alarm = ?2, rings = ?3 WHERE subject {{in "?1"}} AND alarm < ?2`,
			numbers(subjects), int64(alarm), w.now+observation.LapsePatience.Milliseconds())
	}
	return w.exec(`UPDATE dirty SET alarm = ?2, rings = 0 WHERE subject {{in "?1"}} AND (alarm != ?2 OR rings > 0)`+notKnownToFail,
		numbers(subjects), int64(alarm))
}

const notKnownToFail = ` AND NOT EXISTS (
	SELECT 1 FROM episodes e {{using "episodes_by_subject"}} WHERE e.subject = dirty.subject AND e.rated > 1 AND e.last = ` + foreverText + `)`

// passAlarm gives queued subjects the alarm of another that bears on them. That ends no rest: some pod of a large workload is always failing.
func (w *writer) passAlarm(subjects []stored.ID) error {
	if len(subjects) == 0 {
		return nil
	}
	return w.exec(`UPDATE dirty SET alarm = ?2, rings = rest WHERE subject {{in "?1"}} AND alarm != ?2`+notKnownToFail,
		numbers(subjects), int64(observation.Failing))
}

// quietLapses lets the other pods of some owners wait their turn, now that one pod has told of the lapse.
// In a wide outage, every workload is then judged before any is judged twice.
func (w *writer) quietLapses(owners []stored.ID) error {
	if len(owners) == 0 {
		return nil
	}
	return w.exec(`UPDATE dirty SET alarm = 0 WHERE subject IN (SELECT id FROM subjects WHERE owner`+inList+`) AND +alarm = ?`,
		numbers(owners), int64(observation.Lapsed))
}

// markClean takes a subject off the queue, unless it was written to meanwhile.
func (w *writer) markClean(summary *stored.Summary) error {
	if summary.Again.IsZero() && summary.Rest.IsZero() {
		return w.exec(`DELETE FROM dirty WHERE subject = ? AND writes = ?`, int64(summary.ID), summary.Writes)
	}
	// The alarm stays if it has yet to ring, or if a later write may have been the failure.
	isFailing := slices.ContainsFunc(summary.Episodes, func(e stored.WholeEpisode) bool { return e.Open && e.Rated > info })
	return w.exec(`UPDATE dirty SET due = greatest(CASE writes WHEN ?2 THEN ?3 ELSE due END, ?4), rest = ?4,
		alarm = CASE WHEN ?6 OR writes = ?2 AND alarm = ?5 THEN 0 ELSE alarm END, writes = greatest(writes - ?2, 0) WHERE subject = ?1`,
		int64(summary.ID), summary.Writes, end(summary.Again), millis(summary.Rest), int64(summary.Alarm), isFailing)
}
