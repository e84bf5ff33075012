package store

import (
	"context"

	"podline/internal/store/stored"
)

func episodesOf(f stored.Filter) *clause {
	where := &clause{}
	where.findings(f)
	where.during(f)
	where.facets(f)
	return where
}

// Troubles sums up the episodes that the filter selects, by workload and story.
func (s *Store) Troubles(ctx context.Context, f stored.Filter) ([]stored.Trouble, error) {
	fields := func(t *stored.Trouble) []any {
		return []any{(*int64)(&t.Workload), (*int64)(&t.Story), &t.Severity, timeColumn{&t.Began}, timeColumn{&t.Latest}, timeColumn{&t.To}}
	}
	where := episodesOf(f)
	return all(ctx, s.readers, fields, `SELECT workload, story, max(severity), min(began), max(first), max(last)
		FROM episodes`+where.String()+` GROUP BY workload, story`, where.args...)
}

// TroubledWorkloads returns the workloads of the episodes that the filter selects.
func (s *Store) TroubledWorkloads(ctx context.Context, f stored.Filter) ([]stored.ID, error) {
	where := episodesOf(f)
	return all(ctx, s.readers, idField, `SELECT DISTINCT workload FROM episodes`+where.String(), where.args...)
}

const (
	selectEpisodes = `SELECT finding, subject, workload, story, code, severity, first, last FROM episodes`

	// A finding's episodes differ only in their times.
	selectExtents = `SELECT finding, max(subject), max(workload), max(story), max(code), max(severity) AS worst,
		min(began) AS opened, max(last) FROM episodes`
)

func episodeFields(e *stored.Episode) []any {
	return []any{
		&e.Finding, (*int64)(&e.Subject), (*int64)(&e.Workload), (*int64)(&e.Story), &e.Code, &e.Severity, timeColumn{&e.From}, timeColumn{&e.To},
	}
}

// Episodes returns the episodes that the filter selects, of the given workloads.
func (s *Store) Episodes(ctx context.Context, f stored.Filter, workloads []stored.ID) ([]stored.Episode, error) {
	where := episodesOf(f)
	where.add(`workload`+inList, numbers(workloads))
	return all(ctx, s.readers, episodeFields, selectEpisodes+where.String(), where.args...)
}

// Extents returns the extents of a page of the findings that the filter selects,
// the worst and then the latest first, and how many there are.
func (s *Store) Extents(ctx context.Context, f stored.Filter, offset, limit int) ([]stored.Episode, int, error) {
	where := episodesOf(f)
	total, err := one(ctx, s.readers, scalar[int], `SELECT count(DISTINCT finding) FROM episodes`+where.String(), where.args...)
	if err != nil {
		return nil, 0, err
	}
	page, err := all(ctx, s.readers, episodeFields,
		selectExtents+where.String()+` GROUP BY finding ORDER BY worst DESC, opened DESC, finding LIMIT ? OFFSET ?`,
		append(where.args, limit, offset)...)
	return page, total, err
}

// ExtentsOf returns the extents of the subjects' findings that the filter selects.
func (s *Store) ExtentsOf(ctx context.Context, f stored.Filter, subjects []stored.ID) ([]stored.Episode, error) {
	where := episodesOf(f)
	where.add(`subject`+inList, numbers(subjects))
	return all(ctx, s.readers, episodeFields,
		selectExtents+` INDEXED BY episodes_by_subject`+where.String()+` GROUP BY finding`, where.args...)
}
