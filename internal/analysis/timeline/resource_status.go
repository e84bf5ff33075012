package timeline

import (
	"slices"
	"strconv"

	"podline/internal/analysis/health"
	"podline/internal/observation"
)

// Health is a stretch in which an object's status said one thing of it.
type Health struct {
	Span
	health.Reading
}

// Bounds is a stretch in which an autoscaler had one pair of limits, and had decided on one number of pods.
type Bounds struct {
	Span
	Min     int32 `json:"min"`
	Max     int32 `json:"max"`
	Desired int32 `json:"desired"`
}

// ConditionLane is the lane of one of an object's conditions.
func ConditionLane(conditionType string) Lane { return Lane("condition/" + conditionType) }

// HealthLane is the lane of what an object's status said of it.
const HealthLane Lane = "health"

// LastHealth returns what its status last said, which is health.Silent if nothing.
func (r *Resource) LastHealth() Health {
	if len(r.Health) == 0 {
		return Health{}
	}
	return r.Health[len(r.Health)-1]
}

func (r *Resource) readStatus(states []entry) {
	r.Conditions = conditionsThatEnd(states, func(e entry) []observation.Condition { return e.State.Conditions }, r.Lifetime())
	for _, e := range states {
		switch {
		case r.Kind == observation.AutoscalerKind: // its other conditions tell of ordinary waits and limits
			isOther := func(c observation.Condition) bool { return c.Type != "ScalingActive" }
			r.noteHealth(e, &observation.State{Conditions: slices.DeleteFunc(slices.Clone(e.State.Conditions), isOther)})
			r.noteBounds(e)
		case observation.IsGeneral(r.Kind):
			r.noteHealth(e, e.State)
		default: // rules know what the phase of a claim or a volume means
			r.noteHealth(e, &observation.State{Conditions: e.State.Conditions})
		}
	}
	if n := len(r.Health); n > 0 && !r.GoneAt.IsZero() {
		r.Health[n-1].closeAt(r.GoneAt)
	}
	if n := len(r.Bounds); n > 0 && !r.GoneAt.IsZero() {
		r.Bounds[n-1].closeAt(r.GoneAt)
	}
	r.Health = slices.DeleteFunc(r.Health, func(h Health) bool { return h.Level == health.Silent })
}

func (r *Resource) noteHealth(e entry, state *observation.State) {
	reading := health.Of(state)
	from := known(reading.Since, e.Seen.Latest)
	if n := len(r.Health); n > 0 {
		held := &r.Health[n-1]
		if held.Level == reading.Level && held.Sign == reading.Sign {
			held.Reading = reading
			return
		}
		// A new reason leaves a condition's transition time as it was.
		if !from.After(held.From) || from.Before(e.Seen.Earliest.Add(-clockSlack)) {
			from = later(held.From, e.Seen.Latest)
		}
		held.closeAt(from)
	}
	r.Health = append(r.Health, Health{Span: Since(from), Reading: reading})
}

func (r *Resource) noteBounds(e entry) {
	number := func(path string) int32 {
		n, _ := strconv.ParseInt(e.State.Fields[path], 10, 32) // zero if it is not shown
		return int32(n)
	}
	next := Bounds{Min: number(observation.MinReplicasField), Max: number(observation.MaxReplicasField), Desired: number(observation.DesiredReplicasField)}
	from := e.Seen.Latest
	if n := len(r.Bounds); n > 0 {
		held := &r.Bounds[n-1]
		if held.Min == next.Min && held.Max == next.Max && held.Desired == next.Desired {
			return
		}
		from = later(held.From, from)
		held.closeAt(from)
	}
	next.Span = Since(from)
	r.Bounds = append(r.Bounds, next)
}
