package timeline

import (
	"time"

	"podline/internal/observation"
)

// writeBehind returns when the change between two states of an object was made, and by which field manager if that is known.
// A change that was not seen as it happened is dated by the object's own record of its last write.
func writeBehind(before, after entry) (at observation.Moment, by string) {
	write, seen := *after.LastWrite(), after.Seen
	if seen.Exact() {
		if spanOf(seen).Widened(controllerLag, controllerLag).Contains(write.At) {
			by = write.By
		}
		return seen, by
	}
	// A write that only removes fields leaves that record as it was.
	isNew := write.At.After(before.LastWrite().At)
	if isNew && spanOf(seen).Widened(time.Second, 0).Contains(write.At) {
		return observation.At(write.At), write.By
	}
	return seen, ""
}

// writerAround returns the manager whose write a controller acted on at t, or "".
func (o *owner) writerAround(t time.Time) string {
	// A Recreate rollout gets its revision only once the old pods have stopped.
	window := Between(t, t).Widened(DefaultGrace+controllerLag, clockSlack)
	by := ""
	for _, e := range o.states {
		if write := e.Workload.Write; window.Contains(write.At) {
			by = write.By
		}
	}
	return by
}

// byWhom completes a change: ", by helm". It is empty if the manager is not known.
func byWhom(manager string) string {
	if manager == "" {
		return ""
	}
	return ", by " + manager
}

// scaler names who set a workload's replicas in one of its states, or returns "".
func scaler(before, after entry) string {
	switch by := after.Workload.Write.ScaledBy; by {
	case "":
		_, by = writeBehind(before, after)
		return by
	case "kube-controller-manager": // of its controllers, only that one uses the scale subresource
		return "the autoscaler"
	default:
		return by
	}
}
