package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"podline/internal/store/stored"
)

const (
	ownColumns = `finding, code, reason, rated, first, last, open, clues, words, details, parts`

	// An episode keeps its links until it is linked again.
	upsertEpisode = `INSERT INTO episodes AS e (id, ` + ownColumns + `, subject, of_pod, scope, workload, node, labels, severity, joint)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?5, false)
		ON CONFLICT (id) DO UPDATE SET (` + ownColumns + `, workload, node, labels) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?16, ?17, ?18),
			severity = CASE e.rated WHEN ?5 THEN e.severity ELSE ?5 END
		WHERE (e.finding, e.reason, e.rated, e.last, e.clues, e.words, e.details, e.parts, e.workload, e.node, e.labels)
			!= (?2, ?4, ?5, ?7, ?9, ?10, ?11, ?12, ?16, ?17, ?18)`

	insertJoint = `INSERT INTO episodes (id, ` + ownColumns + `, subject, of_pod, scope, workload, node, labels, severity, joint)
		SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, subject, of_pod, scope, workload, node, labels, ?5, true FROM episodes WHERE id = ?13`
)

func ownValues(e *stored.WholeEpisode) []any {
	open := 0 // a number, so that max takes it
	if e.Open {
		open = 1
	}
	return []any{e.Key, e.Finding, e.Code, indexable(e.Reason), e.Rated, millis(e.From), end(e.To), open, e.Clues, e.Words, e.Details, append([]byte{}, e.Parts...)}
}

func (w *writer) saveEpisodes(s *stored.Summary, old lastSummary, now facets) (err error) {
	keys := make([]string, len(s.Episodes))
	for i := range s.Episodes {
		keys[i] = s.Episodes[i].Key
		values := append(ownValues(&s.Episodes[i]), int64(s.ID), s.Pod != nil, now.scope, now.workload, now.node, now.labels)
		err = errors.Join(err, w.exec(upsertEpisode, values...))
	}
	if old.hasEpisodes {
		err = errors.Join(err, w.exec(`DELETE FROM episodes WHERE subject = ? AND NOT joint AND id`+notInList, int64(s.ID), texts(keys)))
	}
	for _, r := range s.Relinks {
		err = errors.Join(err, w.exec(`INSERT INTO relinks (cluster, due, first, last) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			s.Cluster, millis(r.Due), millis(r.From), end(r.To)))
	}
	return err
}

// Relinks returns those that are due by a time, of the clusters that this replica summarises.
func (s *Store) Relinks(ctx context.Context, by time.Time) ([]stored.Relink, error) {
	var where clause
	where.add(`due <= ?`, millis(by))
	s.ownClusters(&where, "cluster")
	fields := func(r *stored.Relink) []any { return []any{&r.Cluster, timeColumn{&r.From}, timeColumn{&r.To}} }
	return all(ctx, s.readers, fields, `SELECT cluster, first, last FROM relinks`+where.String(), where.args...)
}

// SaveLinks stores the outcome of linking. No summary of the cluster may have been saved since its Relinks were read.
func (s *Store) SaveLinks(ctx context.Context, links stored.Links) error {
	return s.writeUnder(ctx, recordingLocks([]string{links.Cluster}), func(w *writer) error {
		errs := []error{w.exec(`DELETE FROM relinks WHERE cluster = ? AND due <= ?`, links.Cluster, millis(links.Done))}
		replaced := slices.Clone(links.Gone)
		for _, e := range links.Joint {
			replaced = append(replaced, e.Key)
		}
		errs = append(errs, w.exec(`DELETE FROM episodes WHERE id`+inList, texts(replaced)))
		for _, e := range links.Joint {
			errs = append(errs, w.exec(insertJoint, append(ownValues(&e.WholeEpisode), e.Host)...))
		}

		keys := make([]string, len(links.Changed))
		for i, e := range links.Changed {
			keys[i] = e.Key
			errs = append(errs, w.exec(`UPDATE episodes SET cause = ?, story = ?, pattern = ?, severity = ? WHERE id = ?`,
				e.Cause, e.Story, e.Pattern, e.Severity, e.Key))
		}
		changes, err := all(w.ctx, w.tx, func(c *stored.Change) []any {
			c.Cluster, c.Summary = links.Cluster, true
			return []any{(*int64)(&c.ID), &c.Namespace, (*int64)(&c.Owner), (*int64)(&c.Node)}
		}, `SELECT DISTINCT subject, namespace, workload, node FROM episodes s`+withScope+`WHERE s.id`+inList, texts(keys))
		w.news.Changes = append(w.news.Changes, changes...)
		return errors.Join(append(errs, err)...)
	})
}
