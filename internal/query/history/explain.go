package history

import (
	"context"
	"slices"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/story"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
)

// mostOfAStory is how many episodes of each story a page reads, beside those of its own subjects.
const mostOfAStory = 200

// explain gives a draft its findings, stories and verdict, from the stored episodes that the viewer may see.
func (p *plan) explain(ctx context.Context, d *draft, withEffects bool) error {
	about := stored.EpisodeSet{Objects: stored.ObjectsOf(d.asked), Within: stored.Period{From: d.From, To: d.To}}
	for _, pod := range d.Pods {
		for _, object := range append(document.Above(pod), diagnose.SubjectOf(&pod.Object)) {
			about.Objects = append(about.Objects, episodes.ObjectOf(object))
		}
	}
	for _, w := range d.Workloads {
		about.Objects = append(about.Objects, identityOf(&w.Object))
	}
	for _, r := range d.Resources {
		about.Objects = append(about.Objects, identityOf(&r.Object))
	}
	reader := episodes.Reader{Source: p.store, Clock: p.clock, Depth: stored.WithDetails}
	found, err := reader.Read(ctx, about)
	if err == nil && withEffects {
		found, err = reader.Add(ctx, found, p.restOfStories(found))
	}
	if err == nil {
		found, err = reader.WithCauses(ctx, found)
	}
	if err != nil {
		return err
	}
	found = episodes.Visible(ctx, p.viewer, found)
	if !p.query.Logs {
		for _, e := range found {
			e.HideLastWords()
		}
	}
	p.addPrunedTime(d.Document)
	d.HideObjects(func(cluster string, ref observation.Ref) bool { return access.SeesObject(ctx, p.viewer, cluster, ref) })
	d.Explain(append(found, d.notes...))
	switch {
	case d.Verdict.State != document.Healthy:
	case p.isStale:
		d.Verdict = document.Verdict{State: document.Unknown, Summary: "It has changed since it was last judged."}
	case p.query.Paging.Limit > 0 && len(p.shown) < p.total:
		d.Verdict.Summary = "On this page: " + d.Verdict.Summary
	}
	return nil
}

func (p *plan) restOfStories(some []*story.Episode) stored.EpisodeSet {
	failures := slices.DeleteFunc(slices.Clone(some), func(e *story.Episode) bool { return e.Severity == diagnose.Info })
	rest := stored.EpisodeSet{Stories: episodes.StoriesOf(failures)}
	if p.query.Paging.Limit > 0 {
		rest.MostOfEach = mostOfAStory
	}
	return rest
}

// refresh has some subjects judged now, if they have changed since they last were.
// A replica that does not record their cluster cannot, and shows what the other has stored.
func (p *plan) refresh(ctx context.Context, subjects []stored.ID) {
	p.isStale = p.history.refresh(ctx, subjects) != nil || p.isStale
}

// subjects returns those whose findings the document tells.
func (p *plan) subjects() []stored.ID {
	const most = 500
	subjects := slices.Concat(stored.IDs(p.objects), stored.IDs(p.namedPods), p.shown[:min(len(p.shown), most)])
	for _, pod := range p.namedPods {
		subjects = append(subjects, pod.Owner, pod.Node)
	}
	for _, pod := range p.inRange[:min(len(p.inRange), most)] {
		subjects = append(subjects, pod.Workload)
	}
	return subjects
}

// judgeAlarmed has what seems newly broken in the plan's namespaces judged now, so that
// a list which puts the troubled first has it. It reports whether there was any.
func (p *plan) judgeAlarmed(ctx context.Context) bool {
	const most = 100
	scopes := p.group().Scopes
	for _, object := range p.objects {
		scopes = append(scopes, object.Scope)
	}
	var subjects []stored.ID
	for _, alarm := range observation.Urgent {
		alarmed, err := p.store.Alarmed(ctx, stored.Pass{Scopes: scopes}, alarm, most)
		p.isStale = p.isStale || err != nil || len(alarmed) == most
		for _, waiting := range alarmed {
			subjects = append(subjects, waiting.ID)
		}
	}
	p.refresh(ctx, subjects)
	return len(subjects) > 0
}
