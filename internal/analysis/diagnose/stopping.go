package diagnose

import (
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// stoppingSince returns when the container was told to stop for good, or zero.
func (c container) stoppingSince() time.Time {
	if d := c.pod.Departure; d != nil && (d.Reason != timeline.Finished || c.Kind == observation.SidecarContainer) {
		return d.At
	}
	if _, killed := c.lastEnded().Cause.Probe(); killed && c.pod.Departure != nil {
		return time.Time{} // the failures brought the stop about
	}
	// The kubelet stops a pod's containers together, so the event may name any of them.
	var stop timeline.Event
	var carriedOn time.Time
	for _, e := range c.pod.Events {
		if cause, _ := e.Kill(); cause == timeline.CauseStopped {
			stop = e
		} else if e.Reason == "Started" || e.Reason == "SandboxChanged" || e.IsRestartBackoff() {
			carriedOn = e.To
		}
	}
	// A stop is reported once or twice. One that keeps coming is a sandbox that keeps changing.
	if carriedOn.After(stop.To) || stop.Count > 2 {
		return time.Time{}
	}
	return stop.Moment().From
}
