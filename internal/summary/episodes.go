package summary

import (
	"reflect"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
)

// encodeEpisodes puts the drafts' episodes in the form that is stored, and notes where they differ from what is.
func (b *batch) encodeEpisodes(drafts []*draft) error {
	objects := make([]stored.Object, len(drafts))
	for i, d := range drafts {
		objects[i] = d.Object()
	}
	rows, err := b.store.WholeEpisodes(b.ctx, stored.EpisodeSet{Objects: objects}, stored.WithClues)
	if err != nil {
		return err
	}
	before := map[stored.ID][]*story.Episode{}
	for _, row := range rows {
		// One that cannot be read is about to be replaced.
		if e, err := episodes.Decode(row, b.clock.Wall); err == nil {
			before[row.Subject] = append(before[row.Subject], e)
		}
	}
	for _, d := range drafts {
		d.episodes = slices.DeleteFunc(d.episodes, (*story.Episode).IsNote)
		b.noteChanges(d, before[d.ID])
		for _, e := range d.episodes {
			row, err := episodes.Encode(e)
			if err != nil {
				return err
			}
			row.Period = b.periodOf(d.Cluster, e.Span())
			d.Episodes = append(d.Episodes, row)
		}
	}
	return nil
}

// noteChanges gives each episode the key that it had, and has the times linked again at which anything has changed.
func (b *batch) noteChanges(d *draft, before []*story.Episode) {
	now := b.clock.Now(d.Cluster)
	previous, gone := pairUp(d.episodes, before)
	taken := map[string]bool{}
	for _, old := range previous {
		if old != nil {
			taken[old.Key] = true
		}
	}
	var changed []timeline.Span
	for i, e := range d.episodes {
		old := previous[i]
		if old != nil {
			e.Key = old.Key
		}
		for old == nil && taken[e.Key] {
			e.Key = diagnose.KeyOf(e.Key, now) // an episode has split, and its other half has the key
		}
		changed = append(changed, differences(old, e, now)...)

		// What still goes on some time after it has ended did not follow from it.
		over := e.Span().To.Add(story.Aftermath + time.Second)
		if hasJustEnded := !e.Ongoing() && (old == nil || old.Ongoing()); hasJustEnded && over.After(now) && !b.clock.Stopped(d.Cluster) {
			d.Relinks = append(d.Relinks, stored.Relink{Period: stored.Period{From: e.Span().To, To: e.Span().To}, Due: over})
		}
		if old == nil && d.IsPod() && d.Node == 0 {
			// What it waits for, such as a quota, may have something to say now.
			d.News, d.NewsFrom = []stored.Topic{stored.StatesOf(d.Cluster, d.Namespace, d.Kind)}, e.Span().From
		}
		d.isRestless = d.isRestless || old == nil || old.Ongoing() != e.Ongoing() || old.Rated != e.Rated
	}
	for _, old := range gone {
		changed = append(changed, old.Span())
	}
	for _, span := range timeline.Unite(changed, time.Minute) {
		d.Relinks = append(d.Relinks, stored.Relink{Period: stored.Period{From: span.From, To: span.To}})
	}
}

// pairUp returns, for each episode, the stored one that it is, or nil; and the stored ones that are left.
// One whose finding has gone passes its key to whatever explains its time now, so that its story's address holds.
func pairUp(fresh, before []*story.Episode) (previous, gone []*story.Episode) {
	previous = make([]*story.Episode, len(fresh))
	gone = slices.Clone(before)
	slices.SortFunc(gone, func(a, b *story.Episode) int { return a.Span().From.Compare(b.Span().From) })
	for _, mustBeOfOneFinding := range []bool{true, false} {
		for i, e := range fresh {
			at := slices.IndexFunc(gone, func(old *story.Episode) bool {
				return (old.ID == e.ID || !mustBeOfOneFinding) && old.Span().Overlaps(e.Span())
			})
			if at >= 0 && previous[i] == nil {
				previous[i] = gone[at]
				gone = slices.Delete(gone, at, at+1)
			}
		}
	}
	return previous, gone
}

// differences returns the times at which an episode's links, or links to it, may have changed with it.
func differences(old, e *story.Episode, now time.Time) []timeline.Span {
	is := e.Span()
	whole := []timeline.Span{is.Widened(e.Clues.Delay, 0)}
	switch {
	case old == nil:
		return whole
	case old.ID != e.ID || old.Owner() != e.Owner() || (old.Rated == diagnose.Info) != (e.Rated == diagnose.Info):
		return append(whole, old.Span())
	}
	between := func(a, b time.Time) timeline.Span {
		return timeline.Between(notAfter(a, b), notAfter(b, a).Add(a.Sub(b).Abs()))
	}
	var changed []timeline.Span
	was := old.Span()
	if !was.From.Equal(is.From) {
		changed = append(changed, between(was.From, is.From))
	}
	if was.Open != is.Open || !was.To.Equal(is.To) {
		changed = append(changed, between(was.End(now), is.End(now)))
	}
	isSameEvidence := old.Reason == e.Reason && old.Rated == e.Rated && reflect.DeepEqual(old.Clues, e.Clues) &&
		slices.Equal(old.Addresses, e.Addresses) && (!e.IsChange() || slices.Equal(old.Related, e.Related))
	if !isSameEvidence {
		// What followed from a long episode days ago is not linked again for each new pod that it names.
		lately := timeline.Between(is.End(now).Add(-time.Hour), is.End(now))
		changed = append(changed, timeline.Between(is.From.Add(-e.Clues.Delay), is.From), lately)
	}
	return changed
}
