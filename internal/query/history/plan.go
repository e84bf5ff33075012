package history

import (
	"cmp"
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
	total   int             // in range, which may be more than members holds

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
	clock, err := v.store.Clock(ctx)
	if err != nil {
		return nil, err
	}
	p := &plan{View: v, selection: selected, query: q, clock: clock, now: clock.Now(selected.clusters()...)}
	if err := p.choosePods(ctx); err != nil {
		return nil, err
	}
	p.refresh(ctx, p.subjects())
	return p, nil
}

// manyPods is the most that a page looks at to choose its own, and reads in outline beside those.
const manyPods = 300

func (p *plan) choosePods(ctx context.Context) (err error) {
	if isChosen, err := p.chooseAmongMany(ctx); isChosen || err != nil {
		return err
	}
	p.members, err = p.View.members(ctx, p.selection)
	p.inRange = livingIn(p.members, p.request.Span())
	p.shown, p.total = stored.MemberIDs(p.inRange), len(p.inRange)
	if p.query.Paging.Limit > 0 {
		p.shown = paging.Of(p.shown, p.query.Paging)
	}
	return err
}

// chooseAmongMany takes a page of a large namespace or workload from the list of pods, which is indexed for that. A pod is in it once it is summarised.
func (p *plan) chooseAmongMany(ctx context.Context) (isChosen bool, err error) {
	group, part := p.group(), p.query.Paging
	f := stored.Filter{From: p.request.From, To: p.request.To, Scopes: stored.Scopes{IDs: group.Scopes}}
	switch {
	case part.Limit == 0 || len(p.request.Subjects) != 1 || len(group.Scopes)+len(group.Workloads) == 0:
		return false, nil
	case len(group.Workloads) > 0:
		f.Scopes.All, f.Workloads = true, group.Workloads
	}
	pods, total, err := p.store.Pods(ctx, f, part.Offset, part.Limit)
	if err != nil || total <= manyPods {
		return false, err
	}
	if p.judgeAlarmed(ctx) {
		if pods, total, err = p.store.Pods(ctx, f, part.Offset, part.Limit); err != nil {
			return false, err
		}
	}
	for _, pod := range pods {
		p.members = append(p.members, stored.Member{ID: pod.ID, Workload: pod.Workload, Created: pod.From, Gone: pod.To})
	}
	p.inRange, p.shown, p.total = p.members, stored.MemberIDs(p.members), total
	// Where no ReplicaSets tell of its rollouts, its latest pods do.
	const anyTime = 10 * 365 * 24 * time.Hour
	latest, err := p.store.CreatedAround(ctx, group.Workloads, cmp.Or(f.To, p.now), anyTime, manyPods/2)
	for _, pod := range latest {
		p.members = append(p.members, stored.Member{ID: pod.ID, Created: pod.Created, Gone: pod.Gone})
	}
	return true, err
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
