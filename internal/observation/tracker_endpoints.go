package observation

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
)

type sliceKey struct{ namespace, name string }

// trackedSlice is an EndpointSlice, or a legacy Endpoints, as last told.
type trackedSlice struct {
	service string
	version uint64
	epoch   uint32
	members map[member]EndpointState
}

// A member is a pod, or else a bare address, which is then held as its name.
type member struct {
	name, uid string
	pod       bool
}

func memberOf(target *corev1.ObjectReference, address string) member {
	if target != nil && target.Kind == PodKind {
		return member{name: target.Name, uid: string(target.UID), pod: true}
	}
	return member{name: address}
}

func sliceMembers(slice *discoveryv1.EndpointSlice) map[member]EndpointState {
	members := make(map[member]EndpointState, len(slice.Endpoints))
	for i := range slice.Endpoints {
		endpoint := &slice.Endpoints[i]
		if len(endpoint.Addresses) == 0 {
			continue
		}
		if who := memberOf(endpoint.TargetRef, endpoint.Addresses[0]); members[who] != EndpointReady {
			members[who] = EndpointStateOf(endpoint.Conditions)
		}
	}
	return members
}

// EndpointStateOf reads an endpoint's conditions, of which an unset ready is true.
func EndpointStateOf(conditions discoveryv1.EndpointConditions) EndpointState {
	switch {
	case conditions.Ready == nil || *conditions.Ready:
		return EndpointReady
	case conditions.Terminating != nil && *conditions.Terminating:
		return EndpointTerminating
	}
	return EndpointNotReady
}

//nolint:staticcheck // old clusters and old dumps have nothing newer
func legacyMembers(subsets []corev1.EndpointSubset) map[member]EndpointState {
	members := map[member]EndpointState{}
	for _, subset := range subsets {
		for _, address := range subset.NotReadyAddresses {
			who := memberOf(address.TargetRef, address.IP)
			members[who] = cmp.Or(members[who], EndpointNotReady)
		}
		for _, address := range subset.Addresses {
			members[memberOf(address.TargetRef, address.IP)] = EndpointReady
		}
	}
	return members
}

// sliceChanged tells the members whose state differs from the slice's last.
func (t *Tracker) sliceChanged(base Observation, key sliceKey, service string, members map[member]EndpointState, deleted bool) []Observation {
	last := cmp.Or(t.slices[key], &trackedSlice{service: service})
	if deleted || service == "" {
		// An end may come with the last version or none, and must not share its Key.
		base.Version, members = max(base.Version, last.version+1), nil
		delete(t.slices, key)
	} else {
		t.slices[key] = &trackedSlice{service: service, version: base.Version, epoch: t.epoch, members: members}
	}

	var changes []Observation
	moved := last.service != service
	for who := range last.members {
		if _, stays := members[who]; moved || !stays {
			changes = append(changes, who.observation(base, key, last.service, EndpointAbsent))
		}
	}
	for who, state := range members {
		if moved || last.members[who] != state {
			changes = append(changes, who.observation(base, key, service, state))
		}
	}
	slices.SortFunc(changes, func(a, b Observation) int {
		return cmp.Or(cmp.Compare(a.Subject.Name, b.Subject.Name), cmp.Compare(a.Subject.UID, b.Subject.UID),
			cmp.Compare(a.Endpoint.Address, b.Endpoint.Address), cmp.Compare(a.Endpoint.Service, b.Endpoint.Service))
	})
	return changes
}

func (m member) observation(o Observation, key sliceKey, service string, state EndpointState) Observation {
	o.Endpoint = &Endpoint{Service: service, Slice: key.name, State: state}
	if m.pod {
		o.Subject = Ref{Kind: PodKind, Namespace: key.namespace, Name: m.name, UID: m.uid}
	} else {
		o.Subject = Ref{Kind: ServiceKind, Namespace: key.namespace, Name: service}
		o.Endpoint.Address = m.name
	}
	return o
}

func (t *Tracker) restoreEndpoint(o *Observation) {
	if o.Endpoint.State == EndpointAbsent {
		return
	}
	key := sliceKey{o.Subject.Namespace, o.Endpoint.Slice}
	slice := t.slices[key]
	if slice == nil {
		slice = &trackedSlice{service: o.Endpoint.Service, members: map[member]EndpointState{}}
		t.slices[key] = slice
	}
	who := member{name: o.Endpoint.Address}
	if o.Subject.Kind == PodKind {
		who = member{name: o.Subject.Name, uid: o.Subject.UID, pod: true}
	}
	slice.members[who] = o.Endpoint.State
	slice.version = max(slice.version, o.Version)
}
