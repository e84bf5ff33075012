package timeline

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

// A record is one subject's observations, by kind and in key order, without repeats.
type record struct {
	cluster string
	ref     observation.Ref
	entries []entry
}

type entry struct {
	key observation.Key
	*observation.Observation
}

// of returns the observations of one kind.
func (r *record) of(kind observation.Kind) []entry {
	byKind := func(e entry, kind observation.Kind) int { return cmp.Compare(e.key.Kind, kind) }
	first, _ := slices.BinarySearchFunc(r.entries, kind, byKind)
	last, _ := slices.BinarySearchFunc(r.entries, kind+1, byKind)
	return r.entries[first:last]
}

// states returns the observations of one kind in the order that they happened,
// also where a later object took the name.
func (r *record) states(kind observation.Kind) []entry {
	began := map[int64]time.Time{}
	for _, e := range r.of(kind) {
		began[e.key.Series] = earlier(began[e.key.Series], e.Seen.Latest)
	}
	states := slices.Clone(r.of(kind))
	slices.SortStableFunc(states, func(a, b entry) int { return began[a.key.Series].Compare(began[b.key.Series]) })
	return states
}

// goneAt returns when the object with that UID was seen to have left the API.
func (r *record) goneAt(uid string) time.Time { return r.gone(uid).Latest }

// gone returns the bounds on when the object with that UID left the API.
func (r *record) gone(uid string) observation.Moment {
	for _, e := range r.of(observation.KindGone) {
		if e.Subject.UID == uid {
			return e.Seen
		}
	}
	return observation.Moment{}
}

func (r *record) normalise() {
	// A stable sort merges, which is the quickest for the few ordered runs that a store yields.
	slices.SortStableFunc(r.entries, func(a, b entry) int {
		if a.key == b.key {
			return compareRivals(a.Observation, b.Observation)
		}
		return cmp.Or(cmp.Compare(a.key.Kind, b.key.Kind), cmp.Compare(a.key.Series, b.key.Series), cmp.Compare(a.key.Sequence, b.key.Sequence))
	})
	r.entries = slices.CompactFunc(r.entries, func(a, b entry) bool { return a.key == b.key })
}

// compareRivals puts first the observation that stands, of two with one key.
func compareRivals(a, b *observation.Observation) int {
	switch {
	case a.Supersedes(b):
		return -1
	case b.Supersedes(a):
		return 1
	}
	return 0
}

// identity is how records are told apart: a pod by its UID, anything else by its name.
type identity struct {
	cluster string
	ref     observation.Ref
}

func identify(cluster string, ref observation.Ref) identity { return identity{cluster, ref.Identity()} }

func byName(cluster string, ref observation.Ref) identity { return identity{cluster, ref.ByName()} }

// records holds every subject's record, in an order that does not depend on the input's.
type records struct {
	pods, services, nodes, resources, clusters []*record

	// workloads also holds the kinds that Podline does not know, which may own pods.
	workloads []*record
}

// bySubject yields the stretches of observations that have one subject. A store yields a subject's together.
func bySubject(left []observation.Observation) iter.Seq[[]observation.Observation] {
	return func(yield func([]observation.Observation) bool) {
		for len(left) > 0 {
			first, together := &left[0], 1
			for together < len(left) && left[together].Subject == first.Subject && left[together].Cluster == first.Cluster {
				together++
			}
			if !yield(left[:together]) {
				return
			}
			left = left[together:]
		}
	}
}

func recordsOf(observations []observation.Observation) map[identity]*record {
	all := map[identity]*record{}
	for stretch := range bySubject(observations) {
		first := &stretch[0]
		id := identify(first.Cluster, first.Subject)
		r := all[id]
		if r == nil {
			r = &record{cluster: first.Cluster, ref: id.ref}
			all[id] = r
		}
		r.ref.Namespace = max(r.ref.Namespace, first.Subject.ByName().Namespace)
		r.ref.Name = max(r.ref.Name, first.Subject.Name)
		if len(r.entries)+len(stretch) > cap(r.entries) {
			r.entries = slices.Grow(r.entries, len(r.entries)+len(stretch))
		}
		for i := range stretch {
			r.entries = append(r.entries, entry{stretch[i].Key(), &stretch[i]})
		}
	}
	return all
}

func sortOut(observations []observation.Observation) records {
	all := recordsOf(observations)
	adoptStrays(all)

	var sorted records
	for _, r := range slices.SortedFunc(maps.Values(all), compareRecords) {
		r.normalise()
		switch observation.ClassOf(r.ref.Kind) {
		case observation.PodClass:
			sorted.pods = append(sorted.pods, r)
		case observation.ServiceClass:
			sorted.services = append(sorted.services, r)
		case observation.NodeClass:
			sorted.nodes = append(sorted.nodes, r)
		case observation.StateClass:
			sorted.resources = append(sorted.resources, r)
		case observation.ClusterClass:
			sorted.clusters = append(sorted.clusters, r)
		case observation.WorkloadClass:
			sorted.workloads = append(sorted.workloads, r)
		case observation.UnknownClass:
			sorted.workloads, sorted.resources = append(sorted.workloads, r), append(sorted.resources, r)
		}
	}
	return sorted
}

func compareRecords(a, b *record) int {
	return cmp.Or(strings.Compare(a.cluster, b.cluster), strings.Compare(a.ref.Namespace, b.ref.Namespace),
		strings.Compare(a.ref.Name, b.ref.Name), strings.Compare(a.ref.Kind, b.ref.Kind), strings.Compare(a.ref.UID, b.ref.UID))
}

// adoptStrays gives pods the observations that name them by something other than
// their UID: a static pod's go by its mirror's, and the taint manager's by name alone.
func adoptStrays(all map[identity]*record) {
	namesakes := map[identity][]namesake{}
	for _, r := range all {
		spec := lastSpec(r.entries)
		if spec == nil || r.ref.UID == "" {
			continue
		}
		name := byName(r.cluster, r.ref)
		namesakes[name] = append(namesakes[name], namesake{r, spec.Created.Latest})
		mirror := identify(r.cluster, observation.Ref{Kind: observation.PodKind, UID: spec.MirrorUID})
		if stray := all[mirror]; spec.MirrorUID != "" && stray != nil && stray != r {
			r.entries = append(r.entries, stray.entries...)
			defer delete(all, mirror) // a mirror pod that is made again shares them
		}
	}
	for name, pods := range namesakes {
		stray := all[name]
		if stray == nil {
			continue
		}
		slices.SortFunc(pods, func(a, b namesake) int {
			return cmp.Or(a.created.Compare(b.created), compareRecords(a.record, b.record))
		})
		for _, e := range stray.entries {
			owner := pods[0]
			for _, pod := range pods {
				if e.Event != nil && !pod.created.After(e.Event.Last.Latest) {
					owner = pod
				}
			}
			owner.entries = append(owner.entries, e)
		}
		delete(all, name)
	}
}

type namesake struct {
	*record
	created time.Time
}

// lastSpec returns the newest pod spec among entries in any order, or nil.
func lastSpec(entries []entry) *observation.PodSpec {
	var last *observation.Observation
	for _, e := range entries {
		if e.PodSpec != nil && (last == nil || e.Version > last.Version) {
			last = e.Observation
		}
	}
	if last == nil {
		return nil
	}
	return last.PodSpec
}
