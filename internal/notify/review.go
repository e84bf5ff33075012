package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/observation"
	"podline/internal/query/overview"
	"podline/internal/store/stored"
)

// An announcement is a story that has been told, with what is needed to know it again.
type announcement struct {
	Story Story

	// Root is zero for a shared onset.
	Root      stored.ID
	Workloads []stored.ID

	Page document.Subject

	// At is when it was told, and Told with what severity. The story's own may have risen since.
	At   time.Time
	Told diagnose.Severity

	// Ended is set while nothing in the story holds.
	Ended time.Time
}

func (n *Notifier) announcements(ctx context.Context) ([]*announcement, error) {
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

// A review compares what has been announced with the overview.
type review struct {
	*Notifier
	clock   stored.Clock
	stories []overview.Outline
	told    []*announcement
	result  stored.Dispatch
}

// Review announces the stories whose notices have waited long enough, and the ends of those that are over.
func (n *Notifier) Review(ctx context.Context) error {
	notices, err := n.store.Notices(ctx, n.store.Now().Add(-n.Wait))
	if err != nil {
		return err
	}
	r := &review{Notifier: n}
	r.told, err = n.announcements(ctx)
	if err != nil || len(notices)+len(r.told) == 0 {
		return err
	}
	r.clock, err = n.store.Clock(ctx)
	if err != nil {
		return err
	}
	for _, cluster := range n.recorded() {
		if n.unheard[cluster].IsZero() || r.clock.KnownUntil(cluster).Before(r.clock.Wall) {
			n.unheard[cluster] = r.clock.Wall
		}
	}
	filter := overview.Filter{From: r.clock.Wall.Add(-n.Quiet), To: r.clock.Wall.Add(time.Minute), Severity: n.Severity}
	noticed := map[stored.ID]bool{}
	for _, notice := range notices {
		noticed[notice.Workload] = true
		r.result.Notices = append(r.result.Notices, notice.ID)
		if notice.Held.Before(filter.From) {
			filter.From = notice.Held
		}
	}
	r.stories, err = n.overview.Outlines(ctx, filter)
	if err != nil {
		return err
	}

	for _, story := range r.stories {
		if !slices.ContainsFunc(story.Workloads, func(id stored.ID) bool { return noticed[id] }) {
			continue
		}
		if err := r.announceIfNew(story); err != nil {
			return err
		}
	}
	for _, a := range r.told {
		r.follow(a)
	}
	if len(notices)+len(r.result.Announcements) == 0 {
		return nil
	}
	return n.store.Dispatch(ctx, r.result)
}

// is reports whether a story is the one that was announced.
func (a *announcement) is(story overview.Outline) bool {
	if a.Root != 0 {
		return story.Root == a.Root
	}
	// A shared onset grows, and falls apart into its workloads' own stories as it leaves the range.
	const together = 2 * time.Minute
	beganTogether := story.Span.From.Sub(a.Story.Began).Abs() <= together
	return beganTogether && slices.ContainsFunc(story.Workloads, func(id stored.ID) bool { return slices.Contains(a.Workloads, id) })
}

// worsening is how long after its message a story may be told again, for a worse failure of another kind.
// Without it, a workload's lasting warning would hide its outage.
const worsening = 10 * time.Minute

func (r *review) announceIfNew(story overview.Outline) error {
	i := slices.IndexFunc(r.told, func(a *announcement) bool { return a.is(story) })
	if i >= 0 {
		earlier := r.told[i]
		r.raise(earlier, story.Severity)
		if story.Severity.Rank() <= earlier.Told.Rank() || r.clock.Wall.Sub(earlier.At) < worsening {
			return nil
		}
	}
	entry, err := story.Entry()
	if entry == nil {
		return err
	}
	if i >= 0 {
		earlier := r.told[i]
		if entry.Lead.Code == earlier.Story.Finding.Code {
			return nil
		}
		earlier.Story.Superseded, earlier.Ended = true, r.clock.Wall
		r.resolve(earlier)
		r.told = slices.Delete(r.told, i, i+1)
	}
	a := &announcement{
		Story: storyOf(entry, r.clock.Wall), Root: story.Root, Workloads: story.Workloads,
		Page: entry.Answer, At: r.clock.Wall, Told: entry.Severity,
	}
	// A workload's page shows all its replicas, and outlasts them.
	if entry.Lead.Workload != nil && a.Page.UID != "" {
		a.Page.Kind, a.Page.Name, a.Page.UID = entry.Lead.Workload.Kind, entry.Lead.Workload.Name, ""
	}
	a.Story.URL = a.Story.link(r.BaseURL, a.Page)
	r.told = append(r.told, a)
	r.keep(a)
	r.send(Opened, a.Story)
	return nil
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

// follow notes when an announced story ends, and tells of that once it has stayed so.
func (r *review) follow(a *announcement) {
	now := r.clock.Wall
	ended := r.endOf(a)
	if !ended.Equal(a.Ended) {
		a.Ended = ended
		r.keep(a)
	}
	if !ended.IsZero() && now.Sub(ended) >= r.Quiet && r.hasWatchedSince(a.Story.Finding.Subject.Cluster, ended) {
		r.resolve(a)
	}
}

// hasWatchedSince tells an end from a silence: a finding also stops where contact with its
// cluster was lost, and goes on only once its subject has been summarised again.
func (r *review) hasWatchedSince(cluster string, ended time.Time) bool {
	if !slices.Contains(r.recorded(), cluster) {
		return true // nothing more will be heard
	}
	return r.clock.Clusters[cluster].Contact.After(ended) && r.clock.Wall.Sub(r.unheard[cluster]) >= r.Quiet
}

// endOf returns when an announced story ended, or zero while it goes on.
func (r *review) endOf(a *announcement) time.Time {
	ended := a.Ended
	for _, story := range r.stories {
		// Its trouble may since have been traced to another's.
		if !a.is(story) && !slices.Contains(story.Workloads, a.Root) {
			continue
		}
		if story.Span.Open {
			return time.Time{}
		}
		if story.Span.To.After(ended) {
			ended = story.Span.To
		}
	}
	if ended.IsZero() {
		return r.clock.Wall
	}
	return ended
}

func (r *review) resolve(a *announcement) {
	story := a.Story
	story.Ended = a.Ended
	story.Finding.Open, story.Finding.To = false, a.Ended
	story.URL = story.link(r.BaseURL, a.Page)
	r.result.Announcements = append(r.result.Announcements, stored.Announcement{ID: story.ID})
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
