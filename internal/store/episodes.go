package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"podline/internal/store/stored"
)

func episodesOf(f stored.Filter) *clause {
	where := &clause{}
	where.findings(f)
	where.during(f)
	where.facets(f)
	return where
}

// byTime is the index that holds all that a filter asks about.
const byTime = ` FROM episodes {{using "episodes_by_time"}}`

// Troubles sums up the episodes that the filter selects, by story and workload.
func (s *Store) Troubles(ctx context.Context, f stored.Filter) ([]stored.Trouble, error) {
	return s.troubles(ctx, byTime, episodesOf(f))
}

// TroublesLike is Troubles for the other stories that have a story's pattern.
func (s *Store) TroublesLike(ctx context.Context, f stored.Filter, story, pattern string) ([]stored.Trouble, error) {
	return s.troubles(ctx, ` FROM episodes {{using "episodes_by_pattern"}}`, episodesOf(f).and(`pattern = ? AND severity > 1 AND story != ?`, pattern, story))
}

func (s *Store) troubles(ctx context.Context, from string, where *clause) ([]stored.Trouble, error) {
	fields := func(t *stored.Trouble) []any {
		return []any{&t.Story, (*int64)(&t.Workload), &t.Pattern, &t.Severity, timeColumn{&t.From}, timeColumn{&t.To}, &t.Open}
	}
	return all(ctx, s.readers, fields, `SELECT story, workload, max(pattern), max(severity), min(first), max(last), max(open) = 1`+
		from+where.String()+` GROUP BY story, workload`, where.args...)
}

// TroubledWorkloads returns the workloads of the episodes that the filter selects.
func (s *Store) TroubledWorkloads(ctx context.Context, f stored.Filter) ([]stored.ID, error) {
	where := episodesOf(f)
	return all(ctx, s.readers, idField, `SELECT DISTINCT workload`+byTime+where.String(), where.args...)
}

const episodeColumns = `e.id, finding, code, subject, workload, first, last, open = 1, cause, story, pattern, severity`

func episodeFields(e *stored.Episode) []any {
	return []any{
		&e.Key, &e.Finding, &e.Code, (*int64)(&e.Subject), (*int64)(&e.Workload), timeColumn{&e.From}, timeColumn{&e.To}, &e.Open,
		&e.Cause, &e.Story, &e.Pattern, &e.Severity,
	}
}

// Harms sums up by workload the episodes that the filter selects, and counts those that have a code.
func (s *Store) Harms(ctx context.Context, f stored.Filter, code string) ([]stored.Harm, error) {
	where := episodesOf(f)
	return all(ctx, s.readers, func(h *stored.Harm) []any {
		return []any{(*int64)(&h.Workload), timeColumn{&h.From}, timeColumn{&h.To}, &h.Counted}
	}, `SELECT workload, min(first), max(last), count(*) FILTER (WHERE code = ?)`+byTime+where.String()+` GROUP BY workload`,
		append([]any{code}, where.args...)...)
}

// Outages returns the times of the episodes that the filter selects.
func (s *Store) Outages(ctx context.Context, f stored.Filter) ([]stored.Outage, error) {
	where := episodesOf(f)
	return all(ctx, s.readers, func(o *stored.Outage) []any {
		return []any{(*int64)(&o.Service), (*int64)(&o.Workload), (*int64)(&o.Scope), timeColumn{&o.From}, timeColumn{&o.To}, &o.Parts}
	}, `SELECT subject, workload, scope, first, last, parts`+byTime+where.String(), where.args...)
}

// EpisodesOf returns those of the subjects' episodes that the filter selects.
func (s *Store) EpisodesOf(ctx context.Context, f stored.Filter, subjects []stored.ID) ([]stored.Episode, error) {
	where := episodesOf(f).and(`subject`+inList+` AND NOT joint`, numbers(subjects))
	return all(ctx, s.readers, episodeFields, `SELECT `+episodeColumns+` FROM episodes e {{using "episodes_by_subject"}}`+where.String(), where.args...)
}

// LatestEpisodes returns the keys of a page of the findings that the filter selects, the worst and then
// the latest first, and how many there are. Each is that of its latest episode, or of its latest above info.
func (s *Store) LatestEpisodes(ctx context.Context, f stored.Filter, offset, limit int) ([]string, int, error) {
	f.IsJoint = false // what follows from one has another code
	const selected = `SELECT id, finding, severity, first FROM episodes `
	own, joint := episodesOf(f).and(`NOT joint`), jointEpisodesOf(f)
	from := ` FROM (` + selected + `{{using "episodes_by_time"}}` + own.String() +
		` UNION ALL ` + selected + `j {{using "episodes_by_time"}}` + joint.String() + `) selected`
	args := slices.Concat(own.args, joint.args)

	total, err := one(ctx, s.readers, scalar[int], `SELECT count(DISTINCT finding)`+from, args...)
	if err != nil {
		return nil, 0, err
	}
	page, err := all(ctx, s.readers, scalar[string], `SELECT id FROM (
			SELECT id, severity, first, row_number() OVER (PARTITION BY finding ORDER BY severity > 1 DESC, first DESC) AS place`+from+`
		) latest WHERE place = 1 ORDER BY severity DESC, first DESC, id LIMIT ? OFFSET ?`, append(args, limit, offset)...)
	return page, total, err
}

// jointEpisodesOf selects a joint episode, j, if the filter selects one that follows from it and does not mute j's code there.
func jointEpisodesOf(f stored.Filter) *clause {
	var member clause
	member.add(`story = j.story AND cause = j.id`)
	member.facets(f)
	member.unmuted("j.code", f.Mutes)

	f.Mutes = nil
	where := &clause{}
	where.findings(f)
	where.during(f)
	return where.and(`joint AND EXISTS (SELECT 1 FROM episodes {{using "episodes_by_story"}}`+member.String()+`)`, member.args...)
}

// WholeEpisodes returns a set of episodes, perhaps with repeats.
func (s *Store) WholeEpisodes(ctx context.Context, which stored.EpisodeSet, depth stored.Depth) ([]stored.WholeEpisode, error) {
	parts := []string{"clues", "words", "details"}[:depth+1]
	fields := func(e *stored.WholeEpisode) []any {
		own := []any{&e.Cluster, &e.Kind, &e.Namespace, &e.Name, &e.UID, &e.Reason, &e.Rated, &e.Clues, &e.Words, &e.Details}
		return append(episodeFields(&e.Episode), own[:len(own)-int(stored.WithDetails-depth)]...)
	}
	var (
		found []stored.WholeEpisode
		errs  []error
	)
	read := func(condition string, args ...any) {
		more, err := all(ctx, s.readers, fields, `SELECT `+episodeColumns+`, cluster, kind, namespace, name, uid, reason, rated, `+
			strings.Join(parts, ", ")+` FROM episodes e {{thenJoin}} subjects s ON s.id = e.subject`+withScope+`WHERE `+condition, args...)
		found, errs = append(found, more...), append(errs, err)
	}
	if len(which.Keys) > 0 {
		read(`e.id`+inList, texts(which.Keys))
	}
	if len(which.Objects) > 0 {
		read(`e.subject IN (SELECT id FROM subjects WHERE key`+inList+`) AND NOT joint AND +last >= ? AND +first <= ?`,
			numbers(subjectKeys(which.Objects)), millis(which.Within.From), end(which.Within.To))
	}
	err := s.inStories(ctx, which.Stories, which.MostOfEach, &clause{}, read)
	for _, period := range which.During {
		read(`severity IN (1, 2, 3) AND last >= ? AND first <= ? AND cluster = ?`, millis(period.From), end(period.To), which.Cluster)
	}
	return found, errors.Join(append(errs, err)...)
}
