package store

import (
	"context"
	"errors"

	"podline/internal/store/stored"
)

func (w *writer) saveNames(s *stored.Summary, old lastSummary, _ facets) (err error) {
	for owns, names := range map[bool][]string{true: s.Names, false: s.Uses} {
		keys := make(numberList, len(names))
		for i, name := range names {
			keys[i] = hash(s.Cluster, name)
		}
		if old.hasNames {
			err = errors.Join(err, w.exec(`DELETE FROM names WHERE subject = ? AND owns = ? AND name`+notInList, int64(s.ID), owns, keys))
		}
		if len(keys) > 0 {
			err = errors.Join(err, w.exec(`INSERT INTO names (subject, owns, name) SELECT ?, ?, value FROM {{each "?"}} asked WHERE true ON CONFLICT DO NOTHING`,
				int64(s.ID), owns, keys))
		}
	}
	return err
}

// UsedBy returns up to limit of the objects that have a name which one of the subjects uses.
func (s *Store) UsedBy(ctx context.Context, subjects []stored.ID, limit int) ([]stored.Subject, error) {
	return s.across(ctx, subjects, false, limit)
}

// UsersOf returns up to limit of the objects that use a name which one of the subjects has.
func (s *Store) UsersOf(ctx context.Context, subjects []stored.ID, limit int) ([]stored.Subject, error) {
	return s.across(ctx, subjects, true, limit)
}

func (s *Store) across(ctx context.Context, subjects []stored.ID, owns bool, limit int) ([]stored.Subject, error) {
	if len(subjects) == 0 {
		return nil, nil
	}
	return all(ctx, s.readers, subjectFields, selectSubjects+`WHERE s.id IN (
		SELECT other.subject FROM names own {{thenJoin}} names other ON other.name = own.name
		WHERE own.subject`+inList+` AND own.owns = ? AND other.owns = ?
	) ORDER BY s.id LIMIT ?`, numbers(subjects), owns, !owns, limit)
}
