package history

import (
	"context"
	"slices"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/timeline"
	"podline/internal/base/paging"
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

func (p *plan) isOnePod() bool { return len(p.namedPods) == 1 && len(p.objects)+len(p.namespaces) == 0 }

// spansWorkloads reports whether it asks for a namespace or a node.
func (p *plan) spansWorkloads() bool { return len(p.namespaces)+len(p.group().Nodes) > 0 }
