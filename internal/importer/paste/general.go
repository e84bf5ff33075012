package paste

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"podline/internal/analysis/health"
	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// This file holds what the readers of general objects share: YAML and JSON, descriptions, tables and events.

// generalSighting reads an object as the API would have sent it.
func generalSighting(object *unstructured.Unstructured, shown form) *sighting {
	seen := &sighting{form: shown}
	seen.ref, seen.state = kube.ObjectOf(object)
	if seen.ref.Kind == observation.ClusterKind {
		seen.ref.Kind = observation.UnnamedKind
	}
	seen.ref.Name = cmp.Or(seen.ref.Name, object.GetGenerateName())
	// What an API server has stored shows its namespace, if it has one.
	seen.clusterWide = seen.ref.Namespace == "" && (seen.ref.UID != "" || seen.ref.Kind == namespaceKind)
	return seen
}

const namespaceKind = "Namespace"

// saysNothing reports whether a general object has nothing to judge and leads to nothing, as most of a bundle's do.
func (seen *sighting) saysNothing() bool {
	if seen.state == nil || observation.ClassOf(seen.ref.Kind) != observation.UnknownClass || len(seen.events) > 0 {
		return false
	}
	level := health.Of(seen.state).Level
	return level == health.Silent || level == health.Unclear || level == health.Well && seen.ref.Kind == namespaceKind
}

// anyKindNamed is kindNamed for any kind. Of one that Podline does not know, it guesses the name from kubectl's word.
func anyKindNamed(word string) string {
	if kind := kindNamed(word); kind != "" || word == "" {
		return kind
	}
	name, group, _ := strings.Cut(word, ".")
	if name == "ns" {
		return namespaceKind
	}
	kind := observation.KindIn(group+"/", capitalised(singular(name)))
	if !observation.IsGeneral(kind) {
		return observation.UnnamedKind
	}
	return kind
}

func singular(word string) string {
	for _, ending := range [][2]string{{"ies", "y"}, {"sses", "ss"}, {"ches", "ch"}, {"xes", "x"}, {"ss", "ss"}, {"us", "us"}, {"is", "is"}, {"s", ""}} {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok && stem != "" {
			return stem + ending[1]
		}
	}
	return word
}

// unifyKinds gives an object whose kind was guessed, or not shown, the kind that the paste spells out for its namesake.
func unifyKinds(sightings []*sighting) {
	isGuessed := func(seen *sighting) bool { return seen.form <= rowForm || seen.ref.Kind == observation.UnnamedKind }
	spelt, ofName := map[string]string{}, map[string][]string{}
	unknown := slices.DeleteFunc(slices.Clone(sightings), func(seen *sighting) bool { return observation.ClassOf(seen.ref.Kind) != observation.UnknownClass })
	for _, seen := range unknown {
		if !isGuessed(seen) {
			spelt[strings.ToLower(seen.ref.Kind)] = seen.ref.Kind
		}
		if kinds := ofName[seen.ref.Name]; seen.ref.Kind != observation.UnnamedKind && len(kinds) < 2 && !isGuessed(seen) && !slices.Contains(kinds, seen.ref.Kind) {
			ofName[seen.ref.Name] = append(kinds, seen.ref.Kind)
		}
	}
	for _, seen := range sightings {
		if seen.spec != nil && seen.spec.Owner != nil {
			spelt[strings.ToLower(seen.spec.Owner.Kind)] = seen.spec.Owner.Kind
		}
		if seen.workload != nil && seen.workload.Owner != nil {
			spelt[strings.ToLower(seen.workload.Owner.Kind)] = seen.workload.Owner.Kind
		}
	}
	adoptFragments(sightings)
	for _, seen := range unknown {
		isAbbreviated := seen.ref.Kind == observation.UnnamedKind || len(seen.ref.Kind) <= len("cert")
		switch kinds, kind := ofName[seen.ref.Name], spelt[strings.ToLower(seen.ref.Kind)]; {
		case !isGuessed(seen) || observation.ClassOf(seen.ref.Kind) != observation.UnknownClass:
		case observation.IsGeneral(kind):
			seen.ref.Kind = kind
		case isAbbreviated && len(kinds) == 1:
			seen.ref.Kind = kinds[0]
		}
	}
}

// adoptFragments takes a status with no kind or name to be that of the paste's only general object.
func adoptFragments(sightings []*sighting) {
	var only observation.Ref
	for _, seen := range sightings {
		if observation.IsGeneral(seen.ref.Kind) && seen.ref.Name != "" && seen.ref.Kind != observation.CommandKind {
			if only.Name != "" && only.Name != seen.ref.Name {
				return
			}
			only = seen.ref
		}
	}
	for _, seen := range sightings {
		if seen.ref.Kind == observation.UnnamedKind && seen.ref.Name == "" && only.Name != "" {
			seen.ref = only
		}
	}
}

// splitSharedUIDs forgets a UID that pods of different names have, as they do once a scrubber has been over them.
func splitSharedUIDs(sightings []*sighting) {
	first, shared := map[string]observation.Ref{}, map[string]bool{}
	for _, seen := range sightings {
		if ref := seen.ref; ref.Kind == observation.PodKind && ref.UID != "" && ref.Name != "" && !strings.HasPrefix(ref.UID, laterLife) {
			first[ref.UID] = cmp.Or(first[ref.UID], ref)
			shared[ref.UID] = shared[ref.UID] || first[ref.UID].Name != ref.Name || !agree(first[ref.UID].Namespace, ref.Namespace)
		}
	}
	for _, seen := range sightings {
		if shared[seen.ref.UID] {
			seen.ref.UID = ""
		}
		if seen.slice == nil {
			continue
		}
		for _, m := range seen.slice.members {
			if m.pod != nil && shared[m.pod.UID] {
				m.pod.UID = ""
			}
		}
	}
}

// objectWith builds what the API would have sent, from paths and values in turn.
func objectWith(kind string, pathsAndValues ...any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"kind": kind}}
	for pair := range slices.Chunk(pathsAndValues, 2) {
		if text, isText := pair[1].(string); !isText || known(text) != "" {
			_ = unstructured.SetNestedField(object.Object, pair[1], strings.Split(pair[0].(string), ".")...) // no path passes through a value
		}
	}
	return object
}
