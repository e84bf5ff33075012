package timeline

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"podline/internal/observation"
)

// Object is what subjects of every kind have in common.
type Object struct {
	Cluster string `json:"cluster"`
	observation.Ref

	CreatedAt time.Time `json:"createdAt,omitzero"`
	GoneAt    time.Time `json:"goneAt,omitzero"` // when it left the API

	// Snapshot is set when it was not watched, as in a paste: only the moments
	// that the input dates are known.
	Snapshot bool `json:"snapshot,omitempty"`

	// AsOf is when it was last known, if that is before the timeline's Now.
	AsOf time.Time `json:"asOf,omitzero"`

	Events []Event `json:"events,omitempty"`
}

// Common returns the part that every subject has.
func (o *Object) Common() *Object { return o }

func compareNames(o *Object, cluster string, ref observation.Ref) int {
	return cmp.Or(
		strings.Compare(o.Cluster, cluster),
		strings.Compare(o.Namespace, ref.Namespace),
		strings.Compare(o.Name, ref.Name),
		strings.Compare(o.Kind, ref.Kind),
	)
}

// sortObjects orders objects by name, and those of one name from the oldest.
func sortObjects[T Subject](objects []T) {
	slices.SortFunc(objects, func(a, b T) int {
		x, y := a.Common(), b.Common()
		return cmp.Or(compareNames(x, y.Cluster, y.Ref), x.CreatedAt.Compare(y.CreatedAt), strings.Compare(x.UID, y.UID))
	})
}

// find looks a name up among sorted objects.
func find[T Subject](objects []T, cluster string, ref observation.Ref) (found T) {
	i, ok := slices.BinarySearchFunc(objects, ref, func(o T, ref observation.Ref) int {
		return compareNames(o.Common(), cluster, ref)
	})
	if ok {
		found = objects[i]
	}
	return found
}

// Lifetime returns the time from the object's creation, if known, until it left the API.
func (o *Object) Lifetime() Span { return spanTo(o.CreatedAt, known(o.GoneAt, forever)) }

// KnownUntil returns the latest time at which anything is known of the object.
func (o *Object) KnownUntil(now time.Time) time.Time { return known(o.AsOf, now) }

// A Version is an object's state from one time until the next Version.
type Version[T any] struct {
	From  time.Time // zero for what a first list found
	State *T
}

// Versions is the states of one object, from the oldest.
type Versions[T any] []Version[T]

func versionsOf[T any](states []entry, body func(entry) *T) Versions[T] {
	versions := make(Versions[T], len(states))
	for i, e := range states {
		versions[i].State = body(e)
		if i > 0 {
			versions[i].From = later(versions[i-1].From, e.Seen.Latest)
		}
	}
	return versions
}

// At returns the state that held at t, or nil if none was seen. The first stands for all that came before it.
func (v Versions[T]) At(t time.Time) *T {
	if len(v) == 0 {
		return nil
	}
	next := sort.Search(len(v), func(i int) bool { return v[i].From.After(t) })
	return v[max(next-1, 0)].State
}

// Span returns the time for which one version held, within the object's life.
func (v Versions[T]) Span(i int, life Span) Span {
	from := known(v[i].From, life.From)
	if i+1 < len(v) {
		return Between(from, v[i+1].From)
	}
	return spanTo(from, life.end())
}
