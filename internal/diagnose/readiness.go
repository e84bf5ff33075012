package diagnose

import (
	"slices"
	"time"

	"podline/internal/observation"
	"podline/internal/timeline"
)

const restartsNothing = "Readiness restarts nothing: it only keeps the pod out of its Services."

// dips returns the times at which a running container had lost its readiness to
// failing probes. Unreadiness that a kill, a shutdown or a restarted kubelet explains is left out.
func (c container) dips() timeline.Spans {
	h := c.probes[observation.Readiness]
	if h.spec == nil {
		return nil
	}
	failures := timeline.Extents(h.failures, nil)
	ready := c.steadyReadiness()
	var dips timeline.Spans
	for i, before := range ready {
		run, ok := c.runAt(before.From.Add(time.Millisecond))
		if before.Open || !ok {
			continue
		}
		dip := timeline.Since(before.To)
		if i+1 < len(ready) {
			dip = timeline.Between(before.To, ready[i+1].From)
		}
		withinRun := (run.Open && c.pod.active()) || (!dip.Open && run.Extent().Contains(dip.To))
		probed := failures.Overlaps(dip.Widened(h.period(), 0)) ||
			(dip.Length(c.pod.now) > 2*h.period()+h.spec.InitialDelay()+slack && !c.pod.nodeWasLost(dip))
		if withinRun && probed {
			dips = append(dips, dip)
		}
	}
	return dips
}

// steadyReadiness returns the ready spans that a passing probe must be behind.
// A restarted kubelet can report a moment of readiness that none is.
func (c container) steadyReadiness() timeline.Spans {
	h := c.probes[observation.Readiness]
	shortest := time.Duration(h.threshold()-1) * h.period()
	return slices.DeleteFunc(slices.Clone(c.Ready), func(s timeline.Span) bool {
		return !s.Open && s.Length(c.pod.now) < max(shortest, time.Second)
	})
}
