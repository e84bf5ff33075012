package kube

import (
	"cmp"
	"slices"
	"strings"

	"podline/internal/observation"
)

type listKey struct {
	resource  observation.Resource
	namespace string
}

func (k listKey) holds(namespace string) bool { return k.namespace == "" || k.namespace == namespace }

// BeginList starts a list of a resource in a namespace, or in all for "". Give
// each item to Changed, and then call EndList. A list that fails may simply be
// begun again.
func (t *Tracker) BeginList(resource observation.Resource, namespace string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.epoch++
	t.lists[listKey{resource, namespace}] = t.epoch
}

// EndList closes whatever the Tracker knew and the list no longer held.
func (t *Tracker) EndList(resource observation.Resource, namespace string, seen observation.Moment) []observation.Observation {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := listKey{resource, namespace}
	began := t.lists[list] // zero, which closes nothing, if it was never begun
	delete(t.lists, list)
	t.configs.dropVanished(list, began)

	base := t.observed(seen)
	var ends []observation.Observation
	if resource == observation.SlicesResource {
		ends = t.vanishedSlices(base, list, began)
	} else {
		ends = t.vanishedObjects(base, list, began)
	}
	slices.SortStableFunc(ends, func(a, b observation.Observation) int { return cmp.Compare(a.Version, b.Version) })
	return ends
}

func (t *Tracker) vanishedSlices(base observation.Observation, list listKey, began uint32) []observation.Observation {
	var ends []observation.Observation
	for key, slice := range t.slices {
		if slice.epoch < began && list.holds(key.namespace) {
			ends = append(ends, t.sliceChanged(base, key, slice.service, nil, true)...)
		}
	}
	return ends
}

func (t *Tracker) vanishedObjects(base observation.Observation, list listKey, began uint32) []observation.Observation {
	var ends []observation.Observation
	name, group, _ := strings.Cut(string(list.resource), "/")
	resource := observation.Resource(name)
	for key, object := range t.objectsOf(resource).All {
		if object.epoch >= began || t.groups[key] != group || !list.holds(t.names.Text(object.namespace)) {
			continue
		}
		base.Subject = t.refOf(kindOf(resource), object)
		base.Version, base.Gone = object.version+1, &observation.Gone{Vanished: true}
		ends = append(ends, base)
		t.forget(base.Subject)
	}
	return ends
}

func kindOf(resource observation.Resource) string {
	for _, kind := range observation.Kinds {
		if kind.Resource == resource {
			return kind.Name
		}
	}
	return string(resource)
}

// GeneralList returns what BeginList and EndList call a general kind.
func GeneralList(kind, group string) observation.Resource {
	return ListOf(kind) + "/" + observation.Resource(group)
}

// ListOf returns the resource under which a kind is tracked. One that is not in the table goes by its own name.
func ListOf(kind string) observation.Resource {
	return cmp.Or(observation.ResourceOf(kind), observation.Resource(kind))
}
