package gather

import (
	"maps"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// Bounds on the inputs.
const (
	mostNeighbours = 500
	mostObjects    = 2000 // of one input
	mostLoad       = 3000 // pods, whose requests are added up
	mostCronJobs   = 200
	mostJobs       = 30 // of one CronJob
)

// Judge reads whatever the rules ask for about the subjects, until they ask for no
// more. It returns the timeline of all that has been read, and its Judge.
func (g *Gatherer) Judge(subjects []stored.Subject, now time.Time) (*timeline.Timeline, *diagnose.Judge) {
	return g.JudgeWithin(math.MaxInt, subjects, now)
}

// JudgeWithin is Judge, except that once it has read more than so many observations for the rules,
// it begins on no other subject's. The Record of one that it leaves IsWanting.
func (g *Gatherer) JudgeWithin(most int, subjects []stored.Subject, now time.Time) (*timeline.Timeline, *diagnose.Judge) {
	for base := g.Len(); ; {
		world := g.Timeline(now)
		judge := diagnose.NewJudge(world)
		before := g.Len()
		for _, s := range subjects {
			record := g.records[s.ID]
			if record == nil || record.IsWanting {
				continue
			}
			wanted := judge.Reads(diagnose.Subject{Cluster: s.Cluster, Ref: s.Ref}) &^ record.Reads
			if wanted != 0 && record.Reads == 0 && g.Len()-base > most {
				record.IsWanting = true
				continue
			}
			record.Reads |= wanted
			size := g.Len()
			g.inputs(s, wanted)
			g.records[s.ID].inputSize += g.Len() - size
		}
		if g.Len() == before {
			return world, judge
		}
	}
}

// Drawn reads what a page draws beside the objects and pods that have been read
// whole: their claims, ConfigMaps and Secrets, the quotas of the workloads among the objects,
// and the general objects around them.
func (g *Gatherer) Drawn(objects []stored.Subject) {
	g.readNamed()
	for _, object := range objects {
		if object.MayOwnPods() {
			g.inputs(object, diagnose.Quotas)
		}
		g.surroundings(object)
	}
}

func (g *Gatherer) inputs(s stored.Subject, wanted diagnose.Inputs) {
	if wanted == 0 {
		return
	}
	namespace, cluster := place{s.Cluster, s.Namespace}, place{cluster: s.Cluster}
	// What a paste gives no namespace may be in any.
	beside := []string{s.Namespace, ""}

	// once reports whether an input is wanted, and has yet to be read for a place.
	once := func(input diagnose.Inputs, where place) bool {
		isNew := wanted.Has(input) && !g.fetched[where].Has(input)
		g.fetched[where] |= wanted & input
		return isNew
	}
	if wanted.Has(diagnose.PodHistories) {
		g.Histories(nil, stored.MemberIDs(g.Members(s)))
	}
	if wanted.Has(diagnose.Services) && s.MayOwnPods() {
		g.servicesOf(s)
	}
	if wanted.Has(diagnose.Configs) {
		g.readNamed()
	}
	if wanted.Has(diagnose.Relations) {
		g.relations(s)
	}
	if once(diagnose.Neighbours, namespace) {
		g.readAside(func() { g.neighbours(s) })
	}
	if wanted.Has(diagnose.Neighbours) && s.Kind == observation.ServiceKind {
		g.readAside(func() { g.selected(s) })
	}
	for _, input := range []diagnose.Inputs{diagnose.Quotas, diagnose.Storage, diagnose.Routes} {
		if once(input, namespace) {
			g.recent(first(g.ofKinds(s.Cluster, beside, kindsRead[input]...), mostObjects), time.Time{})
		}
	}
	if once(diagnose.Nodes, cluster) {
		nodes := g.ofKinds(s.Cluster, []string{""}, observation.NodeKind)
		g.check(g.source.LatestStates(g.ctx, g.deepen(nodes, Background), g.take))
	}
	if once(diagnose.NodeLoad, cluster) {
		g.readAside(func() { g.load(s.Cluster) })
	}
	if once(diagnose.CronJobs, cluster) {
		g.readAside(func() { g.cronJobs(s.Cluster) })
	}
}

// kindsRead holds, for each input, the kinds whose states it reads.
var kindsRead = map[diagnose.Inputs][]string{
	diagnose.Nodes:    {observation.NodeKind},
	diagnose.Quotas:   {observation.QuotaKind},
	diagnose.Storage:  {observation.ClaimKind, observation.QuotaKind, observation.VolumeKind, observation.StorageClassKind},
	diagnose.Configs:  {observation.ConfigMapKind, observation.SecretKind},
	diagnose.Services: {observation.ServiceKind},
	diagnose.Routes:   {observation.IngressKind, observation.HTTPRouteKind, observation.GRPCRouteKind},
	diagnose.Neighbours: {
		observation.DeploymentKind, observation.StatefulSetKind, observation.DaemonSetKind, observation.ServiceKind, observation.QuotaKind,
		observation.PodKind,
	},
}

// Topics returns what has to be watched for changes to the inputs that the rules read about the subject.
func (r *Record) Topics() []stored.Topic {
	topics := r.relationTopics()
	for input, kinds := range kindsRead {
		// Workloads change all the time, and a pod that is in trouble is looked at again anyway.
		if !r.Reads.Has(input) || (input == diagnose.Neighbours && r.IsPod()) {
			continue
		}
		for _, kind := range kinds {
			topics = append(topics, stored.StatesOf(r.Cluster, r.Namespace, kind))
		}
	}
	return topics
}

func (g *Gatherer) readAside(read func()) {
	g.aside = true
	defer func() { g.aside = false }()
	read()
}

// Claim clears Aside on the objects, and on their owners: something has turned out to be about them.
func (g *Gatherer) Claim(objects map[stored.Object]bool) {
	for _, record := range g.records {
		if !objects[record.Object().Identity()] {
			continue
		}
		for step := 0; record != nil && step <= DeepestOwner; step++ {
			record.Aside = false
			record = g.records[record.Owner]
		}
	}
}

func (g *Gatherer) readNamed() {
	named := slices.Collect(maps.Keys(g.named))
	clear(g.named)
	g.recent(g.list(g.source.Find(g.ctx, named)), time.Time{})
}

// servicesOf reads the Services that have listed a workload's pods, or failing that those which might select them.
func (g *Gatherer) servicesOf(workload stored.Subject) {
	var ids []stored.ID
	for _, m := range g.memberships(stored.MemberIDs(first(g.Members(workload), MostCounted))) {
		ids = append(ids, m.Service)
	}
	services := g.Subjects(ids)
	if len(services) == 0 {
		all := g.ofKinds(workload.Cluster, []string{workload.Namespace}, observation.ServiceKind)
		g.readAside(func() { g.recent(first(all, mostObjects), time.Time{}) })
		return
	}
	g.recent(services, time.Time{})
	g.Listed(stored.MemberIDs(g.Members(services...)))
}

func (g *Gatherer) neighbours(s stored.Subject) {
	scope := []stored.ID{s.Scope}
	present := slices.DeleteFunc(g.members(stored.Group{Scopes: scope}), func(m stored.Member) bool { return !m.Gone.IsZero() })
	pods := g.Subjects(stored.MemberIDs(first(present, mostNeighbours)))
	// Only its events say what a pod without a node is waiting for.
	g.briefly(slices.DeleteFunc(slices.Clone(pods), func(pod stored.Subject) bool { return pod.Node != 0 }))
	g.outlines(pods)
	g.owners(pods, time.Time{})

	objects := slices.DeleteFunc(g.list(g.source.Objects(g.ctx, scope)), func(o stored.Subject) bool {
		repeatsItsOwner := o.Owner != 0 && (o.Kind == observation.ReplicaSetKind || o.Kind == observation.JobKind)
		isWanted := o.MayOwnPods() || o.Kind == observation.ServiceKind || o.Kind == observation.QuotaKind
		return repeatsItsOwner || !isWanted
	})
	g.recent(first(objects, mostObjects), time.Time{})
}

// selected reads some pods that a Service's selector matches, which a large namespace's neighbours may leave out.
func (g *Gatherer) selected(service stored.Subject) {
	selector := g.records[service.ID].selector
	if len(selector) == 0 {
		return
	}
	filter := stored.Filter{Scopes: stored.Scopes{IDs: []stored.ID{service.Scope}}, Selector: labels.SelectorFromValidatedSet(selector)}
	matching, _, err := g.source.Pods(g.ctx, filter, 0, nearestSiblings)
	g.check(err)
	var present []stored.ID
	for _, pod := range matching {
		if !pod.Deleted {
			present = append(present, pod.ID)
		}
	}
	g.outlines(g.Subjects(present))
}

func (g *Gatherer) cronJobs(cluster string) {
	cronJobs := g.list(g.source.PresentOfKinds(g.ctx, cluster, []string{observation.CronJobKind}, mostCronJobs))
	jobs := g.list(g.source.Revisions(g.ctx, stored.IDs(cronJobs), mostJobs))
	g.recent(slices.Concat(cronJobs, jobs), time.Time{})
}

func (g *Gatherer) load(cluster string) {
	pods := g.list(g.source.PresentPods(g.ctx, cluster, mostLoad+1))
	if len(pods) <= mostLoad {
		g.check(g.source.Outlines(g.ctx, g.deepen(pods, Background), g.take))
	}
}
