package observation

import (
	"slices"
	"time"
)

// An Alarm is what an observation suggests of its subject at a glance. That
// decides only what is judged first: whether anything failed is for the rules to say.
type Alarm uint8

// The alarms, from the least urgent. Their numbers are stored.
const (
	NoAlarm   Alarm = iota // it suggests nothing
	Calm                   // the subject is well
	Recovered              // it has failed, and is up again
	Lapsed                 // it still runs, and has stopped being ready
	Failing                // it seems to be down
)

// Urgent lists the alarms that have a subject judged ahead of its turn, in that order.
var Urgent = []Alarm{Failing, Lapsed, Recovered}

// LapsePatience is how long Lapsed waits to ring. No rule reports a shorter lapse.
const LapsePatience = 30 * time.Second

// Then returns the alarm that stands when another follows. A lapse says no more about a pod that is already down.
func (a Alarm) Then(next Alarm) Alarm {
	if next == NoAlarm || (next == Lapsed && a == Failing) {
		return a
	}
	return next
}

// Alarm returns what the observation suggests.
func (o *Observation) Alarm() Alarm {
	switch {
	case o.PodStatus != nil && o.PodStatus.Deletion == nil:
		return o.PodStatus.alarm()
	// A container's failure shows in its pod's status, which also tells when it is over.
	case o.Event != nil && o.Event.Type == "Warning" && o.Event.Container == "":
		return Failing
	case o.Node != nil && slices.ContainsFunc(o.Node.Conditions, func(c Condition) bool { return (c.Type == "Ready") != (c.Status == "True") }):
		return Failing
	}
	return NoAlarm
}

func (s *PodStatus) alarm() Alarm {
	var ready Condition
	if i := slices.IndexFunc(s.Conditions, func(c Condition) bool { return c.Type == "Ready" }); i >= 0 {
		ready = s.Conditions[i]
	}
	isReady := ready.Status == "True"
	isFailing := func(c ContainerStatus) bool {
		switch {
		case c.Terminated != nil:
			return c.Terminated.Reason != "Completed"
		case c.Waiting != nil:
			return c.Waiting.Reason != "ContainerCreating" && c.Waiting.Reason != "PodInitializing"
		}
		return c.Last != nil
	}
	switch {
	case isReady && slices.ContainsFunc(s.Containers, func(c ContainerStatus) bool { return c.Last != nil }):
		return Recovered
	case isReady:
		return Calm
	case s.Phase == "Failed" || slices.ContainsFunc(s.Containers, isFailing):
		return Failing
	case slices.ContainsFunc(s.Containers, func(c ContainerStatus) bool { return c.Running != nil && ready.Since.After(c.Running.StartedAt) }):
		return Lapsed
	}
	return NoAlarm
}
