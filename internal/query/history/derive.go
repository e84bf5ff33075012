package history

import (
	"context"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/gather"
)

// A draft is a document that has its timeline, and has yet to be explained.
type draft struct {
	*document.Document

	// asked are the objects other than pods that it is about.
	asked []stored.Subject
	notes []*story.Episode
}

func identityOf(o *timeline.Object) stored.Object {
	return stored.Object{Cluster: o.Cluster, Ref: o.Ref}.Identity()
}

func identitiesOf(subjects []stored.Subject) map[stored.Object]bool {
	identities := make(map[stored.Object]bool, len(subjects))
	for _, s := range subjects {
		identities[s.Object().Identity()] = true
	}
	return identities
}

// derive builds the plan's timeline. It reads all the pods of its objects if it can, and otherwise those that are shown.
func (p *plan) derive(ctx context.Context, g *gather.Gatherer) (*draft, error) {
	inScopes, err := p.scopeObjects(ctx, p.selection)
	if err != nil {
		return nil, err
	}
	asked := slices.Concat(p.objects, inScopes)
	inFull := p.affordsAll(g, asked)

	g.Pods(p.namedPods)
	if inFull {
		g.Group(asked, stored.MemberIDs(p.members), nil)
	} else {
		counted := p.counted(g)
		g.Group(p.objects, p.shown, counted[:min(len(counted), p.mostOutlined())])
		if len(p.group().Services) > 0 {
			g.Listed(counted)
		}
	}
	const mostFollowed = 20
	for _, pod := range p.namedPods[:min(len(p.namedPods), mostFollowed)] {
		g.Successors(pod)
	}
	g.Drawn(p.objects)

	pods := append(g.Subjects(p.shown), p.namedPods...)
	request := p.askingFor(slices.Concat(p.objects, p.namedPods), nil)
	switch {
	case inFull:
		request = p.askingFor(slices.Concat(p.objects, p.namedPods), p.namespaces)
	case len(p.namespaces) > 0:
		request = p.askingFor(slices.Concat(p.objects, pods), nil)
	}
	if g.Err() != nil {
		return nil, g.Err()
	}
	world := g.Timeline(p.now)
	d := &draft{Document: request.Draw(world), asked: asked}
	d.Request = p.request

	// A paste can show a pod that the store cannot place, so a document that has all its pods keeps any.
	if hasAllPods := inFull && len(p.shown) == p.total && len(p.group().Nodes) == 0; !hasAllPods {
		isShown := identitiesOf(pods)
		d.Pods = slices.DeleteFunc(d.Pods, func(pod *timeline.Pod) bool { return !isShown[identityOf(&pod.Object)] })
	}
	judge := diagnose.NewJudge(world)
	for _, pod := range d.Pods {
		d.notes = append(d.notes, judge.Notes(world.Find(pod.Cluster, pod.Ref).(*timeline.Pod))...)
	}
	p.dropLogs(ctx, d.Document)
	return d, nil
}

func (p *plan) affordsAll(g *gather.Gatherer, asked []stored.Subject) bool {
	// One page of several needs only its own pods whole.
	if len(p.shown) < p.total && p.query.Paging.Limit > 0 {
		return false
	}
	budget := gather.Judging
	if p.query.Paging.Limit == 0 && len(p.shown) > 0 {
		budget = onePiece
	}
	const objectsPerPod = 4
	return len(asked) <= budget.Pods*objectsPerPod && g.Fits(budget, stored.MemberIDs(p.members))
}

// counted returns the pods that the lanes of the named workloads and Services count, shown or not.
func (p *plan) counted(g *gather.Gatherer) []stored.ID {
	members := p.members
	if p.spansWorkloads() {
		members = g.Members(slices.DeleteFunc(slices.Clone(p.objects), func(s stored.Subject) bool { return s.Kind == observation.NodeKind })...)
	}
	return stored.MemberIDs(livingIn(members, p.request.Span().Widened(time.Hour, time.Hour)))
}

// mostOutlined returns how many of those are read for how they came and went. Of a Service's others, the endpoints are enough.
func (p *plan) mostOutlined() int {
	if p.query.Paging.Limit > 0 {
		return manyPods
	}
	return gather.MostCounted
}

// askingFor returns a request for just some subjects and namespaces, whatever else has been read beside them.
func (p *plan) askingFor(subjects []stored.Subject, namespaces []stored.Scope) document.Request {
	request := document.Request{From: p.request.From, To: p.request.To}
	for _, s := range subjects {
		request.Subjects = append(request.Subjects, subjectOf(&s))
	}
	// The scope with no name, which only those see who see every namespace, stands for its whole cluster.
	whole := map[string]bool{}
	for _, scope := range namespaces {
		if !whole[scope.Cluster] {
			whole[scope.Cluster] = scope.Namespace == ""
			request.Subjects = append(request.Subjects, document.Subject{Cluster: scope.Cluster, Namespace: scope.Namespace})
		}
	}
	if len(request.Subjects) == 0 {
		// An empty list would ask for everything.
		request.Subjects = []document.Subject{{Kind: observation.ClusterKind}}
	}
	return request
}

func (p *plan) showsLogs(ctx context.Context, cluster, namespace string) bool {
	return p.query.Logs && p.viewer.SeesLogs(ctx, cluster, namespace)
}

// dropLogs takes out the logs that are not to be shown.
func (p *plan) dropLogs(ctx context.Context, doc *document.Document) {
	for _, pod := range doc.Pods {
		for _, c := range pod.Containers {
			for i := range c.Runs {
				if c.Runs[i].Log != "" && !p.showsLogs(ctx, pod.Cluster, pod.Namespace) {
					c.Runs[i].Log = ""
				}
			}
		}
	}
}
