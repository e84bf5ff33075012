package store

import (
	"context"
	"errors"
	"time"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// Pasts returns the finished pieces of the pods' lanes, in order. Those outside the period come without their Lanes.
func (s *Store) Pasts(ctx context.Context, pods []stored.ID, within stored.Period) ([]stored.Past, error) {
	if len(pods) == 0 {
		return nil, nil
	}
	fields := func(p *stored.Past) []any {
		return []any{(*int64)(&p.Pod), timeColumn{&p.From}, timeColumn{&p.To}, timeColumn{&p.ReadFrom}, &p.Lanes}
	}
	return all(ctx, s.readers, fields, `SELECT subject, first, last, CASE WHEN last >= (
				SELECT at FROM observations WHERE subject = pasts.subject AND kind = ? AND series = 0 ORDER BY sequence DESC LIMIT 1
			) THEN calm_from ELSE read_from END, CASE WHEN last >= ? AND began <= ? THEN lanes END
		FROM pasts WHERE subject`+inList+` ORDER BY subject, last`, observation.KindPodStatus, millis(within.From), end(within.To), numbers(pods))
}

// birth is how many of a pod's first statuses show how its containers began.
const birth = 10

// ObservationsSince visits a pod's observations from a time on, and the few before it that still bear on those:
// its spec, its first statuses and counts, and the last of each series.
func (s *Store) ObservationsSince(ctx context.Context, pod stored.Subject, since time.Time, visit stored.Visitor) error {
	// It goes back in each series only as far as it needs. A long loop has tens of thousands of rows.
	return decodeEach(ctx, s.readers, []stored.Subject{pod}, withLines(`kind IS NOT NULL`)+`, cuts AS MATERIALIZED (
			SELECT kind, series, coalesce((
				SELECT sequence`+ownRows+`kind = lines.kind AND series = lines.series AND kind != ?3 AND at < ?2 ORDER BY sequence DESC LIMIT 1
			), 0) AS sequence FROM lines WHERE series IS NOT NULL
		)
		SELECT o.subject, o.kind, o.sequence, o.at, o.body FROM cuts CROSS JOIN observations o
			WHERE o.subject = ?1 AND o.kind = cuts.kind AND o.series = cuts.series AND o.sequence >= cuts.sequence AND o.sequence > 0
		UNION ALL SELECT o.subject, o.kind, o.sequence, o.at, o.body FROM cuts CROSS JOIN observations o
			WHERE o.subject = ?1 AND o.kind = cuts.kind AND o.series = cuts.series AND o.sequence <= 0
		UNION ALL SELECT * FROM (`+selectObservations+`WHERE o.subject = ?1 AND o.kind = ?4 AND o.at < ?2 ORDER BY o.series, o.sequence LIMIT ?5) earlier`,
		[]any{pod.ID, millis(since), observation.KindPodSpec, observation.KindPodStatus, birth}, visit)
}

// savePasts adds pieces to those that they follow. Those may have been dropped since they were read.
func (w *writer) savePasts(s *stored.Summary, _ lastSummary, _ facets) (err error) {
	for _, p := range s.Pasts {
		err = errors.Join(err, w.exec(`INSERT INTO pasts (subject, first, last, began, read_from, calm_from, lanes) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7
			WHERE ?2 = (SELECT coalesce(max(last), 0) FROM pasts WHERE subject = ?1)`,
			int64(s.ID), millis(p.From), millis(p.To), millis(p.Began), millis(p.ReadFrom), millis(p.CalmFrom), p.Lanes))
	}
	return err
}

// dropPasts is for subjects whose earlier observations have changed.
func (w *writer) dropPasts(subjects ...stored.ID) error {
	return w.exec(`DELETE FROM pasts WHERE subject`+inList, numbers(subjects))
}
