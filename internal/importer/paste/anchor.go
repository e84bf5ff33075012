package paste

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

// An anchor ties the clock of a paste to real time.
type anchor struct {
	end   time.Time          // by the clock
	taken observation.Moment // when that was
}

// at returns the latest that a time of the clock can have been. Real times stay as they are.
func (a anchor) at(t time.Time) time.Time { return a.shift(t, a.taken.Latest) }

// moment widens an age's range by what is not known of the time of the paste.
func (a anchor) moment(m observation.Moment) observation.Moment {
	return observation.Moment{Earliest: a.shift(m.Earliest, a.taken.Earliest), Latest: a.shift(m.Latest, a.taken.Latest)}
}

func (a anchor) shift(t, taken time.Time) time.Time {
	if !observation.IsRelative(t) {
		return t
	}
	return taken.Add(t.Sub(a.end))
}

// anchorOf works out when the paste was taken. Every date in it came before
// that; and a date beside the age of the same thing tells how long before.
func anchorOf(all *objects, end, takenAt time.Time) anchor {
	if !takenAt.IsZero() {
		return anchor{end, observation.At(takenAt)}
	}
	b := bounds{end: end}
	for _, o := range all.all {
		b.take(o)
	}
	if b.earliest.IsZero() {
		return anchor{end, observation.At(observation.Unanchored)}
	}
	return anchor{end, observation.Moment{Earliest: b.earliest, Latest: latest(b.earliest, cmp.Or(b.latest, b.unseenStart))}}
}

// bounds gathers what is known of the time of the paste.
type bounds struct {
	end              time.Time // by the clock
	earliest, latest time.Time

	// unseenStart stands in for latest where a pod's events do not include its
	// start. That event has most likely expired, so the others did not come right after it.
	unseenStart time.Time
}

// eventLifetime is how long the API server keeps an event by default.
const eventLifetime = time.Hour

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func isDate(t time.Time) bool { return !t.IsZero() && !observation.IsRelative(t) }

// notBefore notes that something of a known age happened at or after a date.
func (b *bounds) notBefore(aged, date time.Time) {
	if observation.IsRelative(aged) && isDate(date) {
		b.earliest = latest(b.earliest, date.Add(b.end.Sub(aged)))
	}
}

// notAfter notes that it happened by a date, which is cut to the second.
func (b *bounds) notAfter(aged observation.Moment, date time.Time) {
	if !observation.IsRelative(aged.Earliest) || !isDate(date) {
		return
	}
	if bound := date.Add(b.end.Sub(aged.Earliest)); b.latest.IsZero() || bound.Before(b.latest) {
		b.latest = bound
	}
}

// tie notes that it happened at that date.
func (b *bounds) tie(aged observation.Moment, date time.Time) {
	b.notBefore(aged.Latest, date)
	b.notAfter(aged, date)
}

// milestones are the dates of an object that ages can be set against.
type milestones struct {
	created, lastStart, lastEnd time.Time
	lost                        time.Time // a node
	restarts                    int64
	stopped                     bool // no container is running
	startedOnce                 bool // it has one container, which has not restarted
}

func (b *bounds) take(o *object) {
	var dates milestones
	for _, seen := range o.sightings {
		b.notBefore(seen.at, seen.lastDate())
		dates.take(seen)
	}
	newest := newestEvents(o)
	for _, seen := range o.sightings {
		if seen.status != nil && seen.status.Deletion != nil {
			b.notBefore(seen.status.Deletion.Requested.Latest, dates.created)
		}
		if seen.status != nil && seen.status.Listing != nil {
			b.tie(seen.spec.Created, dates.created)
			if seen.restarts() == dates.restarts {
				b.tie(seen.status.Listing.LastRestart, dates.lastEnd)
			}
		}
		for _, event := range seen.events {
			b.takeEvent(event, seen, dates)
			if newest[event.Reason] == event {
				b.tieEvent(event, seen, dates)
			}
		}
	}
}

// newestEvents returns the last event of each reason that has an age. An older one
// may be of another occasion, or of an earlier pod that had the same name.
func newestEvents(o *object) map[string]*observation.Event {
	newest := map[string]*observation.Event{}
	for _, seen := range o.sightings {
		for _, event := range seen.events {
			known := newest[event.Reason]
			if !isDate(event.Last.Latest) && (known == nil || event.Last.Latest.After(known.Last.Latest)) {
				newest[event.Reason] = event
			}
		}
	}
	return newest
}

func (b *bounds) takeEvent(event *observation.Event, seen *sighting, dates milestones) {
	// A pod's date may be that of its start, which comes after the scheduler's events.
	if seen.described && (event.Source == "kubelet" || seen.ref.Kind != observation.PodKind) {
		b.notBefore(event.First.Latest, dates.created)
	}
	if dates.lastEnd.IsZero() && isDate(dates.lastStart) && observation.IsRelative(event.First.Earliest) {
		b.unseenStart = latest(b.unseenStart, dates.lastStart.Add(eventLifetime+b.end.Sub(event.First.Earliest)))
	}
}

// tieEvent sets the last event of its reason against the date of what it tells of.
func (b *bounds) tieEvent(event *observation.Event, seen *sighting, dates milestones) {
	// The kubelet drops events, so the last one reported may be well before the last that happened.
	switch event.Reason {
	case "Scheduled":
		b.notAfter(event.Last, dates.created)
	case "NodeNotReady":
		b.tie(event.Last, dates.lost)
	case "Started":
		b.notAfter(event.Last, dates.lastStart)
		if dates.startedOnce {
			b.notBefore(event.Last.Latest, dates.lastStart)
		}
	case "Killing":
		const longestStop = time.Minute
		isOver := dates.stopped || seen.at.Sub(event.Last.Latest) > longestStop
		if isOver && strings.Contains(event.Message, " probe") {
			b.notAfter(event.Last, dates.lastEnd)
		}
	}
}

func (m *milestones) take(seen *sighting) {
	if seen.spec != nil && isDate(seen.spec.Created.Latest) {
		m.created = seen.spec.Created.Latest
	}
	if seen.workload != nil && isDate(seen.workload.Created.Latest) {
		m.created = seen.workload.Created.Latest
	}
	if seen.node != nil {
		for _, c := range seen.node.Conditions {
			if c.Type == "Ready" && c.Status != "True" {
				m.lost = c.Since
			}
		}
	}
	if seen.status == nil || len(seen.status.Containers) == 0 {
		return
	}
	m.restarts, m.stopped = seen.restarts(), true
	m.startedOnce = len(seen.status.Containers) == 1 && seen.status.Containers[0].RestartCount != nil && m.restarts == 0
	for _, c := range seen.status.Containers {
		if c.Running != nil {
			m.lastStart, m.stopped = latest(m.lastStart, c.Running.StartedAt), false
		}
		for _, ended := range []*observation.Termination{c.Terminated, c.Last} {
			if ended != nil {
				m.lastStart, m.lastEnd = latest(m.lastStart, ended.StartedAt), latest(m.lastEnd, ended.FinishedAt)
			}
		}
	}
}

// lastDate returns the latest real time that the sighting shows, or zero.
func (seen *sighting) lastDate() time.Time {
	var dates milestones
	dates.take(seen)
	times := []time.Time{{}, dates.created, dates.lastStart, dates.lastEnd, seen.heartbeat}
	var conditions []observation.Condition
	switch {
	case seen.status != nil:
		if conditions = seen.status.Conditions; seen.status.Deletion != nil {
			times = append(times, seen.status.Deletion.Requested.Latest)
		}
	case seen.node != nil:
		conditions = seen.node.Conditions
	case seen.workload != nil:
		conditions = seen.workload.Conditions
	case seen.state != nil:
		conditions, times = seen.state.Conditions, append(times, seen.state.Created.Latest)
	case seen.service != nil:
		times = append(times, seen.service.Created.Latest)
	}
	for _, condition := range conditions {
		times = append(times, condition.Since)
	}
	for _, event := range seen.events {
		times = append(times, event.Last.Latest)
	}
	return latest(slices.DeleteFunc(times, observation.IsRelative)...)
}
