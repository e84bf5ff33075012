package timeline

import (
	"fmt"
	"slices"
	"time"

	"podline/internal/observation"
)

// The kubelet's spam filter lets a burst of a pod's events through, and then one at intervals.
const (
	eventBurst    = 25
	tokenInterval = 5 * time.Minute

	// reportsPerStart is what each start costs: Pulled, Created and Started.
	reportsPerStart = 3

	// reportDelay is how long an event that was not dropped may take to show up.
	reportDelay = 30 * time.Second
)

// throttling looks for proof that the kubelet dropped some of the pod's events.
func (b *podBuilder) throttling() *Throttling {
	proofs := []*Throttling{b.jumpedCount()}
	for _, c := range b.Containers {
		proofs = append(proofs, b.unreportedStart(c), b.laggingStarted(c.events), b.uncountedStarts(c))
	}
	var first *Throttling
	for _, proof := range proofs {
		if proof != nil && (first == nil || proof.Proof.At.Before(first.Proof.At)) {
			first = proof
		}
	}
	if first != nil {
		first.From = later(first.From, earlier(b.endOfBurst(first.From), first.Proof.At))
	}
	return first
}

// endOfBurst returns when the kubelet's allowance ran out, if that is seen, and otherwise the fallback.
func (b *podBuilder) endOfBurst(fallback time.Time) time.Time {
	reports := 0
	for _, e := range b.Events {
		if e.aboutContainer() {
			if reports++; reports == eventBurst {
				return e.To
			}
		}
	}
	return fallback
}

// jumpedCount finds a count that rose by more than one while events were watched.
func (b *podBuilder) jumpedCount() *Throttling {
	watched := b.watched.watched(watch{cluster: b.Cluster, resource: observation.EventsResource, namespace: b.Namespace})
	for _, e := range b.Events {
		if e.aboutContainer() && !e.initial && e.New > 1 && watched.Covers(e.Span) {
			return &Throttling{From: e.From, Proof: b.evidence(EventsLane, e.To,
				fmt.Sprintf("The count of %s jumped from %d to %d in one report.", e.Reason, e.Count-e.New, e.Count))}
		}
	}
	return nil
}

// unreportedStart finds a run that began well after the last Started event.
func (b *podBuilder) unreportedStart(c *Container) *Throttling {
	started := lastOf(c.events, "Started")
	if started == nil || b.busyness(started.To) < eventBurst-reportsPerStart {
		return nil
	}
	watched := b.watched.watched(watch{cluster: b.Cluster, resource: observation.EventsResource, namespace: b.Namespace})
	for _, run := range c.Runs {
		late := run.StartedAt.After(started.To.Add(reportDelay)) && b.now.Sub(run.StartedAt) > reportDelay
		if late && (b.Snapshot || watched.Covers(Between(run.StartedAt, run.StartedAt))) {
			return &Throttling{From: started.Moment().From, Proof: b.evidence(RunsLane(c.Name), run.StartedAt, startsBehind(started, c))}
		}
	}
	return nil
}

// uncountedStarts finds a pasted Started count that is behind the restart count, where no run is dated.
func (b *podBuilder) uncountedStarts(c *Container) *Throttling {
	started := lastOf(c.events, "Started")
	if !b.Snapshot || started == nil || started.Count == 0 || lastOf(c.events, "Failed") != nil || b.busyness(b.now) < eventBurst {
		return nil
	}
	// A count starts afresh when the kubelet does, so it must reach back to the pod's first start.
	// Restarts come singly or in pairs at the longest backoff, and faster only on the way there.
	const ladder = 12
	counting := b.now.Sub(started.first.Earliest)
	whole := !b.Life.From.Before(started.first.Earliest.Add(-tokenInterval)) && c.Restarts() <= ladder+2*int(counting/tokenInterval)
	if starts := Occurrences(c.events, func(e Event) bool { return e.Reason == "Started" }); !whole || starts >= c.Restarts() {
		return nil
	}
	return &Throttling{From: started.Moment().From, Proof: b.evidence(EventsLane, b.now, startsBehind(started, c))}
}

func startsBehind(started *Event, c *Container) string {
	return fmt.Sprintf("Started was last reported with a count of %d, but the container has started %d times.", started.Count, c.Restarts()+1)
}

// laggingStarted finds a Started count behind that of an event that every start also causes.
func (b *podBuilder) laggingStarted(events []Event) *Throttling {
	started := lastOf(events, "Started")
	if started == nil || lastOf(events, "Failed") != nil || b.busyness(b.now) < eventBurst {
		return nil
	}
	starts := Occurrences(events, func(e Event) bool { return e.Reason == "Started" })
	for _, reason := range []string{"Created", "Pulled", "Killing"} {
		total := Occurrences(events, func(e Event) bool { return e.Reason == reason })
		// An Event that expired takes its count with it, so both must reach equally far back.
		if total <= starts+1 {
			continue
		}
		ahead := lastOf(events, reason)
		countedAsLong := !started.first.Earliest.After(ahead.first.Latest.Add(tokenInterval))
		if ahead.Moment().From.After(started.To) && countedAsLong {
			return &Throttling{From: started.Moment().From, Proof: b.evidence(EventsLane, ahead.To,
				fmt.Sprintf("%s was counted %d times, but Started only %d.", reason, total, starts))}
		}
	}
	return nil
}

// busyness returns how many container events had happened by t, as far as they were reported.
func (b *podBuilder) busyness(t time.Time) int {
	return Occurrences(b.Events, func(e Event) bool { return e.aboutContainer() && !e.From.After(t.Add(reportDelay)) })
}

func lastOf(events []Event, reason string) *Event {
	for i := range slices.Backward(events) {
		if events[i].Reason == reason {
			return &events[i]
		}
	}
	return nil
}
