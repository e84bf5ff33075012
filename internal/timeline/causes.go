package timeline

import (
	"fmt"
	"slices"
	"time"

	"podline/internal/observation"
)

// A judge decides why each of a container's runs ended. The exit code alone never
// does: a kill can end in any code, and a program can exit 137 by itself.
//
// It takes the evidence from the strongest down, and a verdict is never overturned:
// what the API says of the run itself, then the counters, then the reasoning in guess.go.
type judge struct {
	*podBuilder
	container *Container
	runs      []Run
	events    []Event
}

func (b *podBuilder) judgeRuns(c *Container) {
	j := &judge{podBuilder: b, container: c, runs: c.Runs, events: c.events}
	j.fromKillEvents()
	j.eachUndecided(j.fromStatus)
	j.fromSandboxEvents()
	j.fromFinalStop()
	j.fromCounters(observation.Startup)
	j.fromCounters(observation.Liveness)
	j.fromKillCounts()
	j.guess()
}

func (j *judge) eachUndecided(decide func(*Run)) {
	for i := range j.runs {
		if run := &j.runs[i]; !run.Open && run.Cause == "" {
			decide(run)
		}
	}
}

func (j *judge) decide(run *Run, cause Cause, basis Basis, evidence ...Evidence) {
	run.Cause, run.Basis, run.Evidence = cause, basis, evidence
}

// because returns reasoning as evidence at the run's end.
func (j *judge) because(run *Run, text string) Evidence {
	return j.evidence(RunsLane(j.container.Name), run.Extent().To, text)
}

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

// fromStatus decides from what the runtime said, and from what happened to the pod and its node.
func (j *judge) fromStatus(run *Run) {
	if run.Count > 0 {
		return
	}
	end := run.Extent().To
	vanished := run.Reason == lostReason || (run.Reason == "Unknown" && run.Exited(255))
	// The runtime notices a dead node's containers only once the node is back.
	atEnd := Between(end, end).Widened(time.Minute, time.Minute)
	switch {
	case run.Reason == oomReason:
		j.decide(run, CauseOOM, Observed, j.because(run, "The runtime reported OOMKilled."))
	case j.node != nil && slices.ContainsFunc(j.node.Reboots, func(t time.Time) bool { return vanished && atEnd.Widened(0, tokenInterval).Contains(t) }):
		j.decide(run, CauseNode, Observed, j.evidence(NodeLane, end, fmt.Sprintf("Node %s rebooted.", j.Node)))
	case (vanished || run.ExitCode == nil) && j.nodeWasLost(atEnd):
		j.decide(run, CauseNode, Inferred, j.evidence(NodeLane, end, fmt.Sprintf("Node %s was not ready when the run was lost.", j.Node)))
	case j.stoppedWithPod(run):
		run.KilledAt = known(run.KilledAt, earlier(j.Departure.At, run.EndedAt))
		j.decide(run, CauseStopped, Observed, j.evidence(ShutdownLane, j.Departure.At, "It was running when its pod was told to stop."))
	case run.Reason == "Unknown" && vanished:
		j.decide(run, CauseNode, Inferred, j.because(run, "The runtime lost track of it, as happens when the node restarts."))
	case vanished:
		j.decide(run, CauseUnknown, Inferred, j.because(run, "The kubelet could not find the container; the exit code that it reports is made up."))
	}
}

func (j *judge) stoppedWithPod(run *Run) bool {
	if j.Departure == nil || run != &j.runs[len(j.runs)-1] {
		return false
	}
	if j.Departure.Reason == Finished {
		// The kubelet stops the sidecars once the other containers are done.
		return j.container.Kind == observation.SidecarContainer || (j.Reason == "DeadlineExceeded" && !run.Exited(0))
	}
	if run.Exited(0) && j.container.Kind == observation.InitContainer {
		return false
	}
	// An eviction by the kubelet is dated by its last step.
	margin := time.Duration(0)
	if j.Departure.ByKubelet {
		margin = j.Grace(nil) + clockSlack
	}
	return !run.Extent().To.Before(j.Departure.At.Add(-margin).Truncate(time.Second))
}

// fromSandboxEvents blames a changed sandbox, or else a changed spec, for the runs that the kubelet stopped.
func (j *judge) fromSandboxEvents() {
	for _, e := range j.Events {
		cause := CauseSandbox
		if e.Container == j.container.Name && e.specChanged() {
			cause = CauseStopped
		} else if e.Reason != "SandboxChanged" {
			continue
		}
		// A sandbox that died took its containers with it, a little before the kubelet noticed.
		run := j.runEndingNear(e.Moment(), 10*time.Second, cause)
		finished := run != nil && run.Exited(0) && j.container.Kind == observation.InitContainer
		if run != nil && !run.Open && !finished && !run.Extent().To.After(e.To.Add(j.Grace(nil)+clockSlack)) {
			j.decide(run, cause, Observed, j.Cite(e))
		}
	}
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
