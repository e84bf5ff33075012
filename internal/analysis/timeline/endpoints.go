package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

// A listingChange is one slice listing a pod, or an address, in a new state.
type listingChange struct {
	at    time.Time
	slice int64
	state observation.EndpointState
	basis Basis
}

// endpoints returns the pod's membership of each Service.
func (b *podBuilder) endpoints() []Endpoint {
	changes := map[string][]listingChange{}
	entries := b.record.of(observation.KindEndpoint)
	var previous time.Time
	for i, e := range entries {
		if i == 0 || entries[i-1].key.Series != e.key.Series {
			previous = time.Time{}
		}
		service := e.Endpoint.Service
		change := listingChange{at: later(previous, e.Seen.Latest), slice: e.key.Series, state: e.Endpoint.State, basis: Observed}
		// A slice carries no times, so a change that was not seen as it happened is dated by what caused it.
		caused := b.causeOfListing(e, previous)
		replayed := !e.Seen.Exact() && !e.Seen.Earliest.IsZero()
		if replayed && b.podsWereMissed(spanOf(e.Seen)) {
			b.noteReplay(spanOf(e.Seen))
		}
		switch {
		case !caused.IsZero() && !caused.Before(previous) && caused.Before(change.at):
			changes[service] = append(changes[service], listingChange{caused, change.slice, change.state, Inferred})
			previous = caused
			if replayed {
				continue
			}
		case replayed && !b.Life.Open:
			change.at, change.basis = later(previous, earlier(change.at, b.Life.To)), Inferred
		case replayed:
			b.noteReplay(spanOf(e.Seen))
		}
		changes[service] = Append(changes[service], change, len(changes[service]))
		previous = change.at
	}
	spans := []Endpoint{}
	for _, service := range slices.Sorted(maps.Keys(changes)) {
		spans = append(spans, uniteSlices(service, changes[service], b.Life)...)
	}
	return spans
}

// causeOfListing returns when the pod changed so as to be listed in this state, or zero.
func (b *podBuilder) causeOfListing(e entry, after time.Time) time.Time {
	window := Span{From: e.Seen.Earliest.Truncate(time.Second), To: e.Seen.Latest} // as a pod's own times are
	state := e.Endpoint.State
	switch {
	case e.Seen.Exact():
		return time.Time{}
	case state == observation.EndpointAbsent && !b.GoneAt.IsZero() && window.Contains(b.GoneAt):
		return b.GoneAt
	case state == observation.EndpointAbsent || state == observation.EndpointTerminating:
		if b.Departure != nil && window.Contains(b.Departure.At) {
			return b.Departure.At
		}
		return time.Time{}
	}
	// A first list shows the last change. A replay shows each, so take the next.
	var matches []time.Time
	for _, c := range b.Conditions {
		if c.Type == ReadyCondition && c.Holds() == (state == observation.EndpointReady) && window.Contains(c.From) && c.From.After(after) {
			matches = append(matches, c.From)
		}
	}
	switch {
	case len(matches) == 0:
		return time.Time{}
	case e.Seen.Earliest.IsZero():
		return matches[len(matches)-1]
	}
	return matches[0]
}

// statePrecedence decides between slices that disagree: a proxy uses any entry that is ready.
var statePrecedence = []observation.EndpointState{
	observation.EndpointReady, observation.EndpointTerminating, observation.EndpointNotReady,
}

// uniteSlices turns the changes in all of a Service's slices into one sequence of states.
func uniteSlices(service string, changes []listingChange, life Span) []Endpoint {
	slices.SortStableFunc(changes, func(a, b listingChange) int { return a.at.Compare(b.at) })
	var spans []Endpoint
	listed := map[int64]observation.EndpointState{}
	for i, change := range changes {
		listed[change.slice] = change.state
		state := unitedState(listed)
		if n := len(spans) - 1; n >= 0 && spans[n].Open {
			if spans[n].State == state && (spans[n].Basis == change.basis || change.basis == Inferred) {
				continue
			}
			spans[n].closeAt(change.at)
		}
		if state != observation.EndpointAbsent {
			spans = Append(spans, Endpoint{Service: service, State: state, Span: Since(change.at), Basis: change.basis}, len(changes)-i)
		}
	}
	if n := len(spans) - 1; n >= 0 && !life.Open {
		spans[n].closeAt(life.To)
	}
	return spans
}

func unitedState(listed map[int64]observation.EndpointState) observation.EndpointState {
	best := len(statePrecedence)
	for _, state := range listed {
		if rank := slices.Index(statePrecedence, state); rank >= 0 {
			best = min(best, rank)
		}
	}
	if best == len(statePrecedence) {
		return observation.EndpointAbsent
	}
	return statePrecedence[best]
}

// Address is a stretch in which a Service listed an address that names no pod.
type Address struct {
	Address string `json:"address"`
	Endpoint
}

func buildAddresses(r *record, life Span) []Address {
	changes := map[string][]listingChange{}
	for _, e := range r.of(observation.KindEndpoint) {
		address := e.Endpoint.Address
		changes[address] = append(changes[address], listingChange{e.Seen.Latest, e.key.Series, e.Endpoint.State, Observed})
	}
	var addresses []Address
	for address := range changes {
		for _, span := range uniteSlices(r.ref.Name, changes[address], life) {
			addresses = append(addresses, Address{address, span})
		}
	}
	slices.SortStableFunc(addresses, func(a, b Address) int {
		return cmp.Or(strings.Compare(a.Address, b.Address), a.From.Compare(b.From))
	})
	return addresses
}

func (b *podBuilder) podsWereMissed(span Span) bool {
	return !b.watched.proven(podsOf(b.record)).Covers(span.Widened(-shortestGap, -shortestGap))
}

// noteReplay makes a gap of a time in which endpoints changed, and nothing says when.
func (b *podBuilder) noteReplay(span Span) {
	if span.Length(b.now) > controllerLag {
		endpoints := watch{cluster: b.Cluster, resource: observation.SlicesResource, namespace: b.Namespace}
		b.watched.replays[endpoints] = append(b.watched.replays[endpoints], span)
	}
}
