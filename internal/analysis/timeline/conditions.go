package timeline

import (
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

// A heldValue is a condition's latest span, with the last state that showed it and the transition time that it gave.
type heldValue struct {
	place int
	since time.Time
	shown *observation.Observation
}

// outlasted reports whether the next value repeats this one's transition time, though this one was seen to hold long
// after. The API does not check that time, so a controller can change a condition and leave it as it was.
func (v *heldValue) outlasted(next time.Time) bool {
	return next.Equal(v.since) && known(v.shown.Seen.Earliest, v.shown.Seen.Latest).Sub(next) > time.Minute
}

// buildConditions turns successive states into one span for each value that each condition held.
func buildConditions(states []entry, of func(entry) []observation.Condition, life Span) []Condition {
	var spans []Condition
	current := map[string]*heldValue{}
	for n, state := range states {
		for _, c := range of(state) {
			from := known(c.Since, state.Seen.Latest)
			last := current[c.Type]
			if last == nil {
				last = &heldValue{}
				current[c.Type] = last
			} else {
				held := &spans[last.place]
				if held.Status == c.Status && held.Reason == c.Reason {
					held.Message = c.Message
					last.since, last.shown = c.Since, state.Observation
					continue
				}
				// A new reason leaves the transition time as it was.
				if held.Status == c.Status || from.Before(held.From) || last.outlasted(c.Since) {
					from = later(held.From, state.Seen.Latest)
				}
				held.closeAt(from)
			}
			*last = heldValue{len(spans), c.Since, state.Observation}
			spans = Append(spans, Condition{Type: c.Type, Status: c.Status, Span: Since(from), Reason: c.Reason, Message: c.Message}, len(states)-n)
		}
	}
	for i := range spans {
		if !life.Open {
			spans[i].closeAt(life.To)
		}
	}
	slices.SortStableFunc(spans, func(a, b Condition) int { return strings.Compare(a.Type, b.Type) })
	return spans
}

// buildReadiness finds when the container was ready.
func (b *podBuilder) buildReadiness(c *Container) {
	var ready []Span
	var lastChange time.Time
	for _, e := range b.statuses {
		status := b.statusOf(c, e)
		wasReady := len(ready) > 0 && ready[len(ready)-1].Open
		if status == nil || status.Ready == nil || *status.Ready == wasReady {
			continue
		}
		lastChange = later(lastChange, b.readinessChange(c, e, status, lastChange))
		if wasReady {
			ready[len(ready)-1].closeAt(lastChange)
		} else {
			ready = append(ready, Since(lastChange))
		}
	}
	c.Ready = Unite(ready, 0).Within(c.Running())
	last := b.lastStatusOf(c)
	c.unready = last.Ready != nil && !*last.Ready
}

// readinessChange dates a change of a container's readiness, which has no time of its own.
func (b *podBuilder) readinessChange(c *Container, e entry, status *observation.ContainerStatus, after time.Time) time.Time {
	if *status.Ready && status.Running != nil && c.Spec.Readiness == nil && c.Spec.Startup == nil && !c.Spec.Partial {
		return known(status.Running.StartedAt, e.Seen.Latest)
	}
	for _, condition := range e.PodStatus.Conditions {
		agrees := (condition.Status == "True") == *status.Ready
		// With several containers the condition may have changed for another, earlier on.
		fresh := len(b.Containers) == 1 || !condition.Since.Before(e.Seen.Earliest.Add(-clockSlack))
		if condition.Type == ContainersReadyCondition && agrees && fresh && condition.Since.After(after) {
			return condition.Since
		}
	}
	return e.Seen.Latest
}
