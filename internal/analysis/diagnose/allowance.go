package diagnose

import (
	"slices"
	"sort"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// allowance returns the longest that a run lives if the probe never passes, its time to stop aside.
func (h *probeHistory) allowance() time.Duration { return h.delay() + h.timeToFail() }

// timeToFail returns the longest that the probe takes to reach its threshold, once it is sent.
func (h *probeHistory) timeToFail() time.Duration { return time.Duration(h.threshold()) * h.period() }

// outlivedAllowance reports whether some run lived longer than it could have, had the probe never passed.
func (h *probeHistory) outlivedAllowance(c container) bool {
	for _, run := range c.Runs {
		if !run.StartedAt.IsZero() && !h.mayNeverHavePassed(c, run) && !c.pod.nodeWasLost(run.Extent()) {
			return true
		}
	}
	return false
}

// mayNeverHavePassed reports whether the run fits a probe that failed from its first chance.
// A busy kubelet can take long over a kill, so the failures themselves count as well as the run's length.
func (h *probeHistory) mayNeverHavePassed(c container, run timeline.Run) bool {
	deadline := h.lastChanceIn(run)
	stopped := run.KilledAt
	if stopped.IsZero() {
		stopped = run.Extent().End(c.pod.now).Add(-c.pod.Grace(h.spec))
	}
	if !stopped.After(deadline) {
		return true
	}
	awaitsItsKill := run.Open && stopped.Sub(deadline) < killLag
	killed := run.Cause == timeline.Cause(h.kind) || awaitsItsKill
	return killed && (h.failuresBetween(run.StartedAt, deadline) >= h.threshold() || h.onlyFailedUntil(c, stopped))
}

// lastChanceIn returns when a probe that never passes has reached its threshold, at the latest.
func (h *probeHistory) lastChanceIn(run timeline.Run) time.Time {
	first := run.ProbedFrom(h.delay())
	if afterStartup := run.StartupPassedAt.Add(h.delay()); h.kind == observation.Liveness && afterStartup.After(first) {
		first = afterStartup
	}
	deadline := first.Add(h.timeToFail() + slack)
	if h.spec != nil {
		deadline = deadline.Add(h.spec.Timeout())
	}
	return deadline
}

// failuresBetween counts the failures that are sure to lie between two times.
func (h *probeHistory) failuresBetween(from, to time.Time) int64 {
	first := sort.Search(len(h.failures), func(i int) bool { return !h.failures[i].From.Before(from) })
	var total int64
	for _, span := range h.failures[first:] {
		if span.From.After(to) {
			break
		}
		if !span.To.After(to) {
			total += span.Count
		}
	}
	return total
}

// onlyFailedUntil reports whether the kubelet's counters, which add up all of a pod's runs, held no success at that time.
func (h *probeHistory) onlyFailedUntil(c container, t time.Time) bool {
	if h.wasCountedPassing(c) {
		return false
	}
	for _, span := range slices.Backward(h.failures) {
		if span.Basis == timeline.Counted {
			return !span.To.Before(t)
		}
	}
	return false
}

// wasCountedPassing reports whether the counters hold a success, even one from before the recording.
func (h *probeHistory) wasCountedPassing(c container) bool {
	return len(h.successes) > 0 || slices.ContainsFunc(c.EarlierProbes, func(total timeline.ProbeTotal) bool {
		return total.Kind == h.kind && total.Successes > 0
	})
}
