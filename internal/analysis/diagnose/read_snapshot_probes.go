package diagnose

import (
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A paste has no history of readiness, only events with a count and two ages.
// What is here reads that history from how densely the failures lie, and where.

// startInEvents returns the latest that its events say the current run can have started, or zero.
func (c container) startInEvents() time.Time {
	var started time.Time
	events := c.events
	if c.Name == "" {
		events = c.pod.Events
	}
	for _, e := range events {
		if e.Reason == "Started" {
			started = e.To
		}
	}
	if scheduled := c.pod.eventsFor("Scheduled"); started.IsZero() && len(scheduled) > 0 && c.starts() <= 1 {
		started = last(scheduled).To
	}
	return started
}

// startInSnapshot returns the latest that the current run can have started.
func (c container) startInSnapshot() (time.Time, bool) {
	started := c.reportedStart
	if run, ok := c.runAt(c.pod.now); ok && run.StartedAt.After(started) {
		return run.StartedAt, true
	}
	if _, listed := c.pod.listing(); started.IsZero() && listed && c.pod.Restarts() == 0 {
		started = c.pod.CreatedAt
	}
	return started, !started.IsZero()
}

// failingSpan returns the least time that holds all of the failures.
func failingSpan(failures ...timeline.ProbeSpan) timeline.Span {
	first := slices.MinFunc(failures, func(a, b timeline.ProbeSpan) int { return a.FirstBy().Compare(b.FirstBy()) })
	latest := slices.MaxFunc(failures, func(a, b timeline.ProbeSpan) int { return a.To.Compare(b.To) })
	return timeline.Between(first.FirstBy(), latest.To)
}

// mostProbesAmong reports whether the failures are at least half of the probes that were sent in their time.
func (h *probeHistory) mostProbesAmong(failures ...timeline.ProbeSpan) bool {
	each := slowPeriod
	if h.spec != nil {
		each = max(h.period(), h.spec.Timeout())
	}
	span := failingSpan(failures...)
	sent := span.To.Sub(span.From) / max(each, time.Second)
	return 2*time.Duration(probes(failures)) >= sent
}

// hasStopped reports whether another failure would have been reported by now.
func (h *probeHistory) hasStopped(span timeline.ProbeSpan, now time.Time) bool {
	if span.Count >= throttlingFailures {
		return now.Sub(span.To) > longestSilence
	}
	return now.Sub(span.To) > 3*h.period()
}

// stuckInSnapshot reports whether a paste shows every readiness probe of a lasting run failing, up to now.
func (c container) stuckInSnapshot(h *probeHistory) bool {
	ready, known := c.readyNow()
	if len(h.failures) == 0 || ready || c.backingOff() {
		return false
	}
	// A container that keeps ending has a better explanation than its readiness.
	if started, ok := c.startInSnapshot(); ok && c.starts() > 1 && c.pod.now.Sub(started) < usualStart {
		return false
	}
	failing := failingSpan(h.failures...)
	recent := c.pod.now.Sub(failing.To) <= longestSilence
	switch count := probes(h.failures); {
	case c.countsHidden():
		return known && recent
	case int64(count) < min(h.threshold(), 3): // a run that was never ready has no streak to complete
		return false
	case known && h.spec == nil:
		return time.Duration(count)*longestPeriod >= failing.Length(c.pod.now)
	}
	return (known || recent) && h.mostProbesAmong(h.failures...)
}

// countsHidden reports whether the failures come from `kubectl get events`, which shows neither their count nor the first.
func (c container) countsHidden() bool {
	return !slices.ContainsFunc(c.events, func(e timeline.Event) bool { return e.Reason == "Unhealthy" && e.Count > 0 })
}

// wasReadyInSnapshot reports whether a paste shows that the failures began well into the run.
func (c container) wasReadyInSnapshot(h *probeHistory) bool {
	started, ok := c.startInSnapshot()
	if !ok {
		return false
	}
	// Events expire, so a dated condition says better when they began.
	if condition, _ := c.pod.LastCondition(timeline.ReadyCondition); c.pod.hasDatedReadiness() {
		return condition.From.Sub(started) > slack // it has changed since, so it was True
	}
	if c.countsHidden() {
		return false // nothing dates the first failure
	}
	// The parts of a paste are taken at different times, and long ages are coarse.
	failing := failingSpan(h.failures...)
	return h.failures[0].From.Sub(started) > max(usualStart+h.allowance(), failing.Length(c.pod.now))
}

// flapsInSnapshot reports whether pasted failures are spread over a time in which probes must also have passed.
func (c container) flapsInSnapshot(h *probeHistory) bool {
	if len(h.failures) == 0 || int64(probes(h.failures)) < h.threshold() || c.backingOff() {
		return false
	}
	failing := failingSpan(h.failures...)
	// A container that restarts fails a few probes at each start.
	started, _ := c.startInSnapshot()
	restarting := c.probes[observation.Liveness].kills.count() > 0 || slices.ContainsFunc(c.events, timeline.Event.IsRestartBackoff) ||
		(c.starts() > 1 && failing.To.Sub(started) <= h.delay()+usualStart)
	switch ready, _ := c.readyNow(); {
	case restarting || c.stuckInSnapshot(h) || failing.Length(c.pod.now) < persistent:
		return false
	case ready && failing.Length(c.pod.now) >= provenReady:
		return true
	}
	return !h.mostProbesAmong(h.failures...)
}

// listedDips returns the rows of `kubectl get pods --watch` in which a running pod had just lost its readiness.
func (p pod) listedDips() []timeline.Listing {
	var dips []timeline.Listing
	for i := 1; i < len(p.Listings); i++ {
		before, row := p.Listings[i-1], p.Listings[i]
		after := p.Listings[min(i+1, len(p.Listings)-1)]
		sameRuns := equalCounts(before.Restarts, row.Restarts) && equalCounts(row.Restarts, after.Restarts)
		if before.ReadyContainers == before.Containers && row.ReadyContainers < row.Containers && row.Status == "Running" && sameRuns {
			dips = append(dips, row)
		}
	}
	return dips
}

func equalCounts(a, b *int32) bool { return a != nil && b != nil && *a == *b }

// cameBeforeFirstSuccess looks for failures that began as the current run did, and have stopped.
func (snapshotReader) cameBeforeFirstSuccess(c container, h *probeHistory, span timeline.ProbeSpan) bool {
	started, ok := c.startInSnapshot()
	ready, known := c.readyNow()
	switch {
	case h.kills.count() > 0 || c.backingOff():
		return false
	case h.kind == observation.Startup && ready && c.starts() <= 1:
		return true // it runs at no other time
	case !ok || span.FirstBy().Before(started.Add(-agePrecision)):
		return false
	}
	early := span.To.Sub(started) <= h.delay()+usualStart+agePrecision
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
