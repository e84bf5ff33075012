package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/observation"
	"podline/internal/query/overview"
	"podline/internal/store/stored"
)

// An announcement is a story that people have been notified of.
type announcement struct {
	Story Story

	// Workloads are those that the story had reached. If its ID goes out of use, their stories stand for it.
	Workloads []stored.ID

	// At is when it was sent, and Told with what severity. The story's own may have risen since.
	At   time.Time
	Told diagnose.Severity

	// Ended is set while nothing in the story holds.
	Ended time.Time

	// Resolved is set once its end has been sent. It is kept until its story is too old to be news.
	Resolved bool `json:",omitempty"`
}

func (n *Notifier) allAnnouncements(ctx context.Context) ([]*announcement, error) {
	rows, err := n.store.Announcements(ctx)
	all := make([]*announcement, len(rows))
	for i, row := range rows {
		body, err := observation.MaskJSON(row.Body)
		if err := cmp.Or(err, json.Unmarshal(body, &all[i])); err != nil {
			return nil, err
		}
	}
	return all, err
}

// announcements returns those whose end has not been sent.
func (n *Notifier) announcements(ctx context.Context) ([]*announcement, error) {
	all, err := n.allAnnouncements(ctx)
	return slices.DeleteFunc(all, func(a *announcement) bool { return a.Resolved }), err
}

const (
	// stale is how long after its end a story is no longer news, as when an import or a new rule brings it to light.
	stale = 15 * time.Minute

	// worsening is how long after its message a story may be sent again, for having become worse.
	worsening = 10 * time.Minute
)

// A review compares what has been announced with the stories.
type review struct {
	*Notifier
	clock   stored.Clock
	filter  overview.Filter
	stories []*overview.Outline
	byID    map[string]*overview.Outline
	sent    map[string]*announcement
	result  stored.Dispatch
}

// Review announces the stories that have had time to form, and the ends of those that are over.
func (n *Notifier) Review(ctx context.Context) error {
	r, err := n.newReview(ctx)
	if err != nil {
		return err
	}
	since, err := n.store.NotifyingSince(ctx)
	if err != nil {
		return err
	}
	followed := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(r.sent)) {
		a := r.sent[id]
		stories := r.storiesOf(a)
		for _, story := range stories {
			followed[story.ID] = true
		}
		r.follow(a, stories)
	}

	var news []*overview.Outline
	waiting := map[string]time.Time{}
	for _, story := range r.stories {
		a := r.sent[story.ID]
		isNew := !followed[story.ID] && (story.Span.Open || !story.Span.To.Before(since))
		if isNew || (a != nil && r.isNewsAgain(a, story)) {
			waiting[story.ID] = cmp.Or(n.waiting[story.ID], r.clock.Wall)
			if r.clock.Wall.Sub(waiting[story.ID]) >= n.Wait {
				news = append(news, story)
			}
		}
	}
	n.waiting = waiting
	if err := r.announce(ctx, news); err != nil || len(r.result.Announcements) == 0 {
		return err
	}
	return n.store.Dispatch(ctx, r.result)
}

func (n *Notifier) newReview(ctx context.Context) (*review, error) {
	clock, err := n.store.Clock(ctx)
	if err != nil {
		return nil, err
	}
	for _, cluster := range n.recorded() {
		if n.unheard[cluster].IsZero() || clock.KnownUntil(cluster).Before(clock.Wall) {
			n.unheard[cluster] = clock.Wall
		}
	}
	r := &review{Notifier: n, clock: clock, byID: map[string]*overview.Outline{}, sent: map[string]*announcement{}}
	r.filter = overview.Filter{From: clock.Wall.Add(-stale - n.Wait), To: clock.Wall.Add(time.Minute), Severity: n.Severity}
	if r.stories, err = n.overview.Outlines(ctx, r.filter); err != nil {
		return nil, err
	}
	for _, story := range r.stories {
		r.byID[story.ID] = story
	}
	all, err := n.allAnnouncements(ctx)
	for _, a := range all {
		r.sent[a.Story.ID] = a
	}
	return r, err
}

// storiesOf returns what an announcement is about now. Its story may have turned out to be part of another.
func (r *review) storiesOf(a *announcement) []*overview.Outline {
	if story := r.byID[a.Story.ID]; story != nil {
		return []*overview.Outline{story}
	}
	knownBy := cmp.Or(a.Ended, r.clock.Wall)
	return slices.DeleteFunc(slices.Clone(r.stories), func(story *overview.Outline) bool {
		wasThere := !story.Span.From.After(a.At) && (story.Span.Open || !story.Span.To.Before(a.Story.Began)) && !story.Span.From.After(knownBy)
		return !wasThere || !slices.ContainsFunc(story.Workloads, func(id stored.ID) bool { return slices.Contains(a.Workloads, id) })
	})
}

// isNewsAgain reports whether a story has reopened since its end was sent, or has become worse long after its message.
func (r *review) isNewsAgain(a *announcement, story *overview.Outline) bool {
	if a.Resolved {
		return story.Span.Open || story.Span.To.Sub(a.Ended) > r.Quiet
	}
	return story.Severity.Rank() > a.Told.Rank() && r.clock.Wall.Sub(a.At) >= worsening
}

func (r *review) announce(ctx context.Context, stories []*overview.Outline) error {
	if len(stories) == 0 {
		return nil
	}
	entries, err := r.overview.Entries(ctx, r.filter, stories)
	for i := range entries {
		entry := &entries[i]
		a := &announcement{Story: storyOf(entry, r.BaseURL), Workloads: r.byID[entry.ID].Workloads, At: r.clock.Wall, Told: entry.Severity}
		if err := r.label(ctx, &a.Story); err != nil {
			return err
		}
		r.keep(a)
		r.send(Opened, a.Story)
	}
	return err
}

// follow notes when an announced story worsens or ends, and sends its end once that has lasted.
func (r *review) follow(a *announcement, stories []*overview.Outline) {
	if a.Resolved {
		if len(stories) == 0 {
			r.result.Announcements = append(r.result.Announcements, stored.Announcement{ID: a.Story.ID})
		}
		return
	}
	now := r.clock.Wall
	ended := endOf(a, stories, now)
	if !ended.Equal(a.Ended) {
		a.Ended = ended
		r.keep(a)
	}
	for _, story := range stories {
		r.raise(a, story.Severity)
	}
	switch {
	case slices.ContainsFunc(stories, func(story *overview.Outline) bool { return r.isToldByAnother(a, story) }):
		a.Story.Superseded, a.Ended = true, now
		r.resolve(a)
	case !ended.IsZero() && now.Sub(ended) >= r.Quiet && r.hasWatchedSince(a.Story.Finding.Subject.Cluster, ended):
		r.resolve(a)
	}
}

// isToldByAnother reports whether an announcement's story has become part of one that has its own.
func (r *review) isToldByAnother(a *announcement, story *overview.Outline) bool {
	other := r.sent[story.ID]
	return other != nil && other != a && !other.Resolved && a.Ended.IsZero()
}

// raise replaces the alert of a story that has become worse, since Alertmanager pages by an alert's severity.
func (r *review) raise(a *announcement, severity diagnose.Severity) {
	if severity.Rank() <= a.Story.Severity.Rank() {
		return
	}
	before := a.Story
	a.Story.Severity = severity
	r.keep(a)
	for _, receiver := range r.Receivers {
		if _, isAlerting := receiver.(*alertmanager); isAlerting {
			r.sendTo(receiver, newMessage(Resolved, before, r.clock.Wall))
			r.sendTo(receiver, newMessage(Opened, a.Story, r.clock.Wall))
		}
	}
}

// hasWatchedSince distinguishes an end from a silence: a finding also stops where contact with its
// cluster was lost, and goes on only once its subject has been summarised again.
func (r *review) hasWatchedSince(cluster string, ended time.Time) bool {
	if !slices.Contains(r.recorded(), cluster) {
		return true // nothing more will be heard
	}
	return r.clock.Clusters[cluster].Contact.After(ended) && r.clock.Wall.Sub(r.unheard[cluster]) >= r.Quiet
}

// endOf returns when an announcement's stories ended, or zero while one goes on.
func endOf(a *announcement, stories []*overview.Outline, now time.Time) time.Time {
	ended := a.Ended
	for _, story := range stories {
		if story.Span.Open {
			return time.Time{}
		}
		if story.Span.To.After(ended) {
			ended = story.Span.To
		}
	}
	return cmp.Or(ended, now)
}

func (r *review) resolve(a *announcement) {
	story := a.Story
	story.Ended = a.Ended
	story.Finding.Open, story.Finding.To = false, a.Ended
	a.Resolved = true
	r.keep(a)
	r.send(Resolved, story)
}

func (r *review) keep(a *announcement) {
	r.result.Announcements = append(r.result.Announcements, stored.Announcement{ID: a.Story.ID, Body: encode(a)})
}

func (r *review) send(kind string, story Story) {
	message := newMessage(kind, story, r.clock.Wall)
	for _, receiver := range r.Receivers {
		if _, isChat := receiver.(*slack); !isChat || !story.Superseded {
			r.sendTo(receiver, message)
		}
	}
}

func (r *review) sendTo(receiver Receiver, message Message) {
	r.result.Messages = append(r.result.Messages, stored.Message{Receiver: receiver.name(), Body: encode(message)})
}

// encode is for this package's own types, which always encode.
func encode(value any) []byte {
	body, _ := json.Marshal(value)
	return body
}
