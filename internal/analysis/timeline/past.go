package timeline

import (
	"slices"
	"time"
)

// A Past is a finished piece of a pod's lanes: all that ended after one time, and by another. Nothing that is
// seen later can change it, so a store keeps it, and only a long history's last part has to be derived again.
type Past struct {
	After, Until time.Time

	events     []Event
	conditions []Condition
	endpoints  []Endpoint
	containers []Container // with just their names and lanes
}

// Pasts holds, by UID, the pieces of the pods whose earlier observations Build is not given.
type Pasts map[string]PodPast

// A PodPast is some of a pod's pieces, in order. What ended by Until is taken from them alone.
type PodPast struct {
	Pieces []Past
	Until  time.Time
}

// PastBetween returns a piece of the pod's lanes. A zero after sets no bound.
func (p *Pod) PastBetween(after, until time.Time) Past {
	past := Past{
		After: after, Until: until,
		events: endedIn(p.Events, after, until), conditions: endedIn(p.Conditions, after, until), endpoints: endedIn(p.Endpoints, after, until),
	}
	for _, c := range p.Containers {
		past.containers = append(past.containers, Container{
			Name: c.Name, Runs: endedIn(c.Runs, after, until), Backoffs: endedIn(c.Backoffs, after, until), Waits: endedIn(c.Waits, after, until),
			Ready: endedIn(c.Ready, after, until), Probes: endedIn(c.Probes, after, until),
		})
	}
	return past
}

// Began returns when the first thing in the piece did, which may be long before After.
func (p *Past) Began() time.Time {
	began := earlier(earlier(firstIn(p.events), firstIn(p.conditions)), firstIn(p.endpoints))
	for _, c := range p.containers {
		for _, t := range []time.Time{firstIn(c.Runs), firstIn(c.Backoffs), firstIn(c.Waits), firstIn(c.Ready), firstIn(c.Probes)} {
			began = earlier(began, t)
		}
	}
	return began
}

func firstIn[S ~[]T, T extended](items S) (first time.Time) {
	for _, item := range items {
		first = earlier(first, item.Extent().From)
	}
	return first
}

type extended interface{ Extent() Span }

func endedIn[S ~[]T, T extended](items S, after, until time.Time) S {
	var ended S
	for _, item := range items {
		if span := item.Extent(); !span.Open && !span.To.After(until) && (after.IsZero() || span.To.After(after)) {
			ended = append(ended, item)
		}
	}
	return ended
}

// takePast puts the pieces in place of what the pod's observations show of that time. Those reach
// some way back, so that the first of the runs after it is judged as it would be with all of them.
func (b *podBuilder) takePast(past PodPast) {
	b.Events = joined(past, b.Events, func(p *Past) []Event { return p.events })
	b.Conditions = inLanes(parts(past, b.Conditions, func(p *Past) []Condition { return p.conditions }), func(c *Condition) string { return c.Type })
	b.Endpoints = inLanes(parts(past, b.Endpoints, func(p *Past) []Endpoint { return p.endpoints }), func(e *Endpoint) string { return e.Service })
	for _, c := range b.Containers {
		own := func(p *Past) *Container {
			if i := slices.IndexFunc(p.containers, func(other Container) bool { return other.Name == c.Name }); i >= 0 {
				return &p.containers[i]
			}
			return &Container{}
		}
		c.Runs = joined(past, c.Runs, func(p *Past) []Run { return own(p).Runs })
		c.Backoffs = joined(past, c.Backoffs, func(p *Past) []Backoff { return own(p).Backoffs })
		c.Waits = joined(past, c.Waits, func(p *Past) []Wait { return own(p).Waits })
		c.Ready = joined(past, c.Ready, func(p *Past) Spans { return own(p).Ready })
		c.Probes = inLanes(parts(past, c.Probes, func(p *Past) []ProbeSpan { return own(p).Probes }), func(s *ProbeSpan) string { return string(s.Kind) })
		c.events, c.Rhythm = b.eventsOf(c), rhythm(c.Runs)

		// What has held since before the observations begin is dated from the pod's start.
		for i := 1; i < len(c.Ready); i++ {
			c.Ready[i].From = later(c.Ready[i].From, c.Ready[i-1].To)
		}
		sortProbes(c.Probes)
	}
	b.Throttling = b.throttling()
}

// parts returns a lane's items in each piece, and last those that came after.
func parts[S ~[]T, T extended](past PodPast, derived S, lane func(*Past) S) []S {
	all := make([]S, 0, len(past.Pieces)+1)
	for i := range past.Pieces {
		all = append(all, lane(&past.Pieces[i]))
	}
	return append(all, slices.DeleteFunc(derived, func(item T) bool { return !item.Extent().Open && !item.Extent().To.After(past.Until) }))
}

func joined[S ~[]T, T extended](past PodPast, derived S, lane func(*Past) S) S {
	all := parts(past, derived, lane)
	if whole := slices.Concat(all...); len(whole) > 0 {
		return whole
	}
	return all[len(all)-1]
}

// inLanes joins parts, with their items sorted by lane and otherwise in order. There are few lanes and many items.
func inLanes[T any](parts [][]T, laneOf func(*T) string) []T {
	var lanes []string
	count := 0
	for _, items := range parts {
		count += len(items)
		for i := range items {
			if lane := laneOf(&items[i]); !slices.Contains(lanes, lane) {
				lanes = append(lanes, lane)
			}
		}
	}
	slices.Sort(lanes)
	sorted := slices.Grow(parts[len(parts)-1][:0:0], count)
	for _, lane := range lanes {
		for _, items := range parts {
			for i := range items {
				if laneOf(&items[i]) == lane {
					sorted = append(sorted, items[i])
				}
			}
		}
	}
	return sorted
}
