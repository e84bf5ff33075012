package store

import (
	"cmp"
	"context"
	"errors"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// Import stores all of a source or, if anything fails, none of it. It reads the
// whole source into a file first, so its memory does not grow with the input, and
// recording waits only while that file is written to the database. What is
// imported ages from now, however long ago it happened.
func (s *Store) Import(ctx context.Context, source stored.Source) error {
	staged, err := stage(ctx, s.Folder(), source)
	if err != nil {
		return err
	}
	err = s.write(ctx, func(w *writer) (err error) {
		w.guard, err = w.newSnapshotGuard(staged)
		if err != nil {
			return err
		}
		if err := w.importAll(ctx, staged); err != nil {
			return err
		}
		return w.noteImport(staged)
	})
	return errors.Join(err, staged.close())
}

func (w *writer) importAll(ctx context.Context, staged *staging) error {
	var rows []row
	err := staged.replay(func(o *observation.Observation) error {
		r, err := rowOf(o)
		rows = append(rows, r)
		if err != nil || len(rows) < burst {
			return err
		}
		err = w.importSome(rows)
		rows = rows[:0]
		return cmp.Or(err, ctx.Err())
	})
	if err != nil {
		return err
	}
	return cmp.Or(w.importSome(rows), ctx.Err())
}

func (w *writer) importSome(rows []row) error {
	if len(w.subjects) >= mostRemembered {
		if err := w.finish(); err != nil {
			return err
		}
		w.forget()
	}
	return w.observeAll(rows)
}

func (w *writer) markImported(subjects []stored.ID) error {
	if len(subjects) == 0 {
		return nil
	}
	return errors.Join(w.dropPasts(subjects...), w.exec(`UPDATE subjects SET imported = ? WHERE id`+inList, w.now, numbers(subjects)))
}

// A snapshotGuard keeps a dump or a paste from rewriting what was recorded. Their
// states are often numbered by their place in the text, and would sort into the past.
type snapshotGuard struct {
	clusters    map[string]bool // that were recorded, and of which the import is a snapshot
	lastSubject stored.ID       // before the import
}

func (w *writer) newSnapshotGuard(staged *staging) (*snapshotGuard, error) {
	recorded, err := all(w.ctx, w.tx, scalar[string], `SELECT scopes.cluster FROM scopes {{thenJoin}} subjects s ON s.scope = scopes.id
		WHERE s.kind = 'Cluster' AND EXISTS (SELECT 1 FROM observations WHERE subject = s.id AND kind = ?)`, observation.KindCoverage)
	if err != nil {
		return nil, err
	}
	guard := &snapshotGuard{clusters: map[string]bool{}}
	for _, cluster := range recorded {
		guard.clusters[cluster] = !staged.clusters[cluster].watched
	}
	guard.lastSubject, err = one(w.ctx, w.tx, idField, `SELECT coalesce(max(id), 0) FROM subjects`)
	return guard, err
}

// admits lets a snapshot add to a recorded subject only what was never seen, or a later version of what was.
func (g *snapshotGuard) admits(w *writer, subject *known, r *row) (bool, error) {
	isState := r.Kind != observation.KindEvent && r.Kind != observation.KindLog
	if g == nil || !g.clusters[r.Cluster] || subject.ID > g.lastSubject || !isState {
		return true, nil
	}
	return one(w.ctx, w.tx, scalar[bool], `SELECT count(*) = 0 OR coalesce(max(sequence) FILTER (WHERE series = ?3) < ?4, false)
		FROM observations WHERE subject = ?1 AND kind = ?2`, int64(subject.ID), int64(r.Kind), r.series, r.Sequence)
}

func (w *writer) noteImport(staged *staging) error {
	for name, cluster := range staged.clusters {
		// Of several clusters, each may be from another file and another day.
		if len(staged.clusters) == 1 {
			cluster.last = max(cluster.last, millis(staged.now))
		}
		err := errors.Join(
			w.exec(`INSERT INTO imports (cluster, first, last) VALUES (?, ?, ?)
				ON CONFLICT (cluster) DO UPDATE SET first = least(imports.first, excluded.first), last = greatest(imports.last, excluded.last)`,
				name, cluster.first, cluster.last),
			// It may bring back what was pruned.
			w.exec(`UPDATE pruned SET last = ?2 WHERE cluster = ?1 AND last BETWEEN ?2 AND ?3`, name, cluster.first, cluster.last))
		if err != nil {
			return err
		}
	}
	return nil
}

// Clock returns the time, with the clusters that have cursors or imports.
func (s *Store) Clock(ctx context.Context) (stored.Clock, error) {
	fields := func(c *stored.Cluster) []any {
		return []any{
			&c.Name, timeColumn{&c.Contact}, timeColumn{&c.ImportedFrom}, timeColumn{&c.ImportedTo},
			timeColumn{&c.PrunedTo}, timeColumn{&c.ThinnedTo},
		}
	}
	clusters, err := all(ctx, s.readers, fields, `SELECT cluster, max(contact), max(first), max(last), max(pruned), max(thinned) FROM (
			SELECT cluster, contact, 0 AS first, 0 AS last, 0 AS pruned, 0 AS thinned FROM cursors
			UNION ALL SELECT cluster, 0, first, last, 0, 0 FROM imports
			UNION ALL SELECT cluster, 0, 0, 0, last, thinned FROM pruned
		) times GROUP BY cluster`)
	clock := stored.Clock{Wall: observation.Instant(s.Now()), Clusters: map[string]stored.Cluster{}}
	for _, cluster := range clusters {
		clock.Clusters[cluster.Name] = cluster
	}
	return clock, err
}
