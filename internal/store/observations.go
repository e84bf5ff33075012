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

// Recent visits the last limit of each series of an object's states that arrived by a time, the last of all, and
// all its coverage. Unless it is told not to, it adds the last limit events by then. A zero time sets no bound.
func (s *Store) Recent(ctx context.Context, subject stored.Subject, by time.Time, limit int, withEvents bool, visit stored.Visitor) error {
	// States are in the order of the table, so that only those which are wanted are read. Each event has a series of its own.
	const (
		ofLine  = ownRows + `kind = lines.kind AND series = lines.series`
		fromCut = `SELECT o.subject, o.kind, o.sequence, o.at, o.body FROM cuts CROSS JOIN observations o
			WHERE o.subject = ?1 AND o.kind = cuts.kind AND o.series = cuts.series AND `
	)
	query := withLines(`kind != ?4`) + `, cuts AS MATERIALIZED (
			SELECT kind, series, (SELECT max(sequence)` + ofLine + `) AS latest,
				coalesce((SELECT sequence` + ofLine + ` AND (at <= ?2 OR kind = ?5) ORDER BY sequence DESC LIMIT 1), -1) AS due
			FROM lines WHERE series IS NOT NULL
		) ` + fromCut + `o.sequence = latest AND latest != due
		UNION ALL ` + fromCut + `o.sequence <= due AND o.sequence >= coalesce((
			SELECT sequence` + ownRows + `kind = cuts.kind AND series = cuts.series AND sequence <= due AND kind != ?5
			ORDER BY sequence DESC LIMIT 1 OFFSET ?3 - 1
		), 0)`
	if withEvents {
		query += ` UNION ALL SELECT * FROM (` + selectObservations + `WHERE o.subject = ?1 AND o.kind = ?4 AND o.at <= ?2
			ORDER BY o.at DESC, o.sequence DESC, o.series LIMIT ?3) latest`
	}
	return decodeEach(ctx, s.readers, []stored.Subject{subject}, query,
		[]any{subject.ID, end(by), limit, observation.KindEvent, observation.KindCoverage}, visit)
}

const ownRows = ` FROM observations WHERE subject = ?1 AND `

// withLines begins a query with the table lines, which has each series of subject ?1 whose kind meets a condition.
// It steps from one to the next without reading their rows, and each kind ends with a series that is NULL.
func withLines(condition string) string {
	return `WITH RECURSIVE kinds (kind) AS (
		SELECT min(kind) FROM observations WHERE subject = ?1
		UNION ALL SELECT (SELECT min(kind)` + ownRows + `kind > kinds.kind) FROM kinds WHERE kind IS NOT NULL
	), lines (kind, series) AS (
		SELECT kind, (SELECT min(series)` + ownRows + `kind = kinds.kind) FROM kinds WHERE ` + condition + `
		UNION ALL SELECT kind, (SELECT min(series)` + ownRows + `kind = lines.kind AND series > lines.series) FROM lines WHERE series IS NOT NULL
	)`
}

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
