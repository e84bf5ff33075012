package diagnose

import (
	"slices"
	"time"

	"podline/internal/analysis/lastwords"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

const restartsNothing = "Readiness restarts nothing: it only keeps the pod out of its Services."

// steadyReadiness returns the ready spans that a passing probe must be behind.
// A restarted kubelet can report a moment of readiness that none is.
func (c container) steadyReadiness() timeline.Spans {
	h := c.probes[observation.Readiness]
	shortest := time.Duration(h.threshold()-1) * h.period()
	return slices.DeleteFunc(slices.Clone(c.Ready), func(s timeline.Span) bool {
		return !s.Open && s.Length(c.pod.now) < max(shortest, time.Second)
	})
}

// readyNow reports whether the container was ready when last seen, and whether that is known.
func (c container) readyNow() (ready, known bool) {
	if n := len(c.Ready); n > 0 && c.Ready[n-1].Open {
		return true, true
	}
	if c.SeenUnready() {
		return false, true
	}
	return c.pod.readyNow()
}

func (c container) stuckEpisodes() timeline.Spans {
	return timeline.Spans{c.pod.ongoing(c.stuck.since)}
}

// stuckSeverity is the harm of a run that has never been ready.
func (c container) stuckSeverity() Severity {
	h := c.probes[observation.Readiness]
	length := c.stuckEpisodes().Length(c.pod.now)
	switch {
	case length < usualStart+h.allowance() || c.standsBy(h) || c.pod.publishedAsPeer():
		return Info
	case length > criticalWait && len(c.pod.Services()) > 0:
		return Critical
	}
	return Warning
}

// brokenAnswer matches the statuses with which no program means "I am the standby".
var brokenAnswer = newPattern(`statuscode: (40[0-5]|50[024])\b`)

// standsBy reports whether it answers "not ready" on purpose, beside a twin that is.
func (c container) standsBy(h *probeHistory) bool {
	broken := h.mostlySays(refusal.matches) || h.mostlySays(isTimeout) || h.mostlySays(brokenAnswer.matches)
	return !broken && c.complaint(h) == lastwords.Words{} && c.pod.readyTwin(c.pod.Life) != nil
}

func (p pod) publishedAsPeer() bool {
	return slices.ContainsFunc(p.exposures, func(e exposure) bool { return e.service.Spec.Headless })
}
