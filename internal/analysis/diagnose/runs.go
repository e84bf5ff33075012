package diagnose

import (
	"slices"
	"sort"
	"time"

	"podline/internal/analysis/timeline"
)

func byCause(runs []timeline.Run) map[timeline.Cause][]timeline.Run {
	endings := map[timeline.Cause][]timeline.Run{}
	for len(runs) > 0 {
		cause, alike := runs[0].Cause, 1
		for alike < len(runs) && runs[alike].Cause == cause {
			alike++
		}
		// A loop is one long stretch of one cause, which need not be copied.
		if endings[cause] == nil {
			endings[cause] = runs[:alike:alike]
		} else {
			endings[cause] = append(endings[cause], runs[:alike]...)
		}
		runs = runs[alike:]
	}
	return endings
}

// endedBy returns the runs that ended for the cause.
func (c container) endedBy(cause timeline.Cause) []timeline.Run {
	return c.endings[cause]
}

func (c container) hasUnexplainedRuns() bool { return len(c.endedBy(timeline.CauseUnknown)) > 0 }

// loop describes runs that ended one way, as an episode and its harm.
func (c container) loop(runs []timeline.Run) (timeline.Spans, Severity) {
	var spans []timeline.Span
	times := 0
	for _, run := range runs {
		times += run.Times()
		span := run.Extent()
		if !run.EndedAt.IsZero() {
			span.From = run.EndedAt
		}
		spans = append(spans, span)
	}
	between := timeline.Spans{timeline.Between(spans[0].From, last(spans).To)}
	unseen := timeline.Extents(c.endedBy(timeline.CauseUnknown), isUnseenLoop).Within(between)
	episodes := timeline.Unite(append(unseen, spans...), episodeBreak)
	for i := range episodes {
		episodes[i].To = c.backoffEnd(episodes[i].To)
	}
	latest := &episodes[len(episodes)-1]
	repeated := last(spans).To.After(latest.From) || (c.hasUnexplainedRuns() && c.restartsFast())
	recurring := repeated && c.pod.now.Sub(latest.To) < episodeBreak && !c.hasRecovered(last(runs))
	lastOfAll := c.lastEnded().Extent() == runs[len(runs)-1].Extent()
	if c.pod.active() && lastOfAll && (recurring || c.backingOff()) {
		*latest = timeline.Since(latest.From)
	}
	// A loop is several ends in one episode. Ends that are days apart each cost a restart and no more.
	if times >= looping*len(episodes) || (lastOfAll && c.backingOff() && c.Restarts() >= looping) {
		return episodes, Critical
	}
	return episodes, Warning
}

// isUnseenLoop reports whether it stands for runs that only the restart count tells of, and that came fast. A gap in the watch does not end a loop.
func isUnseenLoop(run timeline.Run) bool {
	span := run.Extent()
	return run.Count > 0 && span.To.Sub(span.From) < time.Duration(run.Count+1)*episodeBreak
}

// backoffEnd returns when the backoff ended that followed a run's end, or that end if none did.
func (c container) backoffEnd(ended time.Time) time.Time {
	i := sort.Search(len(c.Backoffs), func(i int) bool { return c.Backoffs[i].Open || c.Backoffs[i].To.After(ended) })
	if i < len(c.Backoffs) && !c.Backoffs[i].Open && c.Backoffs[i].From.Sub(ended) < blip {
		return c.Backoffs[i].To
	}
	return ended
}

// restartsFast reports whether it has restarted at least once for each episodeBreak of its life.
func (c container) restartsFast() bool {
	return c.Restarts() > 1 && c.pod.Life.Length(c.pod.now) < time.Duration(c.Restarts())*episodeBreak
}

// hasRecovered reports whether its present run is ready, and has far outlived the one that failed.
func (c container) hasRecovered(failed timeline.Run) bool {
	age, dated := failed.Lasted()
	ready, _ := c.readyNow()
	present := last(c.Runs)
	return dated && ready && present.Open && present.Extent().Length(c.pod.now) > timeToRecover(age)
}

func (c container) lastEnded() timeline.Run {
	for _, run := range slices.Backward(c.Runs) {
		if !run.Open {
			return run
		}
	}
	return timeline.Run{}
}

// citeRuns returns the evidence for the first and the latest of the runs.
func (c container) citeRuns(runs []timeline.Run) []timeline.Evidence {
	var evidence []timeline.Evidence
	for _, run := range ends(runs) {
		evidence = append(evidence, c.pod.evidence(timeline.RunsLane(c.Name), run.Extent().To, run.Describe()))
		evidence = append(evidence, run.Evidence...)
	}
	return evidence
}

// surest returns the best basis among the runs: one proven case proves the finding.
func surest(runs []timeline.Run) timeline.Basis {
	for _, basis := range []timeline.Basis{timeline.Observed, timeline.Counted} {
		if slices.ContainsFunc(runs, func(r timeline.Run) bool { return r.Basis == basis }) {
			return basis
		}
	}
	return timeline.Inferred
}

func instances(runs []timeline.Run) int {
	total := 0
	for _, run := range runs {
		total += run.Times()
	}
	return total
}

// starts returns how often the container is known to have started.
func (c container) starts() int {
	reported := timeline.Occurrences(c.events, func(e timeline.Event) bool { return e.Reason == "Started" })
	return max(reported, instances(c.Runs))
}

// runAt returns the run under way at t, or else the next, and false if there is none.
func (c container) runAt(t time.Time) (timeline.Run, bool) {
	i := c.FirstRunReaching(t)
	if i == len(c.Runs) {
		return timeline.Run{}, false
	}
	return c.Runs[i], true
}
