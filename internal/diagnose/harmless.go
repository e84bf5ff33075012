package diagnose

import (
	"sort"
	"time"

	"podline/internal/observation"
	"podline/internal/timeline"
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

// afterStop reports whether failures are the effect of the container's being told to stop.
func (h *probeHistory) afterStop(c container, span timeline.ProbeSpan, stopping time.Time) bool {
	if stopping.IsZero() || span.Open || span.To.Before(stopping) {
		return false
	}
	if c.pod.world.Snapshot && h.kills.count() > 0 {
		return false // the same event holds the failures that got it killed
	}
	// A pasted event also holds any stray failures of the days before.
	return span.FirstBy().After(stopping.Add(-settling/2)) ||
		(c.pod.world.Snapshot && span.Result == timeline.ProbeFailure && !h.mostProbesAmong(span))
}

// beforeFirstSuccess reports whether failures lie at the start of a run whose probe went on to pass.
func (h *probeHistory) beforeFirstSuccess(c container, span timeline.ProbeSpan) bool {
	if c.pod.world.Snapshot {
		return h.beforeFirstSuccessPerPaste(c, span)
	}
	run, ok := c.runAt(span.From)
	if !ok || run.StartedAt.IsZero() {
		return false
	}
	// A counted span ends with a scrape, some time after its last probe.
	latest := span.To
	if span.Basis == timeline.Counted {
		latest = span.From
	}
	switch h.kind {
	case observation.Startup:
		return !run.StartupPassedAt.IsZero() || c.Ready.Overlaps(run.Extent().Widened(-time.Second, -time.Second))
	case observation.Readiness:
		ready, was := c.firstReadyIn(run)
		return was && !latest.After(ready.From) && !isBlip(ready, span, c.pod.now)
	}
	deadline := run.StartedAt.Add(h.allowance())
	return run.Cause != timeline.CauseLiveness && !latest.After(deadline) && span.Count < h.threshold() &&
		run.Extent().End(c.pod.now).After(deadline.Add(c.pod.Grace(h.spec)))
}

// firstReadyIn returns the first time that the container was ready during the run.
func (c container) firstReadyIn(run timeline.Run) (timeline.Span, bool) {
	i := sort.Search(len(c.Ready), func(i int) bool { return c.Ready[i].Open || c.Ready[i].To.After(run.StartedAt) })
	if i == len(c.Ready) || (!run.Open && !c.Ready[i].From.Before(run.Extent().To)) {
		return timeline.Span{}, false
	}
	return c.Ready[i], true
}

// isBlip reports whether a ready span is too short to be a success: a restarted kubelet can report one.
func isBlip(ready timeline.Span, failures timeline.ProbeSpan, now time.Time) bool {
	return !ready.Open && ready.Length(now) <= slack && failures.Length(now) > slack
}

// beforeFirstSuccessPerPaste looks for failures that began as the current run did, and have stopped.
func (h *probeHistory) beforeFirstSuccessPerPaste(c container, span timeline.ProbeSpan) bool {
	started, ok := c.startPerPaste()
	ready, known := c.readyPerPaste()
	switch {
	case h.kills.count() > 0 || c.backingOff():
		return false
	case h.kind == observation.Startup && ready && c.starts() <= 1:
		return true // it runs at no other time
	case !ok || span.FirstBy().Before(started.Add(-agePrecision)):
		return false
	}
	early := span.To.Sub(started) <= h.delay()+settling+agePrecision
	unbroken := span.FirstBy().Sub(started) <= h.delay()+h.period()+agePrecision && h.mostProbesAmong(span)
	switch {
	case known && !ready && h.kind != observation.Liveness:
		return false
	case h.kind == observation.Liveness:
		return early && (span.Count < h.threshold() || c.starts() <= 1) && h.hasStopped(span, c.pod.now)
	case ready:
		return early || (unbroken && h.hasStopped(span, c.pod.now))
	}
	return early && c.starts() <= 1 && h.hasStopped(span, c.pod.now)
}
