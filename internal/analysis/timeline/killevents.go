package timeline

import (
	"fmt"
	"time"

	"podline/internal/observation"
)

// fromKillEvents gives each reported kill to the run that it ended.
func (j *judge) fromKillEvents() {
	for _, e := range j.events {
		cause, ok := e.Kill()
		if e.Reason == "FailedPostStartHook" {
			cause, ok = CauseHook, true
		}
		if !ok {
			continue
		}
		moments := []Span{e.Moment()}
		if e.initial && e.New > 1 {
			moments = []Span{spanOf(e.first), e.Moment()}
		}
		for _, moment := range moments {
			j.takeKill(e, cause, moment)
		}
	}
}

func (j *judge) takeKill(e Event, cause Cause, moment Span) {
	lateness := clockSlack
	if e.sentAfterStop() {
		lateness = 5 * time.Second
	}
	run := j.runEndingNear(moment, lateness, cause)
	if run == nil || (moment.Length(j.now) > clockSlack && j.endedOtherwise(run, e, cause)) {
		return
	}
	if moment.Length(j.now) == 0 && !e.sentAfterStop() {
		if _, byProbe := cause.Probe(); byProbe && j.outranKill(run, moment.From) {
			j.takeLateKill(run, e)
			return
		}
		run.KilledAt = earlier(run.KilledAt, earlier(moment.From, run.EndedAt))
	}
	// Every stop reads the same, so why it was stopped is left to the pod's state.
	if run.Open || run.Cause != "" || cause == CauseStopped {
		return
	}
	cited := j.Cite(e)
	cited.At = moment.To
	j.decide(run, cause, Observed, cited)
	if moment.Length(j.now) > time.Minute {
		run.Basis = Inferred
	}
}

// outranKill reports whether a run had ended before the kubelet set about killing it, which then
// changes nothing. Finished work is the exception: without the kill it would not have run again.
func (j *judge) outranKill(run *Run, kill time.Time) bool {
	return run.ExitCode != nil && !run.EndedAt.IsZero() && kill.After(run.EndedAt) && !j.finishedWork(run)
}

func (j *judge) finishedWork(run *Run) bool { return run.Exited(0) && j.RunsToCompletion() }

// takeLateKill decides a run whose end made its probe fail, before the kubelet had noticed that end.
func (j *judge) takeLateKill(run *Run, kill Event) {
	if j.fromStatus(run); run.Cause == "" {
		j.decide(run, CauseExit, Observed, j.Cite(kill), j.because(run, "It had already ended when the kubelet reported a kill."))
	}
}

// endedOtherwise reports whether a kill that only an age dates must have been an earlier run's.
func (j *judge) endedOtherwise(run *Run, kill Event, cause Cause) bool {
	kind, byProbe := cause.Probe()
	if !byProbe || kill.Count >= j.container.Restarts() {
		return false
	}
	return j.tooSoonFor(kind, run) || (run.Reason == oomReason && run.Exited(ExitKilled) && kill.Count > 0)
}

// runEndingNear returns the seen run, under way at the moment or just ended, whose end is nearest to it.
func (j *judge) runEndingNear(moment Span, lateness time.Duration, cause Cause) *Run {
	first := j.container.FirstRunReaching(moment.From.Add(-lateness))
	var nearest *Run
	var least time.Duration
	for i := first; i < len(j.runs) && !j.runs[i].Extent().From.After(moment.To); i++ {
		run := &j.runs[i]
		// A failed hook is reported twice, and each other kill once.
		if run.Count > 0 || (run.Cause != "" && (run.Cause != CauseHook || cause != CauseHook)) {
			continue
		}
		end := run.Extent().end()
		distance := max(moment.From.Sub(end), end.Sub(moment.To), 0)
		if nearest == nil || distance < least {
			nearest, least = run, distance
		}
	}
	return nearest
}

// fromFinalStop finds the kill of a container that will not be restarted. With
// nothing left to run the kubelet stops the whole pod, and its event names no probe.
func (j *judge) fromFinalStop() {
	if len(j.runs) != 1 || j.runs[0].Open || j.runs[0].Cause != "" || j.RestartPolicy == "Always" {
		return
	}
	run, stop := &j.runs[0], lastOf(j.events, "Killing")
	if stop == nil || !stop.Moment().Overlaps(j.lastStretch(run).Widened(clockSlack, clockSlack)) {
		return
	}
	for _, kind := range []observation.ProbeKind{observation.Liveness, observation.Startup} {
		lead := clockSlack
		if probe := j.container.Spec.Probe(kind); probe != nil {
			lead += probe.Timeout()
		}
		if Extents(j.container.ProbesOf(kind), ProbeSpan.Failed).Overlaps(stop.Moment().Widened(lead, 0)) && !j.tooSoonFor(kind, run) {
			j.decide(run, Cause(kind), Inferred, j.Cite(*stop), j.because(run,
				fmt.Sprintf("The kubelet stopped it as its %s probe failed, and nothing had asked the pod to stop.", kind)))
			return
		}
	}
}

// fromKillCounts blames a probe for all the runs that ended while its Killing
// count rose, where it rose by at least their number.
func (j *judge) fromKillCounts() {
	for _, e := range j.events {
		cause, _ := e.Kill()
		if _, byProbe := cause.Probe(); !byProbe || e.New < 2 {
			continue
		}
		window := e.Widened(0, j.Grace(nil))
		first := j.container.FirstRunReaching(e.From)
		last, ended := first, 0
		for ; last < len(j.runs) && window.Contains(j.runs[last].Extent().end()) && j.runs[last].Extent().From.Before(e.To); last++ {
			ended += j.runs[last].Times()
		}
		// A later report's span begins with the kill that the one before it told of.
		if allowed := e.New; ended > allowed+1 || (ended > allowed && e.initial) {
			continue
		}
		for i := first; i < last; i++ {
			if run := &j.runs[i]; run.Cause == "" {
				j.decide(run, cause, Inferred, j.evidence(EventsLane, e.To,
					fmt.Sprintf("The count of %s kills rose by %d, enough for every run that ended meanwhile.", cause, e.New)))
			}
		}
	}
}
