package gather

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// Bounds on what surrounds a pod, so that its page costs the same in any cluster.
const (
	nearestSiblings = 8 // on each side of a time
	nearestTwins    = 3
	latestRevisions = 20
	mostNamesakes   = 20
)

// DeepestOwner is how far up a chain of owners is followed, since it can be a loop.
const DeepestOwner = 5

// Pods reads the pods whole, with their owners, nodes and Services.
func (g *Gatherer) Pods(pods []stored.Subject) {
	g.whole(pods)
	var fresh []stored.Subject
	for _, pod := range pods {
		if record := g.records[pod.ID]; record != nil && !record.surrounded {
			record.surrounded = true
			fresh = append(fresh, pod)
		}
	}
	if len(fresh) == 0 {
		return
	}
	g.strays(fresh)
	if !g.onlyDraws {
		g.twins(fresh)
	}

	var around []stored.ID
	for _, pod := range fresh {
		around = append(around, pod.Owner, pod.Node)
	}
	for _, m := range g.memberships(stored.IDs(fresh)) {
		g.services[m.Pod] = append(g.services[m.Pod], m.Service)
		around = append(around, m.Service)
	}
	g.recent(g.withOwners(around), lastEnd(fresh))
	g.coverage(fresh)
}

// ServicesOf returns the Services that have listed a pod which Pods has read.
func (g *Gatherer) ServicesOf(pod stored.ID) []stored.ID { return g.services[pod] }

func (g *Gatherer) memberships(pods []stored.ID) []stored.Membership {
	memberships, err := g.source.Memberships(g.ctx, pods)
	g.check(err)
	return memberships
}

// lastEnd returns a time after which nothing bears on the pods, or zero if one has not gone.
func lastEnd(pods []stored.Subject) time.Time {
	if slices.ContainsFunc(pods, func(pod stored.Subject) bool { return pod.Gone.IsZero() }) {
		return time.Time{}
	}
	last := slices.MaxFunc(pods, func(a, b stored.Subject) int { return a.Gone.Compare(b.Gone) })
	return last.Gone.Add(5 * time.Minute)
}

// strays reads what names the pods by something other than their UID, with
// the other pods of that name, to which it may belong instead.
func (g *Gatherer) strays(pods []stored.Subject) {
	strays := g.list(g.source.Strays(g.ctx, stored.IDs(pods)))
	g.whole(strays)
	for _, pod := range pods {
		if pod.UID == "" && pod.Created.IsZero() {
			strays = append(strays, pod)
		}
	}
	for _, stray := range strays {
		g.outlines(first(g.Namesakes(stray), mostNamesakes))
	}
}

// Namesakes looks up the pods that have had a pod's name, newest first.
func (g *Gatherer) Namesakes(pod stored.Subject) []stored.Subject {
	return g.list(g.source.Named(g.ctx, pod.Cluster, pod.Ref))
}

// owners reads the subjects' owners, and theirs.
func (g *Gatherer) owners(subjects []stored.Subject, by time.Time) {
	g.recent(g.withOwners(ownersOf(subjects)), by)
}

// withOwners looks up some subjects, their owners, and theirs.
func (g *Gatherer) withOwners(ids []stored.ID) []stored.Subject {
	var all []stored.Subject
	for range DeepestOwner {
		subjects := g.Subjects(ids)
		all, ids = append(all, subjects...), ownersOf(subjects)
	}
	return all
}

func ownersOf(subjects []stored.Subject) []stored.ID {
	ids := make([]stored.ID, len(subjects))
	for i, s := range subjects {
		ids[i] = s.Owner
	}
	return ids
}

// coverage reads what was watched in the subjects' namespaces.
func (g *Gatherer) coverage(subjects []stored.Subject) {
	namespaces := map[string][]string{}
	for _, s := range subjects {
		if !g.watched[place{s.Cluster, s.Namespace}] && !slices.Contains(namespaces[s.Cluster], s.Namespace) {
			namespaces[s.Cluster] = append(namespaces[s.Cluster], s.Namespace)
		}
	}
	for cluster, names := range namespaces {
		holders := g.ofKinds(cluster, append(names, ""), observation.ClusterKind)
		g.whole(holders)
		isWatched := g.err != nil || slices.ContainsFunc(holders, func(s stored.Subject) bool { return g.records[s.ID].hasCoverage })
		for _, namespace := range names {
			g.watched[place{cluster, namespace}] = isWatched
			if !isWatched {
				g.snapshot(cluster, namespace, subjects)
			}
		}
	}
}

func (g *Gatherer) ofKinds(cluster string, namespaces []string, kinds ...string) []stored.Subject {
	return g.list(g.source.OfKinds(g.ctx, cluster, slices.Compact(namespaces), kinds))
}

// snapshot reads what only names tie to the pods of a namespace that nobody
// watched: a pasted table shows no owners, and a pasted event may name no pod.
func (g *Gatherer) snapshot(cluster, namespace string, subjects []stored.Subject) {
	g.whole(g.list(g.source.Named(g.ctx, cluster, observation.Ref{Kind: observation.PodKind, Namespace: namespace})))
	var names []string
	for _, s := range subjects {
		if s.IsPod() && s.Cluster == cluster && s.Namespace == namespace {
			names = append(names, MakerNames(s.Name)...)
		}
	}
	makers := g.list(g.source.Makers(g.ctx, cluster, []string{namespace, ""}, names))
	g.recent(makers, time.Time{})
	g.owners(makers, time.Time{})
}

// MakerNames returns the names of the workloads that could have generated a pod's name, nearest first.
func MakerNames(pod string) []string {
	var names []string
	for range 2 {
		pod = observation.MakerName(pod)
		if pod == "" {
			break
		}
		names = append(names, pod)
	}
	return names
}

// Successors reads the siblings that tell why a pod left and what replaced it:
// those made when it was, which may have left with it, and those made as it left.
// Pods must have read the pod.
func (g *Gatherer) Successors(pod stored.Subject) {
	if g.err != nil {
		return
	}
	left := cmp.Or(g.records[pod.ID].left, pod.Gone)
	if left.IsZero() {
		return
	}
	namesakes := g.Namesakes(pod)
	position := slices.IndexFunc(namesakes, func(s stored.Subject) bool { return s.ID == pod.ID })
	if position > 0 {
		g.outlines(namesakes[position-1 : position])
	}
	parent := g.records[pod.Owner]
	if parent == nil || parent.Kind == observation.NodeKind {
		return
	}
	owners := []stored.ID{parent.ID}
	if parent.Owner != 0 && parent.Kind != observation.JobKind {
		owners = append(owners, stored.IDs(g.list(g.source.Revisions(g.ctx, []stored.ID{parent.Owner}, latestRevisions)))...)
	}
	siblings := slices.Concat(
		g.list(g.source.CreatedAround(g.ctx, owners, pod.Created, time.Hour, nearestSiblings)),
		g.list(g.source.CreatedAround(g.ctx, owners, left, time.Hour, nearestSiblings)))
	g.briefly(siblings)
	g.owners(siblings, lastEnd([]stored.Subject{pod}))
}

// twins reads some replicas of the pods that have been unwell. Beside one that is ready,
// an unready pod may be standing by on purpose, and a failing one is alone at fault.
func (g *Gatherer) twins(pods []stored.Subject) {
	const anyTime = 10 * 365 * 24 * time.Hour
	done := map[stored.ID]bool{}
	var nodes []stored.ID
	for _, pod := range pods {
		record := g.records[pod.ID]
		neverReady := record.ran && !record.wasReady
		if pod.Owner == 0 || done[pod.Owner] || (!neverReady && !record.faltered) {
			continue
		}
		done[pod.Owner] = true
		nearest := nearestTwins
		if neverReady {
			nearest = nearestSiblings // only one of them leads
		}
		twins := g.list(g.source.CreatedAround(g.ctx, []stored.ID{pod.Owner}, pod.Created, anyTime, nearest))
		g.briefly(twins)
		for _, twin := range twins {
			nodes = append(nodes, twin.Node)
		}
	}
	g.check(g.source.LatestStates(g.ctx, g.deepen(g.Subjects(nodes), Background), g.take)) // for their zones
}
