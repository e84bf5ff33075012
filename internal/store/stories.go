package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"

	"podline/internal/store/stored"
)

const byStory = ` FROM episodes e {{using "episodes_by_story"}}`

// inStories calls read with conditions that together select the stories' episodes, from the earliest: at most
// so many of each, or all for zero. One story can have tens of thousands, which a window would sort.
func (s *Store) inStories(ctx context.Context, stories []string, most int, where *clause, read func(condition string, args ...any)) (err error) {
	var large []string
	if most > 0 && len(stories) > 0 {
		large, err = all(ctx, s.readers, scalar[string], `SELECT value FROM {{each "?1"}} asked
			WHERE (SELECT count(*) FROM (SELECT 1`+byStory+` WHERE story = asked.value LIMIT ?2 + 1) capped) > ?2`, texts(stories), most)
	}
	for _, story := range large {
		own := where.and(`story = ?`, story)
		read(own.condition()+` ORDER BY first, e.id LIMIT ?`, append(own.args, most)...)
	}
	if small := slices.DeleteFunc(slices.Clone(stories), func(story string) bool { return slices.Contains(large, story) }); len(small) > 0 {
		rest := where.and(`story`+inList, texts(small))
		read(rest.condition()+` ORDER BY story, first, e.id`, rest.args...)
	}
	return err
}

// EpisodesIn returns those of the stories' episodes that the filter selects, from the earliest: at most so many of each, or all for zero.
func (s *Store) EpisodesIn(ctx context.Context, f stored.Filter, stories []string, most int) ([]stored.Episode, error) {
	var (
		found []stored.Episode
		errs  []error
	)
	err := s.inStories(ctx, stories, most, episodesOf(f), func(condition string, args ...any) {
		more, err := all(ctx, s.readers, episodeFields, `SELECT `+episodeColumns+byStory+` WHERE `+condition, args...)
		found, errs = append(found, more...), append(errs, err)
	})
	return found, errors.Join(append(errs, err)...)
}

// Shapes sums up what the filter selects of each story.
func (s *Store) Shapes(ctx context.Context, f stored.Filter, stories []string) (map[string]*stored.Shape, error) {
	where := episodesOf(f).and(`story`+inList, texts(stories))
	shapes := map[string]*stored.Shape{}
	err := each(ctx, s.readers, `SELECT story, code, severity, min(first), max(last), max(open) = 1, 0`+byStory+where.String()+`
		GROUP BY story, first / 5000, code, severity
		UNION ALL SELECT story, '', 0, 0, 0, false, count(DISTINCT workload)`+byStory+where.String()+` GROUP BY story
		ORDER BY 4, 2`, slices.Concat(where.args, where.args), func(rows *sql.Rows) error {
		var (
			e         stored.Episode
			workloads int
		)
		err := rows.Scan(&e.Story, &e.Code, &e.Severity, timeColumn{&e.From}, timeColumn{&e.To}, &e.Open, &workloads)
		shape := cmp.Or(shapes[e.Story], &stored.Shape{})
		if shapes[e.Story] = shape; workloads > 0 {
			shape.Workloads = workloads
		} else {
			shape.Stretches = append(shape.Stretches, e)
		}
		return err
	})
	return shapes, err
}

// StoryOf returns the ID of the story that an ID leads to: its own, or that of the episode which it was named after.
func (s *Store) StoryOf(ctx context.Context, id string) (string, error) {
	return one(ctx, s.readers, scalar[string], `SELECT story FROM (
		SELECT story, 1 AS place FROM episodes WHERE story = ?1 UNION ALL SELECT story, 2 FROM episodes WHERE id = ?1
	) found WHERE story != '' ORDER BY place LIMIT 1`, id)
}
