package diagnose

import (
	"slices"
	"time"

	"podline/internal/observation"
	"podline/internal/timeline"
)

// failsMostProbes reports whether pasted failures are about as many as there were probes in their time.
func (h *probeHistory) failsMostProbes() bool {
	all := timeline.Extents(h.failures, nil)
	if len(all) == 0 {
		return false
	}
	// An age is cut to its unit, so the time may be overstated by as much again; a period that is not shown may be longer.
	each, leeway := h.period(), time.Duration(3)
	if h.spec != nil {
		each, leeway = max(each, h.spec.Timeout()), 2
	}
	return time.Duration(probes(h.failures))*each*leeway >= last(all).To.Sub(all[0].From)
}

// stillFailing reports whether the last failure is as recent as the kubelet's rate limit lets it be.
func (h *probeHistory) stillFailing(now time.Time) bool {
	return slices.ContainsFunc(h.failures, func(s timeline.ProbeSpan) bool { return now.Sub(s.To) <= 6*time.Minute })
}

// readyPerPaste reports whether a paste shows the container ready, and whether it shows that at all.
func (c container) readyPerPaste() (ready, known bool) {
	if n := len(c.Ready); n > 0 && c.Ready[n-1].Open {
		return true, true
	}
	return c.pod.readyNow()
}

func (c container) unreadyPerPaste(h *probeHistory) (time.Time, bool) {
	ready, known := c.readyPerPaste()
	since := h.failures[0].From
	if ready || c.backingOff() || int64(probes(h.failures)) < h.threshold() || !h.failsMostProbes() || (!known && !h.stillFailing(c.pod.now)) {
		return since, false
	}
	if run, ok := c.runAt(c.pod.now); ok && !run.StartedAt.IsZero() {
		// Events expire, so a dated condition says better when it began.
		if condition, ok := c.pod.LastCondition(timeline.ReadyCondition); ok && c.pod.now.Sub(condition.From) > slack {
			since = condition.From
		}
		return run.StartedAt, since.Sub(run.StartedAt) <= settling+h.allowance()
	}
	return since, true
}

// flapsPerPaste reports whether pasted failures are spread over a time in which most probes must have passed.
func (c container) flapsPerPaste(h *probeHistory) bool {
	if !c.pod.world.Snapshot || int64(probes(h.failures)) < h.threshold() || c.backingOff() || c.probes[observation.Liveness].kills.count() > 0 {
		return false
	}
	spread := episodesOf(h.failures)
	if len(spread) == 1 && spread.Length(c.pod.now) < 2*settling {
		return false
	}
	if ready, _ := c.readyPerPaste(); ready {
		return true
	}
	return !h.failsMostProbes() && !slices.ContainsFunc(c.events, timeline.Event.IsRestartBackoff)
}
