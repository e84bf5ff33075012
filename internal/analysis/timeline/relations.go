package timeline

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/observation"
)

// Relations returns its latest relations with one of the verbs, or all of them if none is given.
func (r *Resource) Relations(verbs ...observation.Verb) []observation.Relation {
	if r.State == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.State.Relations), func(relation observation.Relation) bool {
		return len(verbs) > 0 && !slices.Contains(verbs, relation.Verb)
	})
}

// Names reports whether one of its relations names the object.
func (r *Resource) Names(o *Object) bool {
	return r.State != nil && r.Cluster == o.Cluster && slices.ContainsFunc(r.State.Relations, func(relation observation.Relation) bool {
		return relation.Name != "" && relation.Target(r.Namespace) == o.ByName()
	})
}

// SelectedPods returns those of the pods that it names or selects.
func (r *Resource) SelectedPods(pods []*Pod) []*Pod {
	var selected []*Pod
	for _, relation := range r.Relations() {
		selector, err := labels.Parse(relation.Selector)
		if relation.Kind != observation.PodKind || err != nil {
			continue
		}
		for _, p := range pods {
			isBeside := p.Cluster == r.Cluster && (p.Namespace == r.Namespace || p.Namespace == "" || r.Namespace == "")
			if isBeside && cmp.Or(relation.Name, p.Name) == p.Name && selector.Matches(labels.Set(p.Labels)) {
				selected = append(selected, p)
			}
		}
	}
	return selected
}

// Surrounds reports whether the resource is one of the timeline's workloads, or scales, guards,
// selects or leads to one of its workloads, Services or pods.
func (t *Timeline) Surrounds(r *Resource) bool {
	for _, relation := range r.Relations(observation.Scales, observation.RoutesTo) {
		target := relation.Target(r.Namespace)
		if find(t.Workloads, r.Cluster, target) != nil || find(t.Services, r.Cluster, target) != nil {
			return true
		}
	}
	return t.IsWorkload(r) || len(r.SelectedPods(t.Pods)) > 0
}

// isConfiguration reports whether an edit of an object of the kind can change how a workload fares.
func isConfiguration(kind string) bool {
	return observation.IsGeneral(kind) && observation.ClassOf(kind) == observation.StateClass
}

func (r *Resource) findObjectEdits(record *record, states []entry) {
	for i, e := range states {
		isNew := i == 0 || states[i-1].Subject.UID != e.Subject.UID
		switch {
		case isNew && !e.Seen.Earliest.IsZero(): // which it is for what a first list found
			r.edits = append(r.edits, r.change(ObjectChange, e.Seen, "was created"))
		case !isNew:
			if what := describeEdit(states[i-1].State, e.State); what != "" {
				r.edits = append(r.edits, r.change(ObjectChange, e.Seen, what))
			}
		}
	}
	if !r.GoneAt.IsZero() {
		r.edits = append(r.edits, r.change(ObjectChange, record.gone(states[len(states)-1].Subject.UID), "was deleted"))
	}
}

// describeEdit completes "the object …", or returns "" if only its status changed.
func describeEdit(before, after *observation.State) string {
	var parts []string
	for _, path := range differingKeys(before.Fields, after.Fields) {
		if name, isSpec := strings.CutPrefix(path, "spec."); isSpec {
			parts = append(parts, name+" "+cmp.Or(before.Fields[path], "none")+" → "+cmp.Or(after.Fields[path], "none"))
		}
	}
	for _, relation := range after.Relations {
		if relation.Verb != observation.OwnedBy && !slices.Contains(before.Relations, relation) {
			parts = append(parts, "it now "+DescribeRelation(relation))
		}
	}
	const most = 4
	switch {
	case len(parts) > 0:
		return "was edited: " + strings.Join(parts[:min(len(parts), most)], "; ")
	case before.Fields[observation.GenerationField] != after.Fields[observation.GenerationField]:
		return "was edited"
	}
	return ""
}

// DescribeRelation completes "it …", as in "routes to Service web, port 80, for shop.example/".
func DescribeRelation(relation observation.Relation) string {
	text := string(relation.Verb) + " "
	switch {
	case relation.Name != "":
		text += relation.Kind + " " + relation.Name
	case relation.Selector != "":
		text += "the pods with " + relation.Selector
	default:
		text += "every pod in its namespace"
	}
	if relation.Port != "" {
		text += ", port " + relation.Port
	}
	if relation.Via != "" {
		text += ", for " + relation.Via
	}
	return text
}

// Existence returns the times at which a Service of its name existed. Only a timeline fresh from Build knows.
func (s *Service) Existence() Spans { return s.existence }

// existenceOf returns the lives of the objects that have had a record's name. The first may be as old as any.
func existenceOf(r *record, states []entry) Spans {
	var lives []Span
	for i, e := range states {
		if i == 0 || states[i-1].Subject.UID != e.Subject.UID {
			lives = append(lives, spanTo(e.Seen.Earliest, known(r.goneAt(e.Subject.UID), forever)))
		}
	}
	return Unite(lives, 0)
}
