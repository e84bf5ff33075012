package diagnose

import (
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// probeHistory is one probe's reported and counted outcomes, sorted by what they mean.
type probeHistory struct {
	kind observation.ProbeKind
	spec *observation.Probe // nil if it is not shown

	successes  []timeline.ProbeSpan
	failures   []timeline.ProbeSpan // of a container that should have been well
	errors     []timeline.ProbeSpan // likewise
	onStartup  []timeline.ProbeSpan // before a first success
	onShutdown []timeline.ProbeSpan
	afterExit  []timeline.ProbeSpan

	outputs map[string]int64 // how many of the failures gave each

	kills kills
}

// kills is what shows that a probe got its container killed.
type kills struct {
	runs   []timeline.Run
	events []timeline.Event
}

// count takes the larger tally, since either can lag.
func (k kills) count() int { return max(instances(k.runs), occurrences(k.events)) }

func readProbes(c container) map[observation.ProbeKind]*probeHistory {
	histories := map[observation.ProbeKind]*probeHistory{}
	stopping := c.stoppingSince()
	for _, kind := range observation.ProbeKinds {
		h := &probeHistory{kind: kind, spec: c.Spec.Probe(kind)}
		h.kills = kills{c.endedBy(timeline.Cause(kind)), pick.Where(c.events, func(e timeline.Event) bool {
			cause, _ := e.Kill()
			return cause == timeline.Cause(kind) && !c.endedBefore(e)
		})}
		spans := c.ProbesOf(kind)
		for i, span := range spans {
			if into := h.place(c, span, stopping); into != nil {
				*into = timeline.Append(*into, span, len(spans)-i)
			}
		}
		h.outputs = tally(h.failures)
		histories[kind] = h
	}
	return histories
}

// endedBefore reports whether a kill was for a run that had just ended without it.
func (c container) endedBefore(kill timeline.Event) bool {
	run, ok := c.runAt(kill.To.Add(-slack))
	unaided := run.Cause == timeline.CauseExit || run.Cause == timeline.CauseOOM
	alone := c.pod.reader.standsForOneKill(kill)
	return ok && unaided && alone && kill.Last.Exact() && kill.To.Sub(run.EndedAt).Abs() <= slack
}

func (h *probeHistory) place(c container, span timeline.ProbeSpan, stopping time.Time) *[]timeline.ProbeSpan {
	afterStop := !stopping.IsZero() && !span.Open && !span.To.Before(stopping)
	switch {
	case span.Basis == timeline.Inferred && span.Result != timeline.ProbeError:
		return nil
	case span.Result == timeline.ProbeSuccess:
		return &h.successes
	case stoppedContainer.matches(span.Message):
		return &h.afterExit
	case afterStop && c.pod.reader.cameAfterStop(c, h, span, stopping):
		return &h.onShutdown
	case span.Result == timeline.ProbeError:
		return &h.errors
	case c.pod.reader.cameBeforeFirstSuccess(c, h, span):
		return &h.onStartup
	}
	return &h.failures
}

// The defaults stand in where a fragment does not show the probe.

func (h *probeHistory) period() time.Duration {
	if h.spec == nil {
		return 10 * time.Second
	}
	return h.spec.Period()
}

func (h *probeHistory) delay() time.Duration {
	if h.spec == nil {
		return 0
	}
	return h.spec.InitialDelay()
}

func (h *probeHistory) threshold() int64 {
	if h.spec == nil {
		return 3
	}
	return int64(h.spec.FailureThreshold)
}

func probes(spans []timeline.ProbeSpan) int {
	total := 0
	for _, span := range spans {
		total += int(span.Count)
	}
	return total
}

func (c container) citeProbes(spans []timeline.ProbeSpan) []timeline.Evidence {
	var evidence []timeline.Evidence
	for _, span := range ends(spans) {
		evidence = append(evidence, c.pod.evidence(timeline.ProbeLane(c.Name, span.Kind), span.End(c.pod.now), span.Describe()))
	}
	return evidence
}

// passes reports whether a probe is known to have passed.
func (c container) passes(h *probeHistory) bool {
	switch {
	case h.spec == nil:
		return false
	case len(h.successes) > 0 || len(h.onStartup) > 0:
		return true
	case h.kind == observation.Readiness:
		return len(c.steadyReadiness()) > 0
	}
	return len(h.failures)+len(h.errors) == 0 && h.outlivedAllowance(c)
}
