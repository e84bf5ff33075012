package timeline

import (
	"fmt"
	"time"

	"podline/internal/observation"
)

// fromCounters follows the kubelet's own streak of failures through the counters.
func (j *judge) fromCounters(kind observation.ProbeKind) {
	probe := j.container.Spec.Probe(kind)
	if probe == nil {
		return
	}
	streak := newFailureStreak(j.container.ProbesOf(kind), probe)
	killCodes := j.killCodes()
	for i := range j.runs {
		run := &j.runs[i]
		if run.Open {
			return
		}
		at, reached := streak.follow(run.Extent(), j.Grace(probe)+probe.Timeout()+clockSlack)
		// An error code that no reported kill gave is a crash, and the last probe failed because of it.
		crashed := run.ExitCode != nil && !killCodes[*run.ExitCode] && j.eventsWatched(&j.runs[0])
		if reached && run.Cause == "" && run.Count == 0 && !crashed {
			j.decide(run, Cause(kind), Counted, j.evidence(ProbeLane(j.container.Name, kind), at,
				fmt.Sprintf("The kubelet counted %s in a row, which is the %s probe's threshold.", Plural(int(probe.FailureThreshold), "failure"), kind)))
		}
		if run.Cause == Cause(kind) {
			streak.length = 0
		}
	}
}

// killCodes returns the exit codes that a kill of this container is known to end in.
func (j *judge) killCodes() map[int32]bool {
	codes := map[int32]bool{0: true, ExitKilled: true, ExitTerminated: true}
	for _, run := range j.runs {
		if _, killed := run.Cause.Probe(); killed && run.ExitCode != nil {
			codes[*run.ExitCode] = true
		}
	}
	return codes
}

// failureStreak is the kubelet's count of failures in a row. Reaching the
// threshold clears it, and a shorter one survives a restart.
type failureStreak struct {
	threshold, length int64
	ahead             []scrape
}

// A scrape is what a probe's counters gained over one stretch.
type scrape struct {
	Span
	successes, failures int64
}

func newFailureStreak(spans []ProbeSpan, probe *observation.Probe) *failureStreak {
	s := &failureStreak{threshold: int64(probe.FailureThreshold)}
	for i := range spans {
		span := &spans[i]
		if span.Basis != Counted {
			continue
		}
		if n := len(s.ahead); n == 0 || s.ahead[n-1].Span != span.Span {
			s.ahead = Append(s.ahead, scrape{Span: span.Span}, len(spans)-i)
		}
		if latest := &s.ahead[len(s.ahead)-1]; span.Result == ProbeSuccess {
			latest.successes = span.Count
		} else {
			latest.failures = span.Count
		}
	}
	return s
}

// follow takes the scrapes of one run, and returns when the streak reached its
// threshold, if it did so within the time that stopping can take.
func (s *failureStreak) follow(run Span, stopping time.Duration) (at time.Time, reached bool) {
	// The end is cut to the second, so a scrape that began within that second may still hold the run's probes.
	end := run.To.Add(time.Second)
	for ; len(s.ahead) > 0 && s.ahead[0].From.Before(end); s.ahead = s.ahead[1:] {
		next := &s.ahead[0]
		if next.To.Before(run.From) {
			continue
		}
		if needed := max(s.threshold-s.length, 1); next.failures >= needed && !next.To.Before(end.Add(-stopping)) {
			// What is left of this scrape belongs to the next run, which may have begun within it.
			next.failures, s.length = next.failures-needed, 0
			return next.To, true
		}
		if next.successes > 0 {
			s.length = 0 // the order within a scrape is not known, so its failures are taken to come last
		}
		s.length += next.failures
	}
	return time.Time{}, false
}
