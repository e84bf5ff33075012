package paste

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"podline/internal/observation"
)

// laterLife begins the made-up UID of a pod that took the name of one listed before it.
const laterLife = "life-"

// An object is all the sightings of one thing.
type object struct {
	ref       observation.Ref
	sightings []*sighting // in the order of the text
}

// objects holds the objects of a paste, in the order that they first appear.
type objects struct {
	all       []*object
	byKind    map[string][]*object
	current   map[observation.Ref]*object // by name: the one that the text last showed
	byUID     map[observation.Ref]*object
	byAddress map[string][]*object
	crashed   func() []*object
}

func agree(a, b string) bool { return a == "" || b == "" || a == b }

// fillRef returns ref with its gaps filled from other, unless that is another object.
func fillRef(ref, other observation.Ref) observation.Ref {
	if agree(ref.Name, other.Name) && agree(ref.Namespace, other.Namespace) {
		ref.Namespace, ref.Name, ref.UID = cmp.Or(ref.Namespace, other.Namespace), cmp.Or(ref.Name, other.Name), cmp.Or(ref.UID, other.UID)
	}
	return ref
}

func nameOf(ref observation.Ref) observation.Ref {
	ref.UID = ""
	return ref
}

// join works out which sightings are of one object.
func join(sightings []*sighting) *objects {
	all := &objects{
		byKind: map[string][]*object{}, current: map[observation.Ref]*object{},
		byUID: map[observation.Ref]*object{}, byAddress: map[string][]*object{},
	}
	all.crashed = sync.OnceValue(all.crashedPods)
	unifyKinds(sightings)
	splitSharedUIDs(sightings)
	fillNamespaces(sightings)
	var nameless []*sighting
	for i, seen := range sightings {
		seen.position = i
		if seen.ref.Name == "" {
			nameless = append(nameless, seen)
		} else {
			all.attach(all.named(seen.ref, seen.status != nil), seen)
		}
	}
	all.placeNameless(all.withoutRepeats(nameless))
	all.adoptJobPods()
	for _, seen := range sightings {
		all.resolveMembers(seen)
	}
	all.inferOwners()
	all.inferVolumes(sightings)
	for _, o := range all.all {
		slices.SortStableFunc(o.sightings, func(a, b *sighting) int { return cmp.Compare(a.position, b.position) })
		o.backdateRows()
	}
	return all
}

// fillNamespaces gives a sighting that shows no namespace that of its namesake,
// or else the only one in the paste.
func fillNamespaces(sightings []*sighting) {
	const several = "/"
	only := func(known, namespace string) string {
		if agree(known, namespace) {
			return namespace
		}
		return several
	}
	var common string
	var hasDefault bool
	ofName := map[observation.Ref]string{}
	for _, seen := range sightings {
		if namespace := seen.ref.Namespace; namespace != "" {
			name := observation.Ref{Kind: seen.ref.Kind, Name: seen.ref.Name}
			ofName[name], common, hasDefault = only(ofName[name], namespace), only(common, namespace), hasDefault || namespace == "default"
		}
	}
	for _, seen := range sightings {
		if seen.ref.Namespace != "" || seen.clusterWide || !observation.InfoOf(seen.ref.Kind).Namespaced {
			continue
		}
		switch namespace := cmp.Or(ofName[nameOf(seen.ref)], common); {
		case namespace != several:
			seen.ref.Namespace = namespace
		case hasDefault && seen.ref.Name != "":
			seen.ref.Namespace = "default"
		}
	}
}

// named returns the object that ref names, making it if need be. Only pods are
// told apart by UID. A sighting of a pod's state makes it the one that its name means from there on.
func (all *objects) named(ref observation.Ref, state bool) *object {
	o := all.current[nameOf(ref)]
	switch {
	case o != nil && (ref.UID == "" || ref.Kind != observation.PodKind):
		o.ref = fillRef(o.ref, ref)
		return o
	case all.byUID[ref] != nil:
		o = all.byUID[ref]
	case o != nil && !strings.HasPrefix(ref.UID, laterLife) && (o.ref.UID == "" || strings.HasPrefix(o.ref.UID, laterLife)):
		o.ref.UID = ref.UID
	default:
		o = all.create(ref)
	}
	all.byUID[ref] = o
	if state || all.current[nameOf(ref)] == nil {
		all.current[nameOf(ref)] = o
	}
	return o
}

func (all *objects) create(ref observation.Ref) *object {
	o := &object{ref: ref}
	all.all, all.byKind[ref.Kind] = append(all.all, o), append(all.byKind[ref.Kind], o)
	return o
}

func (all *objects) attach(o *object, seen *sighting) {
	o.sightings = append(o.sightings, seen)
	for _, address := range seen.addresses() {
		if known := all.byAddress[address]; len(known) <= mostCandidates && !slices.Contains(known, o) {
			all.byAddress[address] = append(known, o)
		}
	}
}

// addresses returns those that the sighting shows a pod to have or have had.
func (seen *sighting) addresses() []string {
	var addresses []string
	if seen.status != nil && seen.status.IP != "" {
		addresses = append(addresses, seen.status.IP)
	}
	for _, event := range seen.events {
		if address := addressProbed(event); address != "" {
			addresses = append(addresses, address)
		}
	}
	return slices.Compact(addresses)
}

// resolveMembers finds the pod behind each address that a Service lists.
func (all *objects) resolveMembers(seen *sighting) {
	if seen.slice == nil {
		return
	}
	for i := range seen.slice.members {
		m := &seen.slice.members[i]
		if m.pod != nil {
			m.pod.Namespace = seen.ref.Namespace
			m.object = all.named(*m.pod, false)
			continue
		}
		pods := narrow(all.byAddress[m.address], func(pod *object) bool { return pod.ref.Namespace == seen.ref.Namespace })
		if len(pods) == 1 && agree(pods[0].ref.Namespace, seen.ref.Namespace) {
			m.object = pods[0]
		}
	}
}

// adoptJobPods adds the pods that a Job's events name. A Job that fails deletes
// them, so often nothing else is left of them.
func (all *objects) adoptJobPods() {
	for _, job := range all.byKind[observation.JobKind] {
		for _, seen := range job.sightings {
			for _, event := range seen.events {
				name, created := strings.CutPrefix(event.Message, "Created pod: ")
				if !created || !dnsName.MatchString(name) {
					continue
				}
				ref := observation.Ref{Kind: observation.PodKind, Namespace: job.ref.Namespace, Name: name}
				spec := &observation.PodSpec{Partial: true, Owner: new(nameOf(job.ref)), Created: event.Last}
				all.attach(all.named(ref, false), &sighting{ref: ref, at: seen.at, position: -1, spec: spec})
			}
		}
	}
}

// backdateRows finds that a pod was listed some time before it was described: its
// events are older than it then was. The clock knew nothing of that time.
func (o *object) backdateRows() {
	var oldest time.Time
	for _, seen := range slices.Backward(o.sightings) {
		for _, event := range seen.events {
			first := event.First.Latest
			if seen.described && observation.IsRelative(first) && (oldest.IsZero() || first.Before(oldest)) {
				oldest = first
			}
		}
		if seen.form != rowForm || seen.spec == nil || oldest.IsZero() || !oldest.Before(seen.spec.Created.Earliest) {
			continue
		}
		passed := seen.spec.Created.Latest.Sub(oldest)
		seen.at = seen.at.Add(-passed)
		seen.spec.Created = earlier(seen.spec.Created, passed)
		seen.status.Listing.LastRestart = earlier(seen.status.Listing.LastRestart, passed)
	}
}

func earlier(m observation.Moment, by time.Duration) observation.Moment {
	if m.IsZero() {
		return m
	}
	return observation.Moment{Earliest: m.Earliest.Add(-by), Latest: m.Latest.Add(-by)}
}
