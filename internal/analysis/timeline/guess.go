package timeline

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"podline/internal/observation"
)

// guess decides the runs that nothing points to directly. Where a kill would
// have shown, its absence is the answer; elsewhere a run is judged by those like it.
func (j *judge) guess() {
	j.fromFailedHooks()
	j.eachUndecided(j.fromAbsenceOfKill)
	j.acquitLateKills()

	var precedents []*Run
	for i := range j.runs {
		run := &j.runs[i]
		if _, killed := run.Cause.Probe(); (killed || run.Cause == CauseExit) && run.ExitCode != nil {
			precedents = append(precedents, run)
		}
	}
	kills := j.reportedKills()
	j.eachUndecided(func(run *Run) {
		if run.ExitCode == nil || !j.fromPrecedent(run, nearby(run, precedents)) {
			j.fromCircumstances(run, kills)
		}
	})
	// The first process of a container cannot send itself a SIGKILL, and a shell only passes on its child's.
	for i := range j.runs {
		if run := &j.runs[i]; run.Cause == CauseExit && run.Exited(ExitKilled) && j.container.Spec.Limits.Memory+j.spec.Limits.Memory != "" {
			j.decide(run, CauseSignal, Inferred, j.because(run, "Exit code 137 is a SIGKILL, and Kubernetes sent none."))
		}
	}
}

// These bound the work of judging one run of a long crash loop.
const (
	maxPrecedents = 8 // on either side of it
	maxReports    = 256
)

func (j *judge) fromAbsenceOfKill(run *Run) {
	if run.ExitCode == nil {
		return
	}
	// A signal can come from outside the container, for a reason that only a watcher would have seen.
	signalled := run.Exited(ExitKilled, ExitTerminated) && !j.podWatched(run)
	switch {
	case signalled:
	case !j.container.Spec.Partial && len(j.killingProbes(run)) == 0:
		j.decide(run, CauseExit, Observed, j.because(run, "No probe could have killed it, and nothing else stopped it."))
	case j.countersWatched(run):
		j.decide(run, CauseExit, Counted, j.because(run, "The kubelet's counters show no streak of failures long enough for a kill."))
	case j.eventsWatched(run):
		j.decide(run, CauseExit, Inferred, j.because(run, "The kubelet reported no kill, at a time when it was not dropping events."))
	}
}

// killingProbes returns the probes that had time to kill the run.
func (j *judge) killingProbes(run *Run) []observation.ProbeKind {
	var kinds []observation.ProbeKind
	for _, kind := range []observation.ProbeKind{observation.Startup, observation.Liveness} {
		probe := j.container.Spec.Probe(kind)
		if age, dated := run.Lasted(); probe != nil && (!dated || age+clockSlack >= probe.InitialDelay()) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// lastStretch returns the time in which a kill that ended the run would have begun.
func (j *judge) lastStretch(run *Run) Span {
	extent := run.Extent()
	return Between(later(extent.From, extent.To.Add(-j.Grace(nil))), extent.To)
}

func (j *judge) podWatched(run *Run) bool {
	return j.watched.watched(watch{cluster: j.Cluster, resource: observation.PodsResource, namespace: j.Namespace}).Covers(j.lastStretch(run))
}

func (j *judge) countersWatched(run *Run) bool {
	stretch := j.lastStretch(run)
	for _, kind := range j.killingProbes(run) {
		stretch.From = stretch.From.Add(-streakTime(j.container.Spec.Probe(kind)))
	}
	stretch.From = later(stretch.From, run.Extent().From.Add(time.Second))
	return !j.container.Spec.Partial && j.watched.proven(probesOf(j.Pod)).Covers(stretch.Widened(0, time.Second))
}

// eventsWatched reports whether a Killing event for the run would have been seen.
func (j *judge) eventsWatched(run *Run) bool {
	stretch := j.lastStretch(run)
	if !j.watched.watched(watch{cluster: j.Cluster, resource: observation.EventsResource, namespace: j.Namespace}).Covers(stretch) {
		return false
	}
	// The kubelet's allowance is whole again after this long without events.
	const refill = eventBurst * tokenInterval
	byEnd := func(e Event, t time.Time) int { return e.To.Compare(t) }
	first, _ := slices.BinarySearchFunc(j.Events, stretch.To.Add(-refill), byEnd)
	last, _ := slices.BinarySearchFunc(j.Events, stretch.To.Add(time.Second), byEnd)
	recent := j.Events[max(first, last-eventBurst*2):last]
	return Occurrences(recent, Event.aboutContainer) < eventBurst-1
}

// tooSoonFor reports whether the run ended before a whole streak of the probe's failures could pass.
func (j *judge) tooSoonFor(kind observation.ProbeKind, run *Run) bool {
	probe := j.container.Spec.Probe(kind)
	age, dated := run.Lasted()
	return probe != nil && dated && age+clockSlack < probe.InitialDelay()+streakTime(probe)
}

// killTally is the most reported kind of probe kill, with its latest event.
type killTally struct {
	cause Cause
	count int
	last  Event
}

func (j *judge) reportedKills() killTally {
	var most killTally
	for _, cause := range []Cause{CauseLiveness, CauseStartup} {
		tally := killTally{cause: cause}
		for _, e := range j.events {
			if killed, _ := e.Kill(); killed == cause {
				tally.count, tally.last = tally.count+e.New, e
			}
		}
		if tally.count > most.count {
			most = tally
		}
	}
	return most
}

func (j *judge) fromCircumstances(run *Run, kills killTally) {
	likeAKill := run.Exited(0, ExitKilled, ExitTerminated)
	everyRestart := kills.count > 1 && kills.count >= max(j.container.Restarts(), run.Count)-1
	kind, _ := kills.cause.Probe()
	switch {
	case kills.count > 0 && !j.tooSoonFor(kind, run) && (everyRestart || (likeAKill && j.Throttling != nil)):
		j.decide(run, kills.cause, Inferred, j.evidence(EventsLane, kills.last.To,
			fmt.Sprintf("The kubelet reported %s for the %s probe, and this run's end fits one.", Plural(kills.count, "kill"), kind)))
	case run.Count > 0:
		j.decide(run, CauseUnknown, Inferred, j.because(run, "Their ends were not seen."))
	case run.ExitCode == nil:
		j.decide(run, CauseUnknown, Inferred, j.because(run, "How it ended was not seen."))
	case !likeAKill:
		j.decide(run, CauseExit, Inferred,
			j.because(run, fmt.Sprintf("Exit code %d is the program's own, and nothing points to a kill.", *run.ExitCode)))
	case !j.restartedWithoutKill() && j.fromFailureReports(run):
	case run.Exited(0) && !j.couldBeKilledUnreported(run):
		j.decide(run, CauseExit, Inferred, j.because(run, "It exited 0, and nothing points to a kill."))
	default:
		j.decide(run, CauseUnknown, Inferred, j.because(run, fmt.Sprintf(
			"Exit code %d fits a kill as well as the program's own exit, and nothing shows which.", *run.ExitCode)))
	}
}

// restartedWithoutKill reports whether a paste's events tell of restarts and of no kill, which would stand among them.
func (j *judge) restartedWithoutKill() bool {
	started := lastOf(j.events, "Started")
	return j.Snapshot && started != nil && started.Count > 1 && lastOf(j.events, "Killing") == nil
}

// fromFailureReports blames a probe that events show failing often enough as the run ended.
func (j *judge) fromFailureReports(run *Run) bool {
	for _, kind := range []observation.ProbeKind{observation.Liveness, observation.Startup} {
		threshold, lead := int64(3), 30*time.Second
		if probe := j.container.Spec.Probe(kind); probe != nil {
			threshold, lead = int64(probe.FailureThreshold), streakTime(probe)
		} else if kind == observation.Startup {
			continue // its threshold is seldom the default
		}
		stretch := j.lastStretch(run).Widened(lead, clockSlack)
		spans := j.container.ProbesOf(kind)
		begun := sort.Search(len(spans), func(i int) bool { return spans[i].From.After(stretch.To) })
		var failures int64
		for _, span := range spans[max(0, begun-maxReports):begun] {
			// Once events are being dropped, failures go on after their last report.
			// Nor can a fragment's ages be set against its dates, if no event tells of a start.
			unplaced := j.Snapshot && lastOf(j.events, "Started") == nil && span.Overlaps(run.Extent())
			if span.Failed() && (span.Overlaps(stretch) || j.Throttling != nil || unplaced) {
				failures += span.Count
			}
		}
		if failures >= threshold && !j.tooSoonFor(kind, run) {
			j.decide(run, Cause(kind), Inferred, j.evidence(ProbeLane(j.container.Name, kind), run.Extent().To,
				fmt.Sprintf("Its %s probe was failing, and exit code %d fits a kill.", kind, *run.ExitCode)))
			return true
		}
	}
	return false
}

// couldBeKilledUnreported reports whether a probe had time to kill the run, with no events at hand to rule that out.
func (j *judge) couldBeKilledUnreported(run *Run) bool {
	inTime := slices.ContainsFunc(j.killingProbes(run), func(kind observation.ProbeKind) bool { return !j.tooSoonFor(kind, run) })
	eventsShown := slices.ContainsFunc(j.events, func(e Event) bool { return !e.From.After(run.Extent().To) })
	return inTime && !eventsShown
}

// nearby returns those of the precedents nearest to a run that have its exit code. So its cause does not depend on a distant past.
func nearby(run *Run, precedents []*Run) []*Run {
	i, _ := slices.BinarySearchFunc(precedents, run, func(a, b *Run) int { return a.extent().From.Compare(b.extent().From) })
	near := slices.Clone(precedents[max(i-maxPrecedents, 0):min(i+maxPrecedents, len(precedents))])
	return slices.DeleteFunc(near, func(other *Run) bool { return !other.Exited(*run.ExitCode) })
}
