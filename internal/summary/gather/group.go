package gather

import (
	"slices"
	"time"

	"podline/internal/store/stored"
)

// Bounds on what is read for a workload or Service.
const (
	mostRevisions = 500 // ReplicaSets or Jobs
	newestPods    = 4

	// A Service's ready count needs every pod, so this is far above its limit of 5,000 endpoints.
	mostOutlines = 30_000

	// MostCounted is how many of a workload's pods are read to tell how they came and went.
	MostCounted = 1000
)

// A Budget is how much may be read whole.
type Budget struct{ Pods, Observations int }

// Judging is how much of a workload, Service or node is judged in full. Of a
// larger one, the pods that matter least are seen in outline only.
var Judging = Budget{Pods: 500, Observations: 40_000}

// Affords returns how many of the pods, from the first, fit in the budget.
func (g *Gatherer) Affords(budget Budget, pods []stored.ID) int {
	const step = 100 // counting stops soon after the budget is spent
	fit, spent := 0, 0
	for some := range slices.Chunk(first(pods, budget.Pods), step) {
		sizes := g.sizes(some, budget.Observations+1)
		for _, pod := range some {
			spent += sizes[pod]
			if spent > budget.Observations {
				return fit
			}
			fit++
		}
	}
	return fit
}

// Fits reports whether all the pods fit in the budget.
func (g *Gatherer) Fits(budget Budget, pods []stored.ID) bool {
	return len(pods) <= budget.Pods && g.Affords(budget, pods) == len(pods)
}

// Members looks up the pods of some workloads, Services or nodes, those that matter most first. The result must not be changed.
func (g *Gatherer) Members(objects ...stored.Subject) []stored.Member {
	if len(objects) != 1 {
		return stored.Distinct(g.members(stored.GroupOf(objects)))
	}
	g.lookUp(objects)
	return g.podsOf[objects[0].ID]
}

// lookUp finds each object's pods, in one query.
func (g *Gatherer) lookUp(objects []stored.Subject) {
	unknown := slices.DeleteFunc(slices.Clone(objects), func(s stored.Subject) bool { return g.podsOf[s.ID] != nil })
	members := g.members(stored.GroupOf(unknown))
	if g.err != nil {
		return
	}
	for _, s := range unknown {
		g.podsOf[s.ID] = []stored.Member{}
	}
	for _, m := range members {
		g.podsOf[m.Of] = append(g.podsOf[m.Of], m)
	}
}

func (g *Gatherer) members(group stored.Group) []stored.Member {
	if group.IsEmpty() {
		return nil
	}
	members, err := g.source.Members(g.ctx, group)
	g.check(err)
	return members
}

// Group reads objects other than pods, some of their pods whole, and the rest in outline.
func (g *Gatherer) Group(objects []stored.Subject, inFull, inOutline []stored.ID) {
	g.group(objects, g.Subjects(inFull), g.Subjects(first(inOutline, mostOutlines)))
}

// Listed reads when Services listed the pods.
func (g *Gatherer) Listed(pods []stored.ID) { g.endpoints(g.Subjects(first(pods, mostOutlines))) }

func (g *Gatherer) group(objects, inFull, inOutline []stored.Subject) {
	g.whole(objects)
	var owners []stored.ID
	for _, object := range objects {
		// What is under another of the objects has come with that.
		if object.MayOwnPods() && g.records[object.Owner] == nil {
			owners = append(owners, object.ID)
		}
	}
	g.whole(g.list(g.source.Revisions(g.ctx, owners, mostRevisions)))
	g.Pods(inFull)
	g.outlines(inOutline)
	g.owners(slices.Concat(objects, inOutline), time.Time{})
	g.coverage(objects)
}

// Histories reads objects other than pods, with as many of the pods whole as can be judged.
func (g *Gatherer) Histories(objects []stored.Subject, pods []stored.ID) {
	fit := g.Affords(Judging, pods)
	g.Group(objects, pods[:fit], pods[fit:])
}
