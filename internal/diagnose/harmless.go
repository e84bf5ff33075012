package diagnose

import (
	"slices"
	"time"

	"podline/internal/observation"
	"podline/internal/timeline"
)

// stoppingSince returns when the container was told to stop for good, or zero.
func (c container) stoppingSince() time.Time {
	if c.pod.Departure != nil {
		return c.pod.Departure.At
	}
	for _, e := range slices.Backward(c.events) {
		if e.Reason == "Started" {
			break
		}
		if cause, _ := e.Kill(); cause == timeline.CauseStopped {
			return e.Moment().From
		}
	}
	return time.Time{}
}

// beforeFirstSuccess reports whether failures lie at the start of a run whose probe went on to pass.
func (h *probeHistory) beforeFirstSuccess(c container, span timeline.ProbeSpan) bool {
	run, ok := c.runAt(span.From)
	if !ok || run.StartedAt.IsZero() {
		return h.kills.count() == 0 && h.passedPerEvents(c, span)
	}
	// A counted span ends with a scrape, some time after its last probe.
	latest := span.To
	if span.Basis == timeline.Counted || c.pod.world.Snapshot {
		latest = span.From
	}
	switch h.kind {
	case observation.Startup:
		return !run.StartupPassedAt.IsZero() || c.Ready.Overlaps(run.Extent().Widened(-time.Second, -time.Second))
	case observation.Readiness:
		ready := c.Ready.Within(timeline.Spans{run.Extent()})
		if c.pod.world.Snapshot {
			return len(ready) > 0 && span.To.Sub(run.StartedAt) <= settling+span.Length(c.pod.now) && span.Length(c.pod.now) <= 2*settling
		}
		return len(ready) > 0 && !latest.After(ready[0].From) && !blip(c, ready[0], span)
	}
	deadline := run.StartedAt.Add(h.allowance())
	return run.Cause != timeline.CauseLiveness && !latest.After(deadline) && span.Count < h.threshold() &&
		run.Extent().End(c.pod.now).After(deadline.Add(c.pod.Grace(h.spec)))
}

// blip reports whether a ready span is too short to be a success: a restarted kubelet can report one.
func blip(c container, ready timeline.Span, failures timeline.ProbeSpan) bool {
	return !ready.Open && ready.Length(c.pod.now) <= slack && failures.Length(c.pod.now) > slack
}

// passedPerEvents judges by events alone: failures that began as the container
// started, and stopped long enough ago.
func (h *probeHistory) passedPerEvents(c container, span timeline.ProbeSpan) bool {
	if ready, known := c.pod.readyNow(); known && !ready {
		return false
	}
	return slices.ContainsFunc(c.events, func(e timeline.Event) bool {
		const precision = time.Minute // of an age under three hours
		return e.Reason == "Started" && e.New == 1 && span.To.Sub(e.From) <= settling+precision &&
			c.pod.now.Sub(span.To) > 3*h.period()
	})
}
