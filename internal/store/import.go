package store

import (
	"context"
	"time"

	"podline/internal/observation"
)

// A Source passes observations to add, and returns the time as of which they
// stand: that of an export, say. Zero means that of the last observation.
type Source func(add func(observation.Observation) error) (now time.Time, err error)

// From returns the Source of observations that are already in memory.
func From(observations []observation.Observation, now time.Time) Source {
	return func(add func(observation.Observation) error) (time.Time, error) {
		for _, o := range observations {
			if err := add(o); err != nil {
				return now, err
			}
		}
		return now, nil
	}
}

// Import stores all of a source or, if anything fails, none of it. It streams,
// so its memory does not grow with the input. What is imported ages from now,
// however long ago it happened. Recording waits while it runs.
func (s *Store) Import(ctx context.Context, source Source) error {
	return s.write(ctx, func(w *writer) error {
		w.importing = true
		seen := importedTimes{}
		var failure error // kept here in case the source does not pass it on
		now, err := source(func(o observation.Observation) error {
			if failure == nil {
				seen.include(&o)
				failure = w.importOne(ctx, &o)
			}
			return failure
		})
		if err != nil {
			return err
		}
		if failure != nil {
			return failure
		}
		return seen.save(w, now)
	})
}

func (w *writer) importOne(ctx context.Context, o *observation.Observation) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r, err := rowOf(o)
	if err != nil {
		return err
	}
	if len(w.subjects) >= mostRemembered {
		if err := w.finish(); err != nil {
			return err
		}
		w.forget()
	}
	subject, err := w.subjectOf(&r)
	if err != nil {
		return err
	}
	return w.observe(subject, &r)
}

// importedTimes holds each cluster's first and last arrival.
type importedTimes map[string][2]int64

func (t importedTimes) include(o *observation.Observation) {
	at := millis(o.Seen.Latest)
	span, ok := t[o.Cluster]
	if !ok {
		span = [2]int64{at, at}
	}
	t[o.Cluster] = [2]int64{min(span[0], at), max(span[1], at)}
}

func (t importedTimes) save(w *writer, now time.Time) error {
	for cluster, span := range t {
		// Of several clusters, each may be from another file and another day.
		if len(t) == 1 {
			span[1] = max(span[1], millis(now))
		}
		err := w.exec(`INSERT INTO imports (cluster, first, last) VALUES (?, ?, ?)
			ON CONFLICT DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)`, cluster, span[0], span[1])
		if err != nil {
			return err
		}
	}
	return nil
}

// A Cluster is one that has been recorded or imported.
type Cluster struct {
	Name string

	// Contact is when a watch last heard from it. It is zero if none ever has.
	Contact time.Time

	// ImportedFrom and ImportedTo bound what has been imported, if anything has.
	ImportedFrom, ImportedTo time.Time
}

// Clusters returns the clusters that have cursors or imports, by name.
func (s *Store) Clusters(ctx context.Context) ([]Cluster, error) {
	return all(ctx, s.readers, func(c *Cluster) []any {
		return []any{&c.Name, timeColumn{&c.Contact}, timeColumn{&c.ImportedFrom}, timeColumn{&c.ImportedTo}}
	}, `SELECT cluster, max(contact), max(first), max(last) FROM (
			SELECT cluster, contact, 0 AS first, 0 AS last FROM cursors UNION ALL SELECT cluster, 0, first, last FROM imports
		) GROUP BY cluster ORDER BY cluster`)
}
