package gather

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/analysis/diagnose"
	"podline/internal/base/pick"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// Bounds on what is read around a general object.
const (
	mostRelations = 400
	mostSelected  = 200 // pods
)

// surroundingKinds scale, guard, select or lead to a workload.
var surroundingKinds = []string{
	observation.AutoscalerKind, observation.BudgetKind, observation.NetworkPolicyKind,
	observation.IngressKind, observation.HTTPRouteKind, observation.GRPCRouteKind,
}

func (r *Record) noteRelations(state *observation.State) {
	for _, relation := range state.Relations {
		relation.Port, relation.Via = "", ""
		if len(r.relations) < mostRelations && !slices.Contains(r.relations, relation) {
			r.relations = append(r.relations, relation)
		}
	}
}

// relations reads diagnose.Relations.
func (g *Gatherer) relations(s stored.Subject) {
	var named []stored.Object
	for _, relation := range g.records[s.ID].relations {
		switch relation.Verb {
		case observation.Guards:
			g.readAside(func() { g.selectedBy(s, relation.Selector) })
		case observation.Scales, observation.RoutesTo:
			named = append(named, stored.Object{Cluster: s.Cluster, Ref: relation.Target(s.Namespace)})
		}
	}
	targets := g.list(g.source.Find(g.ctx, named))
	g.readAside(func() {
		g.Read(pick.Where(targets, func(target stored.Subject) bool { return target.MayOwnPods() }))
		g.recent(targets, time.Time{})
		g.coverage(targets)
		if observation.ClassOf(s.Kind) == observation.UnknownClass {
			g.generalBeside(s)
		}
	})
}

// selectedBy reads the outlines of the pods that a selector matches, and their nodes.
func (g *Gatherer) selectedBy(s stored.Subject, text string) {
	selector, err := labels.Parse(text)
	if err != nil {
		return
	}
	matching, _, err := g.source.Pods(g.ctx, stored.Filter{Scopes: stored.Scopes{IDs: []stored.ID{s.Scope}}, Selector: selector}, 0, mostSelected)
	g.check(err)
	var ids, nodes []stored.ID
	for _, pod := range matching {
		ids = append(ids, pod.ID)
	}
	pods := g.Subjects(ids)
	for _, pod := range pods {
		nodes = append(nodes, pod.Node)
	}
	g.outlines(pods)
	g.owners(pods, time.Time{})
	g.recent(g.Subjects(nodes), time.Time{})
}

// generalBeside reads the latest state of the custom resources in an object's namespace, some of which it may own.
func (g *Gatherer) generalBeside(s stored.Subject) {
	objects := slices.DeleteFunc(g.list(g.source.Objects(g.ctx, []stored.ID{s.Scope})), func(o stored.Subject) bool {
		return observation.ClassOf(o.Kind) != observation.UnknownClass
	})
	g.recent(first(objects, mostNeighbours), time.Time{})
}

// surroundings reads what a page draws around an object: what a general one names, and what names or selects any other.
func (g *Gatherer) surroundings(s stored.Subject) {
	if g.records[s.ID] != nil && observation.IsGeneral(s.Kind) {
		g.relations(s)
	}
	if record := g.records[s.ID]; record != nil && record.wasCordoned {
		g.readAside(func() { g.budgetsOn(s) })
	}
	if s.MayOwnPods() || s.Kind == observation.ServiceKind {
		g.readAside(func() {
			g.recent(first(g.ofKinds(s.Cluster, []string{s.Namespace}, surroundingKinds...), mostNeighbours), time.Time{})
		})
	}
}

// budgetsOn reads the budgets that may hold up a node's drain, by the namespaces of those of its pods that have been read.
func (g *Gatherer) budgetsOn(node stored.Subject) {
	var namespaces []string
	for _, record := range g.records {
		if record.IsPod() && record.Node == node.ID {
			namespaces = append(namespaces, record.Namespace)
		}
	}
	if slices.Sort(namespaces); len(namespaces) > 0 {
		g.recent(first(g.ofKinds(node.Cluster, namespaces, observation.BudgetKind), mostNeighbours), time.Time{})
	}
}

// relationTopics returns the kinds whose changes bear on a general object.
func (r *Record) relationTopics() []stored.Topic {
	if !r.Reads.Has(diagnose.Relations) {
		return nil
	}
	var topics []stored.Topic
	for _, relation := range r.relations {
		topic := stored.StatesOf(r.Cluster, relation.Target(r.Namespace).Namespace, relation.Kind)
		if relation.Verb == observation.Guards {
			topic = stored.StatesOf(r.Cluster, "", observation.NodeKind)
		}
		if relation.Verb != observation.OwnedBy && !slices.Contains(topics, topic) {
			topics = append(topics, topic)
		}
	}
	return topics
}
