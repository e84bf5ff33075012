package summary

import (
	"slices"
	"time"

	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/summary/gather"
)

// Bounds on when a summary is made again.
const (
	shortestWait = 30 * time.Second
	calmWait     = 3 * time.Minute // for a pod that is ready, whose findings can only age or end
	longestWait  = 15 * time.Minute

	// restPerObservation keeps a large subject that changes all the time from taking
	// more than a few thousandths of a core.
	restPerObservation = 2 * time.Millisecond
	longestRest        = 5 * time.Minute

	// loopRest lets the several writes of one more restart be summarised together.
	loopRest = 10 * time.Second

	// In a wide outage each scrape changes thousands of pods. Those whose trouble is known then rest longer, so that the others get their turn.
	restPerWaiting, longestLoopRest = 3 * time.Millisecond, time.Minute

	// aftermath is how long after a subject has settled a change to something else may still bear on it.
	aftermath = 5 * time.Minute
)

// schedule says what is to have a subject summarised again, besides its own changes.
// If a rule waits for a state to last, ripens is for how much longer.
func (b *batch) schedule(d *draft, subject timeline.Subject, record *gather.Record, seen gather.Activity, ripens time.Duration) {
	d.DependsOn = record.Topics()
	if b.clock.Stopped(d.Cluster) {
		d.Again = time.Time{}
		return
	}
	now := b.clock.Wall
	rest := time.Duration(seen.Size) * restPerObservation
	if rest > time.Second {
		d.Rest = now.Add(min(rest, longestRest))
	}
	if ripens > 0 {
		// While contact is lost nothing ripens, so the waits grow.
		silence := now.Sub(subject.Common().KnownUntil(now))
		d.dueBy(now.Add(min(max(ripens, silence)+time.Second, longestWait)))
	}
	if !d.dependsOnClock(subject) {
		// A full quota stays at rest until something is refused.
		if _, isResource := subject.(*timeline.Resource); !isResource {
			d.DependsUntil = now.Add(aftermath)
		}
		return
	}
	least := shortestWait
	if d.Pod != nil && d.Pod.Ready {
		least = calmWait
	}
	// The waits double, so a grace period is seen to have passed before it has passed twice.
	d.dueBy(now.Add(min(max(now.Sub(seen.Changed), least), longestWait)))
}

func (d *draft) dueBy(t time.Time) {
	if d.Again.IsZero() || t.Before(d.Again) {
		d.Again = t
	}
}

// restIfLooping rests a subject that goes on failing as it did. Without a backlog, only a pod rests, and not if a finding has just opened or ended.
func (b *batch) restIfLooping(d *draft) {
	rest := min(time.Duration(b.lastBacklog.Load())*restPerWaiting, longestLoopRest)
	switch {
	case b.clock.Stopped(d.Cluster):
		return
	case rest > loopRest && slices.ContainsFunc(d.episodes, func(e *story.Episode) bool { return e.Ongoing() && e.CanBeCause() }):
	case d.IsPod() && !d.isRestless && slices.ContainsFunc(d.episodes, (*story.Episode).IsFailingNow):
		rest = loopRest
	default:
		return
	}
	if until := b.clock.Wall.Add(rest); d.Rest.Before(until) {
		d.Rest = until
	}
}

// dependsOnClock reports whether a subject's findings may change though nothing more is seen of it.
func (d *draft) dependsOnClock(subject timeline.Subject) bool {
	if !subject.Common().GoneAt.IsZero() {
		return false
	}
	if slices.ContainsFunc(d.episodes, func(e *story.Episode) bool { return e.Ongoing() && !e.IsNote() }) {
		return true
	}
	switch s := subject.(type) {
	case *timeline.Pod:
		finished := s.Phase == "Succeeded" || s.Phase == "Failed"
		isLeaving := s.Departure != nil && s.Departure.Reason != timeline.Finished
		return isLeaving || (!d.Pod.Ready && !finished && s.Phase != "")
	case *timeline.Workload:
		return isUnsettled(s) || observation.IsGeneral(s.Kind)
	case *timeline.Service:
		serves := len(s.Levels) > 0 && s.Levels[len(s.Levels)-1].Ready > 0
		return !serves && s.Spec != nil && len(s.Spec.Selector) > 0
	case *timeline.Resource:
		return observation.IsGeneral(s.Kind) || len(s.Health) > 0
	case *timeline.Node:
		return slices.ContainsFunc(s.Conditions, func(c timeline.Condition) bool {
			isWell := c.Holds() == (c.Type == timeline.ReadyCondition)
			return c.Open && !isWell
		})
	}
	return false
}

// isUnsettled reports whether a workload is short of pods, or is rolling.
func isUnsettled(w *timeline.Workload) bool {
	if w.Spec == nil || w.Spec.Counts == nil {
		return false
	}
	counts := w.Spec.Counts
	return counts.Available < counts.Wanted || counts.Existing != counts.Wanted
}
