package timeline

import (
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

// newObject begins a subject from its record, and says how and until when it was seen.
func (c *coverage) newObject(r *record) Object {
	object := Object{Cluster: r.cluster, Ref: r.ref, Events: buildEvents(r), Snapshot: c.isSnapshot(r)}
	switch {
	case c.none():
	case object.Snapshot:
		object.AsOf = c.ifPast(r.lastSeen())
	default:
		object.AsOf = c.lostContact(r)
	}
	return object
}

// isSnapshot reports whether a record comes from a paste or a dump rather than from a watch.
func (c *coverage) isSnapshot(r *record) bool {
	if !c.recorded[r.cluster] {
		return true
	}
	if len(r.entries) == 0 {
		return false
	}
	fromTable := slices.ContainsFunc(r.of(observation.KindPodStatus), func(e entry) bool { return e.PodStatus.Listing != nil })
	outsideTheWatch := r.ref.Kind == observation.PodKind && len(c.of(podsOf(r))) == 0
	return fromTable || outsideTheWatch || observation.IsRelative(r.entries[0].Seen.Latest)
}

// lostContact returns when the watch of a record's pods last had contact, or zero if it still has.
func (c *coverage) lostContact(r *record) time.Time {
	watched := c.watched(podsOf(r))
	if len(watched) == 0 || watched[len(watched)-1].Open {
		return time.Time{}
	}
	return c.ifPast(later(watched[len(watched)-1].To, r.lastSeen()))
}

func (c *coverage) ifPast(t time.Time) time.Time {
	if t.Before(c.now) {
		return t
	}
	return time.Time{}
}

func podsOf(r *record) watch {
	return watch{cluster: r.cluster, resource: observation.PodsResource, namespace: r.ref.Namespace}
}

func (r *record) lastSeen() time.Time {
	var last time.Time
	for _, e := range r.entries {
		last = later(last, e.Seen.Latest)
	}
	return last
}

// noteListed takes a paste's word that it shows all the objects of some resources.
func (c *coverage) noteListed(r *record) {
	for _, e := range r.of(observation.KindState) {
		c.bundles[r.cluster] = c.bundles[r.cluster] || e.State.Fields[observation.BundleField] != ""
		for field := range e.State.Fields {
			if resource, ok := strings.CutPrefix(field, observation.ListedPrefix); ok {
				c.listed[watch{cluster: r.cluster, resource: observation.Resource(resource), namespace: r.ref.Namespace}] = true
			}
		}
	}
}

// lists reports whether a paste shows all that a watch would.
func (c *coverage) lists(w watch) bool {
	return c.listed[w] || c.listed[watch{cluster: w.cluster, resource: w.resource}]
}

// ShowsAll reports whether the input held every object of a kind beside the given
// one at some time, so that one which is not here did not exist.
func (t *Timeline) ShowsAll(kind string, beside *Object) bool {
	info := observation.InfoOf(kind)
	here := watch{cluster: beside.Cluster, resource: info.Resource}
	if info.Namespaced {
		here.namespace = beside.Namespace
	}
	return t.coverage.lists(here) || len(t.coverage.proven(here)) > 0
}

// Watched returns the times at which no change to a namespace's pods was missed.
// Only a timeline fresh from Build knows.
func (t *Timeline) Watched(cluster, namespace string) Spans {
	return t.coverage.watched(watch{cluster: cluster, resource: observation.PodsResource, namespace: namespace})
}

// IsFromBundle reports whether an object comes from a bundle, whose reader has no cluster to ask. Only a timeline fresh from Build knows.
func (t *Timeline) IsFromBundle(o *Object) bool { return o.Snapshot && t.coverage.bundles[o.Cluster] }
