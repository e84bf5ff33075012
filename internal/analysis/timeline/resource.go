package timeline

import (
	"maps"
	"slices"
	"strings"

	"podline/internal/observation"
)

// Resource is the history of an object that has no type of its own, such as a claim, an autoscaler or a custom resource.
type Resource struct {
	Object

	// State is its latest, or nil if only its events were seen.
	State *observation.State `json:"state,omitempty"`

	Conditions []Condition `json:"conditions,omitempty"`
	// Health is what its status said of it. It has none for the time in which it had no status.
	Health []Health `json:"health,omitempty"`
	// Bounds are an autoscaler's limits and decisions.
	Bounds []Bounds `json:"bounds,omitempty"`

	versions Versions[observation.State]
	edits    []Change
}

// Versions returns its states. Only a timeline fresh from Build has them.
func (r *Resource) Versions() Versions[observation.State] { return r.versions }

// Edits returns the changes that were made to it. Only a timeline fresh from Build has them.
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

// IsWorkload reports whether the resource owns pods, and so is among the Workloads too.
func (t *Timeline) IsWorkload(r *Resource) bool { return find(t.Workloads, r.Cluster, r.Ref) != nil }

func (r *Resource) clip(to Span) {
	r.Events, r.Conditions = touching(r.Events, to), touching(r.Conditions, to)
	r.Health, r.Bounds = touching(r.Health, to), touching(r.Bounds, to)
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
			resource.readStatus(states)
		}
		if len(states) == 0 && len(resource.Events) == 0 {
			continue
		}
		if isConfiguration(r.ref.Kind) && len(states) > 0 && !resource.Snapshot {
			resource.findObjectEdits(r, states)
		}
		isConfig := r.ref.Kind == observation.ConfigMapKind || r.ref.Kind == observation.SecretKind
		if isConfig && len(states) > 0 && !resource.Snapshot {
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
