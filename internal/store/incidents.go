package store

import (
	"context"
	"fmt"

	"podline/internal/store/stored"
)

const selectIncidents = `SELECT id, saved, author, title, note, about, size, deleted FROM incidents `

func incidentFields(i *stored.Incident) []any {
	return []any{&i.ID, timeColumn{&i.Saved}, &i.Author, &i.Title, &i.Note, &i.About, &i.Size, &i.Deleted}
}

const incidentsSize = `SELECT coalesce(sum(size), 0) FROM incidents WHERE deleted = false`

// SaveIncident stores an incident, or fails with ErrQuota. One whose ID is taken is left as it is.
func (s *Store) SaveIncident(ctx context.Context, i stored.Incident, contents stored.Contents) error {
	size := int64(len(i.Title) + len(i.Note) + len(i.About) + len(contents.Document) + len(contents.Observations))
	return s.writeDurably(ctx, func(w *writer) error {
		exists, err := one(w.ctx, w.tx, scalar[bool], `SELECT EXISTS (SELECT 1 FROM incidents WHERE id = ?)`, i.ID)
		if err != nil || exists {
			return err
		}
		used, err := one(w.ctx, w.tx, scalar[int64], incidentsSize)
		if err != nil {
			return err
		}
		if quota := s.options.IncidentQuota; used+size > quota {
			return fmt.Errorf("%w: this one takes %d KiB, and %d of %d KiB are free",
				stored.ErrQuota, size>>10, max(quota-used, 0)>>10, quota>>10)
		}
		err = w.exec(`INSERT INTO incidents (id, saved, author, title, note, about, size) VALUES (?, ?, ?, ?, ?, ?, ?)`,
			i.ID, millis(i.Saved), i.Author, i.Title, i.Note, i.About, size)
		if err != nil {
			return err
		}
		return w.exec(`INSERT INTO incident_contents (id, document, observations) VALUES (?, ?, ?)`, i.ID, contents.Document, contents.Observations)
	})
}

// Incident returns an incident, deleted or not, or ErrNotFound.
func (s *Store) Incident(ctx context.Context, id string) (stored.Incident, error) {
	return one(ctx, s.readers, incidentFields, selectIncidents+`WHERE id = ?`, id)
}

// IncidentContents returns an incident's contents, or ErrNotFound.
func (s *Store) IncidentContents(ctx context.Context, id string) (stored.Contents, error) {
	return one(ctx, s.readers, func(c *stored.Contents) []any { return []any{&c.Document, &c.Observations} },
		`SELECT document, observations FROM incident_contents WHERE id = ?`, id)
}

// Incidents returns the incidents that have not been deleted, newest first.
func (s *Store) Incidents(ctx context.Context) ([]stored.Incident, error) {
	return all(ctx, s.readers, incidentFields, selectIncidents+`WHERE deleted = false ORDER BY saved DESC, rowid DESC`)
}

// RetitleIncident changes an incident's title and note if they are still the old ones, and reports whether they were.
func (s *Store) RetitleIncident(ctx context.Context, old stored.Incident, title, note string) (changed bool, err error) {
	const update = `UPDATE incidents SET title = ?, note = ? WHERE id = ? AND title = ? AND note = ? AND deleted = false`
	err = s.writeDurably(ctx, func(w *writer) error {
		return w.tx.run(step{statement: update, args: []any{title, note, old.ID, old.Title, old.Note}, then: func(wasUpdated bool) error {
			changed = wasUpdated
			return nil
		}})
	})
	return changed, err
}

// DeleteIncident removes an incident's contents and text. What stays tells its
// link from one that never existed.
func (s *Store) DeleteIncident(ctx context.Context, id string) error {
	return s.writeDurably(ctx, func(w *writer) error {
		if err := w.exec(`UPDATE incidents SET deleted = true, title = '', note = '', size = 0 WHERE id = ?`, id); err != nil {
			return err
		}
		return w.exec(`DELETE FROM incident_contents WHERE id = ?`, id)
	})
}
