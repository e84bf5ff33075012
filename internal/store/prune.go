package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"podline/internal/observation"
	"podline/internal/observation/codec"
	"podline/internal/store/stored"
)

// A step of pruning holds the writer for no more than this.
const (
	stepSubjects     = 100
	stepObservations = 10_000
)

const selectCandidates = `SELECT ` + subjectColumns + `, s.imported,
		scopes.cluster IN (SELECT cluster FROM cursors WHERE contact >= ?3 UNION ALL SELECT value FROM {{each "?4"}} resumed),
		EXISTS (SELECT 1 FROM subjects WHERE owner = s.id)
		OR EXISTS (SELECT 1 FROM subjects WHERE node = s.id)
		OR EXISTS (SELECT 1 FROM members WHERE service = s.id)
		OR EXISTS (SELECT 1 FROM pods WHERE workload = s.id AND subject != s.id)
		OR s.kind = 'Cluster' AND EXISTS (
			SELECT 1 FROM scopes other {{thenJoin}} pods ON pods.scope = other.id WHERE other.cluster = scopes.cluster)
	FROM subjects s` + withScope + `WHERE s.review < ?1 `

// Review applies a decision to the next subjects that a review selects, and reports whether there were any.
func (s *Store) Review(ctx context.Context, review stored.Review, decide func(stored.Candidate) (stored.Fate, error)) (bool, error) {
	// Mostly there are none, and then no recorder has to wait.
	oldest, err := s.OldestReview(ctx)
	if err != nil || millis(oldest) >= millis(review.Before) {
		return false, err
	}
	query := selectCandidates
	if review.OnlyUneventful {
		query += fmt.Sprintf(`AND (SELECT severity FROM pods WHERE subject = s.id) < %d `, warning)
	}
	fields := func(c *stored.Candidate) []any {
		return append(subjectFields(&c.Subject), timeColumn{&c.Imported}, &c.Recorded, &c.Referenced)
	}
	var candidates []stored.Candidate
	err = s.write(ctx, func(w *writer) (err error) {
		candidates, err = all(w.ctx, w.tx, fields, query+`ORDER BY s.review LIMIT ?2`,
			millis(review.Before), stepSubjects, millis(review.RecordedSince), texts(s.resumedClusters()))
		if err != nil {
			return err
		}
		return errors.Join(w.review(candidates, decide), w.expireSeries(candidates, review.Before))
	})
	return len(candidates) > 0, err
}

func (w *writer) review(candidates []stored.Candidate, decide func(stored.Candidate) (stored.Fate, error)) error {
	read := 0
	for _, c := range candidates {
		c.History = func() ([]stored.Dated, error) {
			history, err := w.dates(c.Subject)
			read += len(history)
			return history, err
		}
		fate, err := decide(c)
		if err != nil {
			return err
		}
		if err := w.apply(c.Subject, fate); err != nil {
			return err
		}
		if read >= stepObservations {
			break
		}
	}
	return nil
}

// dates decodes no body but an endpoint's, so a damaged one expires like any other.
func (w *writer) dates(subject stored.Subject) ([]stored.Dated, error) {
	var (
		history []stored.Dated
		coder   codec.Coder
	)
	const query = `SELECT kind, series, sequence, at, CASE kind WHEN ?2 THEN body END FROM observations WHERE subject = ?1 ORDER BY 1, 2, 3`
	err := each(w.ctx, w.tx, query, []any{subject.ID, observation.KindEndpoint}, func(rows *sql.Rows) error {
		var (
			d    stored.Dated
			at   int64
			body sql.RawBytes
		)
		if err := rows.Scan(&d.Kind, &d.Series, &d.Sequence, &at, &body); err != nil {
			return err
		}
		d.At = time.UnixMilli(at)
		if d.Kind == observation.KindEndpoint {
			o, err := coder.Decode(codec.Header{Subject: subject.Ref, Kind: d.Kind, Sequence: d.Sequence, At: at}, body)
			d.Ends = err != nil || o.Endpoint.State == observation.EndpointAbsent
		}
		history = append(history, d)
		return nil
	})
	return history, err
}

const keepFurthest = ` ON CONFLICT (cluster) DO UPDATE SET last = greatest(pruned.last, excluded.last),
	thinned = greatest(pruned.thinned, excluded.thinned)`

func (w *writer) apply(subject stored.Subject, fate stored.Fate) error {
	w.recounted = append(w.recounted, int64(subject.Scope))
	if !fate.PrunedTo.IsZero() || !fate.ThinnedTo.IsZero() {
		err := w.exec(`INSERT INTO pruned (cluster, last, thinned) VALUES (?, ?, ?)`+keepFurthest,
			subject.Cluster, millis(fate.PrunedTo), millis(fate.ThinnedTo))
		if err != nil {
			return err
		}
	}
	if fate.Relist {
		if err := w.exec(`UPDATE cursors SET version = '' WHERE cluster = ? AND version != ''`, subject.Cluster); err != nil {
			return err
		}
	}
	if fate.Drop {
		return w.drop(subject.ID)
	}
	for _, key := range fate.Through {
		err := w.exec(`DELETE FROM observations WHERE subject = ? AND kind = ? AND series = ? AND sequence <= ?`,
			subject.ID, key.Kind, key.Series, key.Sequence)
		if err != nil {
			return err
		}
	}
	if len(fate.Through) > 0 {
		if err := errors.Join(w.dropPasts(subject.ID), w.markDirty([]stored.ID{subject.ID}, w.now)); err != nil {
			return err
		}
	}
	return w.exec(`UPDATE subjects SET review = ? WHERE id = ?`, millis(fate.NextReview), subject.ID)
}

// drop removes all trace of a subject.
func (w *writer) drop(id stored.ID) error {
	w.unindexed = append(w.unindexed, id)

	// A workload that is known only by its pods goes with the last of them.
	err := w.exec(`DELETE FROM workloads WHERE subject = (SELECT workload FROM pods WHERE subject = ?1) AND gone = 0
		AND NOT EXISTS (SELECT 1 FROM pods WHERE workload = workloads.subject AND subject != ?1)`, int64(id))
	if err != nil {
		return err
	}
	for _, rows := range []string{
		`observations WHERE subject`, `members WHERE pod`, `dirty WHERE subject`, `pods WHERE subject`, `workloads WHERE subject`,
		`series WHERE subject`, `pasts WHERE subject`, `names WHERE subject`,
		`episodes WHERE subject`, `dependents WHERE subject`, `counts WHERE subject`, `counted WHERE subject`,
	} {
		if err := w.exec(`DELETE FROM `+rows+` = ?`, int64(id)); err != nil {
			return err
		}
	}
	var key int64
	forget := func(bool) error {
		delete(w.subjects, key)
		return nil
	}
	return w.tx.run(step{statement: `DELETE FROM subjects WHERE id = ? RETURNING key`, args: []any{int64(id)}, into: []any{&key}, then: forget})
}

// DropUneventful removes the oldest of the deleted pods that nothing went wrong with, and reports whether there were any.
func (s *Store) DropUneventful(ctx context.Context) (bool, error) {
	const withSeverity = `SELECT subject, last FROM pods
		WHERE last < ?1 AND gone AND subject NOT IN (SELECT subject FROM dirty WHERE writes > 0) AND severity = `
	fields := func(id *stored.ID) []any { return []any{id, new(int64)} }
	var pods []stored.ID
	err := s.write(ctx, func(w *writer) (err error) {
		pods, err = all(w.ctx, w.tx, fields, withSeverity+`0 UNION ALL `+withSeverity+`1 ORDER BY 2 LIMIT ?2`, forever, stepSubjects)
		err = errors.Join(err, w.exec(`INSERT INTO pruned (cluster, last, thinned) SELECT cluster, 0, max(gone) FROM subjects s`+withScope+`
			WHERE s.id`+inList+` GROUP BY cluster`+keepFurthest, numbers(pods)))
		for _, pod := range pods {
			err = errors.Join(err, w.drop(pod))
		}
		return err
	})
	return len(pods) > 0, err
}

// OldestReview returns the earliest time from which a subject has something to lose, or now if there is no subject.
func (s *Store) OldestReview(ctx context.Context) (time.Time, error) {
	return one(ctx, s.readers, timeField, `SELECT coalesce(min(review), ?) FROM subjects`, millis(s.Now()))
}

// Tidy removes what pruning leaves unused. It also queues the workloads and
// Services whose findings ended before the cutoff, and so have gone with their pods.
func (s *Store) Tidy(ctx context.Context, cutoff time.Time) error {
	return s.write(ctx, func(w *writer) error {
		outdated, err := all(w.ctx, w.tx, scalar[stored.ID], `SELECT subject FROM episodes {{thenJoin}} subjects s ON s.id = subject
			WHERE severity IN (1, 2, 3) AND last < ?1 AND NOT of_pod AND s.imported < ?1`, millis(cutoff))
		clear(w.scopes) // some are about to be deleted
		return errors.Join(err, w.markDirty(outdated, w.now),
			w.exec(`DELETE FROM dirty WHERE due = ? AND rest < ?`, forever, w.now),
			w.exec(`DELETE FROM labels WHERE labels IN (
				SELECT labels FROM labels sets WHERE NOT EXISTS (SELECT 1 FROM pods WHERE labels = sets.labels)
				EXCEPT SELECT labels FROM workloads EXCEPT SELECT labels FROM episodes WHERE NOT of_pod)`),
			w.exec(`DELETE FROM scopes WHERE NOT EXISTS (SELECT 1 FROM subjects WHERE scope = scopes.id)`),
			w.exec(`DELETE FROM cursors WHERE cluster NOT IN (SELECT cluster FROM scopes)`),
			w.exec(`DELETE FROM imports WHERE cluster NOT IN (SELECT cluster FROM scopes)`),
			w.exec(`DELETE FROM relinks WHERE cluster NOT IN (SELECT cluster FROM scopes)`),
			w.exec(`DELETE FROM rules WHERE cluster NOT IN (SELECT cluster FROM scopes)`),
			w.exec(`DELETE FROM pruned WHERE cluster NOT IN (SELECT cluster FROM scopes)`))
	})
}
