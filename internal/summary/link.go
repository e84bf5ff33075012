package summary

import (
	"context"
	"errors"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/base/panics"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
)

// Link brings the stories up to date with the episodes that have changed.
func (s *Summariser) Link(ctx context.Context) error {
	s.linking.Lock()
	defer s.linking.Unlock()
	now := s.store.Now()
	relinks, err := s.store.Relinks(ctx, now)
	if err != nil || len(relinks) == 0 {
		return err
	}
	clock, err := s.store.Clock(ctx)
	if err != nil {
		return err
	}
	changed := map[string][]timeline.Span{}
	for _, r := range relinks {
		changed[r.Cluster] = append(changed[r.Cluster], timeline.Span{From: r.From, To: r.To, Open: r.To.IsZero()})
	}
	for cluster, spans := range changed {
		l := linking{batch: &batch{Summariser: s, ctx: ctx, clock: clock}, links: stored.Links{Cluster: cluster, Done: now}}
		err = errors.Join(err, panics.Catch(func() error { return l.run(timeline.Unite(spans, 0)) }))
	}
	return err
}

// A linking links one cluster's episodes again, around the times at which some have changed.
type linking struct {
	*batch
	links stored.Links
}

func (l *linking) run(changed timeline.Spans) error {
	rows, err := l.read(changed)
	if err != nil {
		return err
	}
	now := l.clock.KnownUntil(l.links.Cluster)
	before := make([]*story.Episode, 0, len(rows))
	for _, row := range rows {
		// One that cannot be read waits for its subject to be judged again.
		if e, err := episodes.Decode(row, now); err == nil {
			before = append(before, e)
		}
	}
	after := story.Link(before, now, func(e *story.Episode) bool { return e.Story != "" && !changed.Overlaps(story.Bearing(e)) })

	patterns := story.Patterns(after)
	for _, e := range after {
		old := rows[e.Key]
		delete(rows, e.Key)
		if e.IsJoint() {
			if err := l.addJoint(e); err != nil {
				return err
			}
		}
		link := stored.Episode{Key: e.Key, Cause: e.Cause, Story: e.Story, Pattern: patterns[e.Story], Severity: e.Severity.Rank()}
		if e.IsJoint() || link.Cause != old.Cause || link.Story != old.Story || link.Pattern != old.Pattern || link.Severity != old.Severity {
			l.links.Changed = append(l.links.Changed, link)
		}
	}
	for key, row := range rows {
		if (&diagnose.Finding{Code: row.Code}).IsJoint() {
			l.links.Gone = append(l.links.Gone, key)
		}
	}
	return l.store.SaveLinks(l.ctx, l.links)
}

// read returns, by their keys, the episodes that held around some times, and the rest of their stories.
func (l *linking) read(times timeline.Spans) (map[string]stored.WholeEpisode, error) {
	const mostQueries = 16
	around := stored.EpisodeSet{Cluster: l.links.Cluster}
	for _, span := range timeline.Coarsen(timeline.Unite(times, 2*story.Reach), mostQueries) {
		span = span.Widened(story.Reach, story.Reach)
		around.During = append(around.During, stored.Period{From: span.From, To: span.To})
	}
	near, err := l.store.WholeEpisodes(l.ctx, around, stored.WithClues)
	if err != nil {
		return nil, err
	}
	rows := make(map[string]stored.WholeEpisode, len(near))
	var stories []string
	for _, row := range near {
		rows[row.Key] = row
		if row.Story != "" {
			stories = append(stories, row.Story)
		}
	}
	slices.Sort(stories)
	members, err := l.store.EpisodesIn(l.ctx, stored.Filter{Scopes: stored.Scopes{All: true}}, slices.Compact(stories), 0)
	if err != nil {
		return nil, err
	}
	var rest stored.EpisodeSet
	for _, member := range members {
		if _, isRead := rows[member.Key]; !isRead {
			rest.Keys = append(rest.Keys, member.Key)
		}
	}
	far, err := l.store.WholeEpisodes(l.ctx, rest, stored.WithClues)
	for _, row := range far {
		rows[row.Key] = row
	}
	return rows, err
}

func (l *linking) addJoint(e *story.Episode) error {
	row, err := episodes.Encode(e)
	row.Period = l.periodOf(l.links.Cluster, e.Span())
	l.links.Joint = append(l.links.Joint, stored.JointEpisode{WholeEpisode: row, Host: e.Clues.Host})
	return err
}

// linkWhenRested links, unless that would take more than a fifth of the time. In an outage, each batch changes some episode.
func (s *Summariser) linkWhenRested(ctx context.Context) error {
	began := time.Now()
	if began.UnixNano() < s.nextLink.Load() {
		return nil
	}
	err := s.Link(ctx)
	const rest = 4
	s.nextLink.Store(time.Now().Add(rest * time.Since(began)).UnixNano())
	return err
}
