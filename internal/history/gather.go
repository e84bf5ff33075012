package history

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
	"podline/internal/store"
)

// Bounds on the context of a pod, so that its page costs the same in any cluster.
const (
	contextObservations = 200 // of each kind, for an owner, node or Service
	nearestSiblings     = 8   // on each side of a time
	mostRevisions       = 20
	mostNamesakes       = 20
	deepestOwner        = 5
)

// A depth is how much of a subject has been gathered.
type depth int

const (
	outline depth = iota + 1 // a pod's spec, endpoints and last state
	recent                   // the latest observations of what surrounds a pod
	whole
)

// A gatherer collects the observations that one derivation needs. Each subject
// is gathered once, so the deepest comes first. After an error it does nothing.
type gatherer struct {
	ctx   context.Context
	store *store.Store
	err   error

	keepsLogs    func(*store.Subject) bool // nil for none
	subjects     map[store.ID]*gathered
	observations []observation.Observation
}

type gathered struct {
	store.Subject
	depth depth

	// size is how many observations it gave, and last when its state or events last changed.
	size int
	last time.Time
}

func newGatherer(ctx context.Context, s *store.Store) *gatherer {
	return &gatherer{ctx: ctx, store: s, subjects: map[store.ID]*gathered{}}
}

// try returns a function that unwraps a result, and notes its error.
func try[T any](g *gatherer) func(T, error) T {
	return func(result T, err error) T {
		if g.err == nil {
			g.err = err
		}
		return result
	}
}

func (g *gatherer) list(subjects []store.Subject, err error) []store.Subject {
	return try[[]store.Subject](g)(subjects, err)
}

// find returns those of the subjects that have not been gathered.
func (g *gatherer) find(ids []store.ID) []store.Subject {
	ids = slices.DeleteFunc(ids, func(id store.ID) bool { return id == 0 || g.subjects[id] != nil })
	slices.Sort(ids)
	return g.list(g.store.Subjects(g.ctx, slices.Compact(ids)))
}

// claim returns those of the subjects that are new, and notes them as gathered.
func (g *gatherer) claim(subjects []store.Subject, d depth) []store.Subject {
	var fresh []store.Subject
	for _, s := range subjects {
		if g.subjects[s.ID] == nil && g.err == nil {
			g.subjects[s.ID] = &gathered{Subject: s, depth: d}
			fresh = append(fresh, s)
		}
	}
	return fresh
}

func (g *gatherer) take(id store.ID, o observation.Observation) {
	s := g.subjects[id]
	if s.size++; o.ProbeCount == nil {
		s.last = later(s.last, o.Seen.Latest)
	}
	switch {
	case o.Log != nil && (g.keepsLogs == nil || !g.keepsLogs(&s.Subject)):
	case o.Event != nil && s.Kind == observation.NodeKind && s.depth != whole && !aboutTheNodeAlone(o.Event):
	default:
		g.observations = append(g.observations, o)
	}
}

// aboutTheNodeAlone reports whether a node's event is fit for whoever sees one
// of its pods. Others may name the pods and processes of other namespaces.
func aboutTheNodeAlone(e *observation.Event) bool {
	return strings.HasPrefix(e.Reason, "NodeHas") || slices.Contains([]string{
		"Starting", "Rebooted", "Shutdown", "NodeReady", "NodeNotReady", "NodeSchedulable", "NodeNotSchedulable", "EvictionThresholdMet",
	}, e.Reason)
}

func (g *gatherer) whole(subjects []store.Subject) {
	g.err = cmp.Or(g.err, g.store.Observations(g.ctx, g.claim(subjects, whole), g.take))
}

func (g *gatherer) outlines(pods []store.Subject) {
	g.err = cmp.Or(g.err, g.store.Outlines(g.ctx, g.claim(pods, outline), g.take))
}

// recent gathers what the subjects were like up to a time, which is zero for now.
func (g *gatherer) recent(subjects []store.Subject, by time.Time) {
	subjects = g.claim(subjects, recent)
	sizes := try[map[store.ID]int](g)(g.store.Sizes(g.ctx, store.IDs(subjects)))
	var small []store.Subject
	for _, s := range subjects {
		if sizes[s.ID] > contextObservations {
			g.err = cmp.Or(g.err, g.store.Recent(g.ctx, s, by, contextObservations, g.take))
		} else if sizes[s.ID] > 0 {
			small = append(small, s)
		}
	}
	g.err = cmp.Or(g.err, g.store.Observations(g.ctx, small, g.take))
}

// pods gathers the pods whole, with all that a rule about one of them may look at.
func (g *gatherer) pods(pods []store.Subject) {
	if len(pods) == 0 {
		return
	}
	g.whole(pods)
	g.strays(pods)

	by := lastEnd(pods)
	g.owners(pods, by)
	var around []store.ID
	for _, pod := range pods {
		around = append(around, pod.Node)
	}
	for _, m := range try[[]store.Membership](g)(g.store.Memberships(g.ctx, store.IDs(pods))) {
		around = append(around, m.Service)
	}
	g.recent(g.find(around), by)
	g.coverage(pods)
}

// lastEnd returns a time after which nothing bears on the pods, or zero if one has not gone.
func lastEnd(pods []store.Subject) time.Time {
	var last time.Time
	for _, pod := range pods {
		if pod.Gone.IsZero() {
			return time.Time{}
		}
		last = later(last, pod.Gone)
	}
	return last.Add(5 * time.Minute)
}

// strays gathers what names the pods by something other than their UID, with
// the other pods of that name, to which it may belong instead.
func (g *gatherer) strays(pods []store.Subject) {
	strays := g.list(g.store.Strays(g.ctx, store.IDs(pods)))
	g.whole(strays)
	for _, stray := range strays {
		namesakes := g.list(g.store.Named(g.ctx, stray.Cluster, stray.Ref))
		g.outlines(namesakes[:min(len(namesakes), mostNamesakes)])
	}
}

// owners gathers the subjects' owners, and theirs.
func (g *gatherer) owners(subjects []store.Subject, by time.Time) {
	for range deepestOwner {
		var ids []store.ID
		for _, s := range subjects {
			ids = append(ids, s.Owner)
		}
		if subjects = g.find(ids); len(subjects) == 0 {
			return
		}
		g.recent(subjects, by)
	}
}

// coverage gathers what was watched in the subjects' namespaces.
func (g *gatherer) coverage(subjects []store.Subject) {
	places := map[place]bool{}
	for _, s := range subjects {
		places[place{s.Cluster, s.Namespace}] = true
	}
	for p := range places {
		watches := g.list(g.store.Watches(g.ctx, p.cluster, p.namespace))
		if g.whole(watches); len(watches) == 0 {
			g.snapshot(p.cluster, p.namespace, subjects)
		}
	}
}

// snapshot gathers what only names tie to the pods of a namespace that nobody
// watched: a pasted table shows no owners, and a pasted event may name no pod.
func (g *gatherer) snapshot(cluster, namespace string, subjects []store.Subject) {
	g.whole(g.list(g.store.Named(g.ctx, cluster, observation.Ref{Kind: observation.PodKind, Namespace: namespace})))
	var names []string
	for _, s := range subjects {
		if s.IsPod() && s.Cluster == cluster && s.Namespace == namespace {
			names = append(names, makerNames(s.Name)...)
		}
	}
	makers := g.list(g.store.Makers(g.ctx, cluster, []string{namespace, ""}, names))
	g.recent(makers, time.Time{})
	g.owners(makers, time.Time{})
}

// makerNames returns the names of the workloads that could have generated a pod's name, nearest first.
func makerNames(pod string) []string {
	var names []string
	for range 2 {
		if pod = pod[:max(strings.LastIndex(pod, "-"), 0)]; pod != "" {
			names = append(names, pod)
		}
	}
	return names
}

// successors gathers the siblings that tell why a pod left and what replaced it:
// those made when it was, which may have left with it, and those made as it left.
func (g *gatherer) successors(pod store.Subject) {
	left := g.leftAt(pod)
	if left.IsZero() {
		return
	}
	namesakes := g.list(g.store.Named(g.ctx, pod.Cluster, pod.Ref))
	if i := slices.IndexFunc(namesakes, func(s store.Subject) bool { return s.ID == pod.ID }); i > 0 {
		g.outlines(namesakes[i-1 : i])
	}
	parent := g.subjects[pod.Owner]
	if parent == nil || parent.Kind == observation.NodeKind {
		return
	}
	owners := []store.ID{parent.ID}
	if parent.Owner != 0 && parent.Kind != observation.JobKind {
		owners = append(owners, store.IDs(g.list(g.store.Revisions(g.ctx, parent.Owner, mostRevisions)))...)
	}
	siblings := slices.Concat(
		g.list(g.store.CreatedAround(g.ctx, owners, pod.Created, time.Hour, nearestSiblings)),
		g.list(g.store.CreatedAround(g.ctx, owners, left, time.Hour, nearestSiblings)))
	g.outlines(siblings)
	g.owners(siblings, lastEnd([]store.Subject{pod}))
}

// leftAt returns about when a gathered pod began to leave, or zero if it has not.
func (g *gatherer) leftAt(pod store.Subject) time.Time {
	for i := range g.observations {
		o := &g.observations[i]
		if s := o.PodStatus; s != nil && o.Subject == pod.Ref && (s.Deletion != nil || s.Phase == "Failed") {
			return o.Seen.Latest
		}
	}
	return pod.Gone
}

// named returns the subject that a reference means, if there is one.
func (g *gatherer) named(cluster string, ref observation.Ref) (store.Subject, bool) {
	s, err := g.store.Subject(g.ctx, cluster, ref)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		g.err = cmp.Or(g.err, err)
	}
	return s, err == nil
}

func (g *gatherer) clusters() []string {
	names := map[string]bool{}
	for _, s := range g.subjects {
		names[s.Cluster] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// sorted returns the observations without repeats, in an order that does not
// depend on the database that they are in.
func (g *gatherer) sorted() []observation.Observation {
	type keyed struct {
		observation.Key
		*observation.Observation
	}
	compare := func(a, b keyed) int {
		return cmp.Or(strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.Subject.Namespace, b.Subject.Namespace),
			strings.Compare(a.Subject.Kind, b.Subject.Kind), strings.Compare(a.Subject.Name, b.Subject.Name), strings.Compare(a.Subject.UID, b.Subject.UID),
			cmp.Compare(a.Key.Kind, b.Key.Kind), cmp.Compare(a.Series, b.Series), cmp.Compare(a.Sequence, b.Sequence))
	}
	order := make([]keyed, len(g.observations))
	for i := range g.observations {
		order[i] = keyed{g.observations[i].Key(), &g.observations[i]}
	}
	slices.SortStableFunc(order, compare)
	order = slices.CompactFunc(order, func(a, b keyed) bool { return compare(a, b) == 0 })
	sorted := make([]observation.Observation, len(order))
	for i, o := range order {
		sorted[i] = *o.Observation
	}
	return sorted
}
