package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"podline/internal/observation"
	"podline/internal/observation/codec"
	"podline/internal/store/stored"
)

const selectObservations = `SELECT o.subject, o.kind, o.sequence, o.at, o.body FROM observations o `

// inOrder costs SQLite nothing, since it is the order of the table.
const inOrder = ` ORDER BY o.subject, o.kind, o.series, o.sequence`

func (s *Store) selectLastOfSeries(condition string) string {
	return s.dialect.lastOfSeries[0] + condition + s.dialect.lastOfSeries[1]
}

// Observations visits all of the subjects' observations.
func (s *Store) Observations(ctx context.Context, subjects []stored.Subject, visit stored.Visitor) error {
	return decodeEach(ctx, s.readers, subjects, selectObservations+`WHERE o.subject`+inList+inOrder,
		[]any{numbers(stored.IDs(subjects))}, visit)
}

// Outlines visits enough of the pods' observations to tell when they lived and
// served: their specs, endpoints and ends, and their last status.
func (s *Store) Outlines(ctx context.Context, pods []stored.Subject, visit stored.Visitor) error {
	return decodeEach(ctx, s.readers, pods, selectObservations+`WHERE o.subject {{in "?1"}} AND o.kind IN (?2, ?3, ?4)
		UNION ALL SELECT o.subject, o.kind, o.sequence, o.at, o.body FROM {{each "?1"}} pod CROSS JOIN observations o
		WHERE o.subject = pod.value AND o.kind = ?5 AND o.series = 0
			AND o.sequence = (SELECT max(sequence) FROM observations WHERE subject = pod.value AND kind = ?5 AND series = 0)`,
		[]any{numbers(stored.IDs(pods)), observation.KindPodSpec, observation.KindGone, observation.KindEndpoint, observation.KindPodStatus},
		visit)
}

// Endpoints visits the pods' endpoints and ends.
func (s *Store) Endpoints(ctx context.Context, pods []stored.Subject, visit stored.Visitor) error {
	return decodeEach(ctx, s.readers, pods, selectObservations+`WHERE o.subject`+inList+` AND o.kind IN (?, ?)`+inOrder,
		[]any{numbers(stored.IDs(pods)), observation.KindGone, observation.KindEndpoint}, visit)
}

// Recent visits, of each kind of a subject's observations, the last limit that arrived by a time.
// It adds the last of all of each kind but events, and all its coverage. A zero time sets no bound.
func (s *Store) Recent(ctx context.Context, subject stored.Subject, by time.Time, limit int, visit stored.Visitor) error {
	// A window over the subject would sort all of it, and a CronJob has an event for each of its runs.
	const last = ` ORDER BY o.at DESC, o.sequence DESC, o.series LIMIT `
	kinds, err := all(ctx, s.readers, scalar[int64], withKinds+` SELECT kind FROM kinds WHERE kind IS NOT NULL`, subject.ID)
	for _, kind := range kinds {
		query, args := selectObservations+`WHERE o.subject = ?1 AND o.kind = ?2`, []any{subject.ID, kind}
		switch {
		case observation.Kind(kind) == observation.KindCoverage: // all of it
		case by.IsZero() || observation.Kind(kind) == observation.KindEvent:
			query, args = query+` AND o.at <= ?3`+last+`?4`, append(args, end(by), limit)
		default:
			query = `SELECT * FROM (` + query + ` AND o.at <= ?3` + last + `?4) due
				UNION ALL SELECT * FROM (` + query + ` AND o.at > ?3` + last + `1) later`
			args = append(args, millis(by), limit)
		}
		err = cmp.Or(err, decodeEach(ctx, s.readers, []stored.Subject{subject}, query, args, visit))
	}
	return err
}

// withKinds steps from one kind of a subject's observations to the next.
const withKinds = `WITH RECURSIVE kinds (kind) AS (
		SELECT min(kind) FROM observations WHERE subject = ?1
		UNION ALL SELECT (SELECT min(kind) FROM observations WHERE subject = ?1 AND kind > kinds.kind) FROM kinds WHERE kind IS NOT NULL
	)`

// Sizes returns how many observations each subject has. It stops counting one at most.
func (s *Store) Sizes(ctx context.Context, subjects []stored.ID, most int) (map[stored.ID]int, error) {
	sizes := make(map[stored.ID]int, len(subjects))
	if len(subjects) == 0 {
		return sizes, nil
	}
	var id, size int64
	err := each(ctx, s.readers, `SELECT asked.value,
			(SELECT count(*) FROM (SELECT 1 FROM observations WHERE subject = asked.value LIMIT ?2) capped) FROM {{each "?1"}} asked`,
		[]any{numbers(subjects), most}, func(rows *sql.Rows) error {
			err := rows.Scan(&id, &size)
			sizes[stored.ID(id)] = int(size)
			return err
		})
	return sizes, err
}

// LatestCoverage visits the latest stretch of each series of the subjects' coverage.
func (s *Store) LatestCoverage(ctx context.Context, subjects []stored.Subject, visit stored.Visitor) error {
	return decodeEach(ctx, s.readers, subjects, s.selectLastOfSeries(`subject`+inList+` AND kind = ?`),
		[]any{numbers(stored.IDs(subjects)), observation.KindCoverage}, visit)
}

// LatestStates visits the last state of each of some objects other than pods, and its end if it has had one.
func (s *Store) LatestStates(ctx context.Context, objects []stored.Subject, visit stored.Visitor) error {
	return decodeEach(ctx, s.readers, objects, s.selectLastOfSeries(`subject`+inList+` AND kind IN (?, ?, ?, ?, ?)`), []any{
		numbers(stored.IDs(objects)), observation.KindGone, observation.KindNode, observation.KindService, observation.KindWorkload, observation.KindState,
	}, visit)
}

// errDamaged marks an observation that cannot be decoded.
var errDamaged = errors.New("a stored observation is damaged")

// decodeEach runs a query with the columns of selectObservations, about the given subjects.
// It reports a damaged observation only once it has visited all the others.
func decodeEach(ctx context.Context, db querier, subjects []stored.Subject, query string, args []any, visit stored.Visitor) error {
	if len(subjects) == 0 {
		return nil
	}
	byID := make(map[int64]*stored.Subject, len(subjects))
	for i := range subjects {
		byID[int64(subjects[i].ID)] = &subjects[i]
	}
	var (
		coder    codec.Coder
		header   codec.Header
		id, kind int64
		body     sql.RawBytes
	)
	targets := []any{&id, &kind, &header.Sequence, &header.At, &body}
	var damage error
	err := each(ctx, db, query, args, func(rows *sql.Rows) error {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		subject := byID[id]
		header.Cluster, header.Subject, header.Kind = subject.Cluster, subject.Ref, observation.Kind(kind)
		o, err := coder.Decode(header, body)
		if err != nil {
			damage = fmt.Errorf("%w: %s %s/%s: %w", errDamaged, subject.Kind, subject.Namespace, subject.Name, err)
		} else {
			visit(subject.ID, o)
		}
		return nil
	})
	return cmp.Or(err, damage)
}
