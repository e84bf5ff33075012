package diagnose

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/observation/vitals"
)

// A measured reason is what a container's vitals add to a finding. Each part is empty where they say nothing.
type measured struct {
	reason, summary string
	evidence        []timeline.Evidence
}

// measuredRuns is how many of the latest runs are looked through for one that was measured.
const measuredRuns = 10

func (c container) measurement(reason string, at time.Time, summary string) measured {
	return measured{reason, summary, []timeline.Evidence{c.pod.evidence(timeline.RunsLane(c.Name), at, summary)}}
}

// howMemoryRanOut tells a leak from a burst, by the latest of the runs whose readings decide it.
func (c container) howMemoryRanOut(runs []timeline.Run) measured {
	limit := vitals.Bytes(c.memoryLimit())
	for _, run := range slices.Backward(runs[max(len(runs)-measuredRuns, 0):]) {
		if limit == 0 || run.Usage == nil || len(run.Usage.Memory) == 0 || run.EndedAt.IsZero() {
			continue
		}
		latest := last(run.Usage.Memory)
		unseen := max(run.EndedAt.Sub(latest.At), time.Second)
		growth, grows := vitals.GrowthOf(run.Usage, limit)
		// The kernel also counts memory that the working set leaves out.
		expected := float64(latest.Value) + growthMargin*growth.BytesPerSecond*unseen.Seconds()
		switch {
		case grows && expected >= nearlyFull*float64(limit):
			return c.measurement("growth", latest.At, sentence("Its memory grew steadily by %s, from %s to %s at the last reading",
				growth.Rate(), vitals.Size(growth.From.Value), vitals.Size(latest.Value)))
		case wasFlat(run.Usage.Memory, limit, unseen):
			return c.measurement("sudden", latest.At, sentence("It was using %s only %s before the kill, so it took the rest all at once",
				vitals.Size(latest.Value), timeline.Duration(unseen)))
		}
	}
	return measured{}
}

// wasFlat reports whether the last readings were too low, too level and too late for the limit to have been reached gradually.
func wasFlat(readings []observation.Point, limit int64, unseen time.Duration) bool {
	if len(readings) < 2 || unseen > staleReading {
		return false
	}
	before, latest := readings[len(readings)-2], last(readings)
	perSecond := float64(max(latest.Value-before.Value, 0)) / max(latest.At.Sub(before.At).Seconds(), 1)
	return float64(latest.Value)+2*perSecond*unseen.Seconds() < wellBelow*float64(limit)
}

// wasAtItsLimit reports whether the run's last reading was near its memory limit.
func (c container) wasAtItsLimit(run timeline.Run) bool {
	limit := vitals.Bytes(c.memoryLimit())
	return limit > 0 && run.Usage != nil && len(run.Usage.Memory) > 0 && float64(last(run.Usage.Memory).Value) >= atLimit*float64(limit)
}

// whyProbesTimedOut tells throttling from a hang and from slowness, by the latest run that had timeouts and was measured.
func (c container) whyProbesTimedOut(h *probeHistory, timeouts []timeline.ProbeSpan) measured {
	if h.spec == nil {
		return measured{}
	}
	failing := timeline.Extents(timeouts, nil)
	// The kubelet soon drops the events of a loop, whose later kills are then like the ones that it told of.
	killedAlike := h.mostlySays(isTimeout)
	var undecided measured
	for _, run := range slices.Backward(c.Runs[max(len(c.Runs)-measuredRuns, 0):]) {
		timedOut := failing.Overlaps(run.Extent()) || (killedAlike && run.Cause == timeline.Cause(h.kind))
		if run.Usage == nil || !timedOut {
			continue
		}
		found := c.whyRunTimedOut(h, run)
		if found.reason != "" {
			return found
		}
		undecided.summary = cmp.Or(undecided.summary, found.summary)
	}
	return undecided
}

func (c container) whyRunTimedOut(h *probeHistory, run timeline.Run) measured {
	const (
		fewestThrottled = 10 // periods, which make a second
		fewestAnswers   = 2
	)
	throttling, latency := run.Usage.Throttling, run.Usage.Latency(h.kind)
	limit := cmp.Or(c.Spec.Limits.CPU, c.pod.Spec().Limits.CPU)
	percent := 100 * throttling.Throttled / max(throttling.Periods, 1)
	throttled := sentence("Its CPU limit of %s held it back %d%% of the time that it wanted to run", limit, percent)
	notable := limit != "" && throttling.Throttled >= fewestThrottled
	slowest := time.Duration(latency.SlowestMillis) * time.Millisecond
	switch {
	case notable && percent >= throttledPercent:
		return c.measurement("cpu-throttled", throttling.To, throttled)
	case notable && percent >= notablePercent:
		return measured{summary: throttled}
	case latency.Answers < fewestAnswers || (limit != "" && throttling.To.IsZero()):
		return measured{}
	case slowest >= h.spec.Timeout()/2:
		return c.measurement("slow", run.Usage.To,
			sentence("Even the probes that passed took as long as %s, and it was not throttled", vitals.Millis(latency.SlowestMillis)))
	case h.stoppedAnswering(c, run):
		return c.measurement("hang", run.Usage.To,
			sentence("It had been answering in %s, then stopped altogether, and was not throttled", vitals.Millis(latency.SlowestMillis)))
	}
	return measured{}
}

// stoppedAnswering reports whether the run's probes ended in a streak of failures.
func (h *probeHistory) stoppedAnswering(c container, run timeline.Run) bool {
	const streak = 3
	if run.Cause == timeline.Cause(h.kind) {
		return h.threshold() > 1
	}
	var failures int64
	for _, span := range slices.Backward(c.ProbesOf(h.kind)) {
		if span.Basis != timeline.Counted || !span.Overlaps(run.Extent()) {
			continue
		}
		if span.Result == timeline.ProbeSuccess {
			break
		}
		failures += span.Count
	}
	return failures >= streak
}
