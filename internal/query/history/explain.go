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
		for i := range found {
			found[i].HideLastWords()
		}
	}
	p.addPrunedTime(d.Document)
	d.HideObjects(func(cluster string, ref observation.Ref) bool { return access.SeesObject(ctx, p.viewer, cluster, ref) })
	d.Explain(append(found, d.notes...))
	if p.isStale && d.Verdict.State == document.Healthy {
		d.Verdict = document.Verdict{State: document.Unknown, Summary: "It has changed since it was last judged."}
	}
	return nil
}

func (p *plan) restOfStories(some []story.Episode) stored.EpisodeSet {
	failures := slices.DeleteFunc(slices.Clone(some), func(e story.Episode) bool { return e.Severity == diagnose.Info })
	rest := stored.EpisodeSet{Stories: episodes.StoriesOf(failures)}
	if p.query.Paging.Limit > 0 {
		rest.MostOfEach = mostOfAStory
	}
	return rest
}

// refresh has the plan's subjects judged now, if they have changed since they last were.
// A replica that does not record their cluster cannot, and shows what the other has stored.
func (p *plan) refresh(ctx context.Context) {
	const most = 500
	subjects := slices.Concat(stored.IDs(p.objects), stored.IDs(p.namedPods), p.shown[:min(len(p.shown), most)])
	for _, pod := range p.namedPods {
		subjects = append(subjects, pod.Owner, pod.Node)
	}
	for _, pod := range p.inRange[:min(len(p.inRange), most)] {
		subjects = append(subjects, pod.Workload)
	}
	p.isStale = p.history.refresh(ctx, subjects) != nil
}
