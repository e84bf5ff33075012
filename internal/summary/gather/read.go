package gather

import (
	"slices"
	"time"

	"podline/internal/base/pick"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// This file reads subjects that are to be judged.

func hasPods(s stored.Subject) bool { return s.Kind == observation.ServiceKind || s.MayOwnPods() }

// Divide cuts subjects into runs that can each be read within a number of observations, or that have only one.
func (g *Gatherer) Divide(subjects []stored.Subject, most int) [][]stored.Subject {
	const perMember = 5 // a guess, which is enough to keep large workloads apart
	g.lookUp(pick.Where(subjects, hasPods))
	ids := stored.IDs(subjects)
	for _, s := range subjects {
		ids = append(ids, g.readWith(s)...)
	}
	sizes := g.sizes(slices.Compact(slices.Sorted(slices.Values(ids))), most)
	var runs [][]stored.Subject
	from, spent := 0, 0
	for i, s := range subjects {
		whole := 0
		for _, pod := range g.readWith(s) {
			whole += sizes[pod]
		}
		cost := sizes[s.ID] + max(whole, perMember*len(g.podsOf[s.ID]))
		if spent += cost; spent > most && i > from {
			runs, from, spent = append(runs, subjects[from:i]), i, cost
		}
	}
	return append(runs, subjects[from:])
}

// readWith returns the pods that are read whole with a workload, however long their history: that is where a near miss is likeliest.
func (g *Gatherer) readWith(s stored.Subject) []stored.ID {
	if !s.MayOwnPods() {
		return nil
	}
	return stored.MemberIDs(first(g.podsOf[s.ID], newestPods))
}

// Read reads some subjects, with what diagnose.Inputs says that they always come with.
func (g *Gatherer) Read(subjects []stored.Subject) {
	const usualEach = 16
	g.observations = slices.Grow(g.observations, usualEach*len(subjects))
	objects := pick.Where(subjects, func(s stored.Subject) bool { return !s.IsPod() })
	g.group(objects, pick.Where(subjects, func(s stored.Subject) bool { return s.IsPod() }), nil)

	withPods := pick.Where(objects, hasPods)
	g.lookUp(withPods)
	var whole, counted, outlined, listed []stored.ID
	for _, object := range withPods {
		members := g.podsOf[object.ID]
		if object.MayOwnPods() {
			whole = append(whole, g.readWith(object)...)
			counted = append(counted, stored.MemberIDs(first(members, MostCounted))...)
			continue
		}
		newest := slices.SortedStableFunc(slices.Values(members), func(a, b stored.Member) int { return b.Created.Compare(a.Created) })
		outlined = append(outlined, stored.MemberIDs(first(newest, newestPods))...)
		listed = append(listed, stored.MemberIDs(first(members, mostOutlines))...)
	}
	owned := g.Subjects(counted)
	unread := pick.Where(owned, func(pod stored.Subject) bool { return g.depthOf(pod.ID) < Whole })
	sizes := g.sizes(stored.IDs(unread), recentObservations+1)
	g.whole(slices.Concat(g.Subjects(whole), pick.Where(unread, func(pod stored.Subject) bool { return sizes[pod.ID] <= recentObservations })))
	described := slices.Concat(owned, g.Subjects(outlined))
	g.outlines(described)
	g.owners(described, time.Time{})
	g.coverage(described)
	g.endpoints(g.Subjects(listed))
}

// Activity is how many observations a subject was judged by, and when the last of them changed something.
type Activity struct {
	Size    int
	Changed time.Time
}

// Activity returns that of a subject and its pods.
func (g *Gatherer) Activity(id stored.ID) (a Activity) {
	// A stored piece is judged about this many times as quickly as its observations would be.
	const quicker = 4
	for _, id := range append(stored.MemberIDs(g.podsOf[id]), id) {
		if r := g.records[id]; r != nil {
			a.Size += r.Size + r.inputSize + r.Pieces*PieceSize/quicker
			if r.Changed.After(a.Changed) {
				a.Changed = r.Changed
			}
		}
	}
	return a
}

// AllPodsOf returns the pods of a workload or Service that has been read, unless there are so many that some were left out.
func (g *Gatherer) AllPodsOf(id stored.ID) []stored.Member {
	if len(g.podsOf[id]) > Judging.Pods {
		return nil
	}
	return g.podsOf[id]
}
