package timeline

import (
	"maps"
	"slices"
	"strings"

	"podline/internal/observation"
)

// Resource is the history of an object that has no type of its own, such as a claim or a quota.
type Resource struct {
	Object

	// State is its latest, or nil if only its events were seen.
	State *observation.State `json:"state,omitempty"`

	versions Versions[observation.State]
	edits    []Change
}

// Versions returns its states. Only a timeline fresh from Build has them.
func (r *Resource) Versions() Versions[observation.State] { return r.versions }

// Edits returns the changes to a ConfigMap or Secret. Only a timeline fresh from Build has them.
func (r *Resource) Edits() []Change { return r.edits }

// Field returns one field of its latest state, or "".
func (r *Resource) Field(path string) string {
	if r.State == nil {
		return ""
	}
	return r.State.Fields[path]
}

// Resource returns the resource that a reference means, or nil.
func (t *Timeline) Resource(cluster string, ref observation.Ref) *Resource {
	return find(t.Resources, cluster, ref.ByName())
}

func buildResources(records []*record, watched *coverage) []*Resource {
	var resources []*Resource
	for _, r := range records {
		resource := &Resource{Object: watched.newObject(r)}
		states := r.states(observation.KindState)
		if len(states) > 0 {
			last := states[len(states)-1]
			resource.State, resource.GoneAt = last.State, r.goneAt(last.Subject.UID)
			resource.CreatedAt = known(last.State.Created.Earliest, last.State.Created.Latest)
			resource.versions = versionsOf(states, func(e entry) *observation.State { return e.State })
		}
		isConfig := r.ref.Kind == observation.ConfigMapKind || r.ref.Kind == observation.SecretKind
		if isConfig && !resource.Snapshot {
			resource.findEdits(r, states)
		}
		resources = append(resources, resource)
	}
	sortObjects(resources)
	return resources
}

func (r *Resource) findEdits(record *record, states []entry) {
	kind := ConfigMapChange
	if r.Kind == observation.SecretKind {
		kind = SecretChange
	}
	for i := 1; i < len(states); i++ {
		keys := changedKeys(states[i-1].State.Fields, states[i].State.Fields)
		if len(keys) > 0 || kind == SecretChange { // a Secret's contents are never read
			r.edits = append(r.edits, r.edit(kind, states[i-1], states[i], states[i].State.Release, strings.Join(keys, ", ")))
		}
	}
	if !r.GoneAt.IsZero() {
		r.edits = append(r.edits, r.change(kind, record.gone(states[len(states)-1].Subject.UID), "was deleted"))
	}
}

// changedKeys names the keys of a ConfigMap that differ between two of its states.
func changedKeys(before, after map[string]string) []string {
	var keys []string
	for _, path := range differingKeys(before, after) {
		keys = append(keys, strings.TrimPrefix(path, observation.DataPrefix))
	}
	return keys
}

// differingKeys returns, in order, the keys that one map lacks or has another value for.
func differingKeys(before, after map[string]string) []string {
	both := map[string]string{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(key string) bool {
		was, had := before[key]
		is, has := after[key]
		return had == has && !observation.ShowEdit(was, is)
	})
}
