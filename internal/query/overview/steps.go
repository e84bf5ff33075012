package overview

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/base/refusal"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
)

// A Detail is one story as its page shows it.
type Detail struct {
	Entry

	// Now is when what is open ends.
	Now time.Time

	// Steps are its first few, each after its cause. HasMore is set if there are others.
	Steps   []Step
	HasMore bool

	// Others are the latest stories of the same trouble.
	Others []*Outline
}

// A Step is one trouble of one workload in a story, for all the replicas and episodes that share it.
type Step struct {
	*story.Episode

	// Home is its pod's workload, or else its own subject. HasPage is set if the viewer can open that.
	Home    document.Subject
	HasPage bool

	// Pods counts those that had it, and Marks say when any did.
	Pods  int
	Marks []Mark

	// Parent is the index of the step that it follows from, or -1.
	Parent int
}

// Span returns the time from its first beginning to its last end.
func (s Step) Span() timeline.Span {
	span := s.Marks[0].Span
	for _, mark := range s.Marks {
		span = story.Hull(span, mark.Span)
	}
	return span
}

// Bounds on a Detail.
const (
	mostSteps  = 60
	mostRead   = 600 // episodes
	mostOthers = 10
)

// Story returns what the viewer may see of the story that an ID leads to. That has another ID if it has taken in the one asked for.
func (v *View) Story(ctx context.Context, id string) (*Detail, error) {
	missing := refusal.New(refusal.ErrNotFound, "story", "there is no such story that you may see; its history may have been pruned")
	id, err := v.store.StoryOf(ctx, id)
	if errors.Is(err, stored.ErrNotFound) {
		return nil, missing
	}
	if err != nil {
		return nil, err
	}
	q, err := v.newQuery(ctx, Filter{})
	if err != nil {
		return nil, err
	}
	q.Mutes = nil // a link works whatever is muted
	entries, err := v.entries(ctx, q, []*Outline{{ID: id}})
	if err != nil || len(entries) == 0 {
		return nil, cmp.Or(err, missing)
	}
	d := &Detail{Entry: entries[0], Now: q.clock.KnownUntil(entries[0].Subject.Cluster)}

	reader := episodes.Reader{Source: v.store, Clock: q.clock, Depth: stored.WithDetails}
	all, err := reader.Read(ctx, stored.EpisodeSet{Stories: []string{id}, MostOfEach: mostRead})
	if err == nil {
		all, err = reader.WithCauses(ctx, all)
	}
	if err != nil {
		return nil, err
	}
	ordered := story.Order(episodes.Visible(ctx, v.viewer, all))
	story.KeepOnePatch(ordered)
	d.Steps = stepsOf(ordered)
	d.HasMore = len(d.Steps) > mostSteps || len(all) >= mostRead
	d.Steps = d.Steps[:min(len(d.Steps), mostSteps)]
	if len(d.Steps) == 0 {
		return nil, missing
	}
	findings := make([]*diagnose.Finding, len(d.Steps))
	for i, step := range d.Steps {
		d.Steps[i].HasPage, findings[i] = !step.SpansWorkloads() && v.hasPage(ctx, step.Home), &step.Finding
	}
	d.Fix = story.FixOf(findings[0], findings)
	d.Others, err = v.othersLike(ctx, q, d)
	return d, err
}

// stepsOf folds ordered episodes into steps, and puts those that share a cause in the order of their beginnings.
func stepsOf(ordered []*story.Episode) []Step {
	type likeness struct {
		owner diagnose.Subject
		about string
		code  string
	}
	var steps []Step
	places, stepOf, pods := map[likeness]int{}, map[string]int{"": -1}, map[int]map[string]bool{}
	for _, e := range ordered {
		like := likeness{e.Owner(), e.Subject.Kind + "/" + e.Subject.Name, e.Code}
		if e.Subject.UID != "" {
			like.about = e.Subject.Container
		}
		place, seen := places[like]
		if !seen {
			home := e.Subject
			if e.Subject.UID != "" {
				home = story.HomeOf(&e.Finding)
			}
			place, places[like], pods[len(steps)] = len(steps), len(steps), map[string]bool{}
			steps = append(steps, Step{Episode: e, Home: document.SubjectOf(home), Parent: stepOf[e.Cause]})
		}
		stepOf[e.Key] = place
		steps[place].Marks = append(steps[place].Marks, Mark{e.Span(), e.Severity})
		if e.Subject.UID != "" {
			pods[place][e.Subject.UID] = true
		}
	}

	children := map[int][]int{}
	for i := range steps {
		steps[i].Pods, steps[i].Marks = len(pods[i]), fewerMarks(steps[i].Marks)
		children[steps[i].Parent] = append(children[steps[i].Parent], i)
	}
	var sorted []Step
	var add func(parent, place int)
	add = func(parent, place int) {
		if parent >= 0 {
			slices.SortStableFunc(children[parent], func(a, b int) int { return steps[a].Span().From.Compare(steps[b].Span().From) })
		}
		for _, child := range children[parent] {
			step := steps[child]
			step.Parent = place
			sorted = append(sorted, step)
			add(child, len(sorted)-1)
		}
	}
	add(-1, -1)
	return sorted
}

func (v *View) othersLike(ctx context.Context, q *query, d *Detail) ([]*Outline, error) {
	if d.pattern == "" {
		return nil, nil
	}
	troubles, err := v.store.TroublesLike(ctx, q.Filter, d.ID, d.pattern)
	others := outlinesOf(troubles)
	slices.SortFunc(others, func(a, b *Outline) int { return b.Span.From.Compare(a.Span.From) })
	return others[:min(len(others), mostOthers)], err
}

// Window returns the story's time, with some of what came before and after.
func (d *Detail) Window() timeline.Span {
	span := timeline.Between(d.From, d.Span().End(d.Now))
	margin := max(span.Length(d.Now)/12, 20*time.Second)
	return span.Widened(margin, margin)
}

// Request returns the request for the story's document: at most so many of its workloads and objects, in its window.
func (d *Detail) Request(most int) document.Request {
	window := d.Window()
	request := document.Request{From: window.From, To: window.To}
	for _, step := range d.Steps {
		if step.HasPage && !slices.Contains(request.Subjects, step.Home) && len(request.Subjects) < most {
			request.Subjects = append(request.Subjects, step.Home)
		}
	}
	return request
}
