package history

import (
	"context"
	"slices"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/base/paging"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// A plan is a query, with the subjects and pods that its document is to have.
type plan struct {
	*View
	*selection
	query Query

	members []stored.Member // of the objects and namespaces
	inRange []stored.Member // of those
	shown   []stored.ID     // of those

	clock stored.Clock
	now   time.Time // when the document stands

	// isStale is set if its subjects have changed, and could not be judged again.
	isStale bool
}

func (v *View) plan(ctx context.Context, q Query) (*plan, error) {
	if _, err := q.Paging.Check(0); err != nil {
		return nil, err
	}
	selected, err := v.selectSubjects(ctx, q.Request, q.Newest)
	if err != nil {
		return nil, err
	}
	members, err := v.members(ctx, selected)
	if err != nil {
		return nil, err
	}
	clock, err := v.store.Clock(ctx)
	if err != nil {
		return nil, err
	}
	p := &plan{View: v, selection: selected, query: q, members: members, clock: clock, now: clock.Now(selected.clusters()...)}
	p.inRange = livingIn(members, p.request.Span())
	p.shown = stored.MemberIDs(p.inRange)
	if q.Paging.Limit > 0 {
		p.shown = paging.Of(p.shown, q.Paging)
	}
	p.refresh(ctx)
	return p, nil
}

func (s *selection) clusters() []string {
	clusters := access.Scopes{List: s.namespaces}.Clusters()
	for _, subject := range slices.Concat(s.objects, s.namedPods) {
		clusters = append(clusters, subject.Cluster)
	}
	slices.Sort(clusters)
	return slices.Compact(clusters)
}

func livingIn(pods []stored.Member, span timeline.Span) []stored.Member {
	var living []stored.Member
	for _, pod := range pods {
		life := timeline.Span{From: pod.Created, To: pod.Gone, Open: pod.Gone.IsZero()}
		if life.Overlaps(span) {
			living = append(living, pod)
		}
	}
	return living
}

// spansWorkloads reports whether it asks for a namespace or a node.
func (p *plan) spansWorkloads() bool { return len(p.namespaces)+len(p.group().Nodes) > 0 }

// addPrunedTime draws as gaps the parts of the document's time from which history has been pruned.
func (p *plan) addPrunedTime(doc *document.Document) {
	from := doc.From
	if from.IsZero() {
		from = doc.Extent().From
	}
	var gaps []timeline.Gap
	for _, name := range p.clusters() {
		start := from
		add := func(until time.Time, reason string) {
			if until.After(start) {
				resources := []observation.Resource{observation.SlicesResource, observation.EventsResource, observation.PodsResource}
				gaps = append(gaps, timeline.Gap{Span: timeline.Between(start, until), Reason: reason, Cluster: name, Resources: resources})
				start = until
			}
		}
		cluster := p.clock.Clusters[name]
		add(cluster.PrunedTo, stored.PrunedReason)
		// That other pods are missing takes nothing from a pod's own page.
		if len(p.objects)+len(p.namespaces) > 0 {
			add(cluster.ThinnedTo, stored.ThinnedReason)
		}
	}
	doc.Gaps = slices.Insert(slices.Clip(doc.Gaps), 0, gaps...)
}
