package store

import (
	"context"
	"errors"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

var upsertCursor = upsert("cursors", "cluster, resource, namespace", "version, fingerprint, covered_from, contact")

func (w *writer) saveCursor(c observation.Cursor) error {
	return w.exec(upsertCursor, c.Cluster, c.Resource, c.Namespace, c.Version, c.Fingerprint, millis(c.CoveredFrom), millis(c.Contact))
}

// Cursors returns where each of a cluster's watches stood at its last commit.
func (s *Store) Cursors(ctx context.Context, cluster string) ([]observation.Cursor, error) {
	return all(ctx, s.readers, func(c *observation.Cursor) []any {
		return []any{&c.Cluster, &c.Resource, &c.Namespace, &c.Version, &c.Fingerprint, timeColumn{&c.CoveredFrom}, timeColumn{&c.Contact}}
	}, `SELECT cluster, resource, namespace, version, fingerprint, covered_from, contact FROM cursors WHERE cluster = ?`, cluster)
}

// Latest streams the latest observation of each series of everything in a
// cluster that has not gone, but for events and logs. A subject's observations come together,
// in the order of their kinds. It reads in short steps and holds up no one. From
// then on pruning spares those states, which the caller will not tell again.
func (s *Store) Latest(ctx context.Context, cluster string, visit func(observation.Observation)) error {
	s.resumed.Store(cluster, nil)
	const step = 500
	for after := stored.ID(0); ; {
		subjects, err := all(ctx, s.readers, subjectFields,
			selectSubjects+`WHERE s.id > ? AND s.gone = 0 AND scopes.cluster = ? ORDER BY s.id LIMIT ?`, after, cluster, step)
		if err != nil || len(subjects) == 0 {
			return err
		}
		latest, err := s.latestOf(ctx, subjects)
		if errors.Is(err, errDamaged) {
			s.options.Logger.Warn("recording goes on without it", "error", err)
		} else if err != nil {
			return err
		}
		for _, o := range latest {
			visit(o)
		}
		after = subjects[len(subjects)-1].ID
	}
}

func (s *Store) latestOf(ctx context.Context, subjects []stored.Subject) ([]observation.Observation, error) {
	latest := make([]observation.Observation, 0, 6*len(subjects)) // about what a pod has
	gone := map[observation.Ref]bool{}
	err := decodeEach(ctx, s.readers, subjects, s.selectLastOfSeries(`subject`+inList+` AND kind NOT IN (?, ?)`),
		[]any{numbers(stored.IDs(subjects)), observation.KindEvent, observation.KindLog},
		func(_ stored.ID, o observation.Observation) {
			if o.Gone != nil {
				gone[o.Subject] = true
			}
			latest = append(latest, o)
		})
	live := latest[:0]
	for _, o := range latest {
		if !gone[o.Subject] {
			live = append(live, o)
		}
	}
	return live, err
}

// resumedClusters returns those whose recorder, on any replica, relies on the states that it has read.
func (s *Store) resumedClusters() []string {
	var clusters []string
	for _, holder := range s.Holders() {
		if holder.Job == stored.Recording && !holder.IsAbandoned() {
			clusters = append(clusters, holder.Cluster)
		}
	}
	for cluster := range s.resumed.Range {
		clusters = append(clusters, cluster.(string))
	}
	return clusters
}
