package timeline

import (
	"fmt"
	"time"

	"podline/internal/observation"
)

// A judge decides why each of a container's runs ended. The exit code alone never
// does: a kill can end in any code, and a program can exit 137 by itself.
//
// It takes the evidence from the strongest down, and a later step seldom overturns a verdict:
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

// fromStatus decides from what the runtime said, and from what happened to the pod and its node.
func (j *judge) fromStatus(run *Run) {
	if run.Count > 0 {
		return
	}
	end := run.Extent().To
	vanished := run.Reason == lostReason || (run.Reason == "Unknown" && run.Exited(255))
	// CRI-O and cri-dockerd call it an Error, so only the reboot tells it from a crash.
	lostByRuntime := vanished || run.Exited(255)
	// The runtime notices a dead node's containers only once the node is back.
	atEnd := Between(end, end).Widened(time.Minute, time.Minute)
	rebooted := j.node != nil && j.node.RebootedAround(end)
	switch {
	case run.Reason == restartAllReason:
		j.decide(run, CauseRestartRule, Observed, j.because(run, "A restart rule of one of the pod's containers restarted them all."))
	case run.Reason == oomReason && (!run.Exited(0) || !j.stoppedWithPod(run)):
		j.decide(run, CauseOOM, Observed, j.because(run, "The runtime reported OOMKilled."))
	case lostByRuntime && rebooted:
		j.decide(run, CauseNode, Observed, j.evidence(NodeLane, end, fmt.Sprintf("Node %s rebooted.", j.Node)))
	case lostByRuntime && j.node != nil && j.node.kubeletStartedAround(end):
		j.decide(run, CauseNode, Inferred, j.evidence(NodeLane, end, fmt.Sprintf("The kubelet of node %s started as the run was lost.", j.Node)))
	case (vanished || run.ExitCode == nil) && j.nodeWasLost(atEnd):
		j.decide(run, CauseNode, Inferred, j.evidence(NodeLane, end, fmt.Sprintf("Node %s was not ready when the run was lost.", j.Node)))
	case j.stoppedWithPod(run):
		run.KilledAt = known(run.KilledAt, earlier(j.Departure.At, run.EndedAt))
		j.decide(run, CauseStopped, Observed, j.evidence(ShutdownLane, j.Departure.At, "It was running when its pod was told to stop."))
	case run.Reason == "Unknown" && vanished:
		j.decide(run, CauseNode, Inferred, j.because(run, "The runtime lost track of it, as happens when the node restarts."))
	case vanished:
		j.decide(run, CauseUnknown, Inferred,
			j.because(run, "The kubelet could not find the container; the exit code that it reports is made up."))
	}
}

func (j *judge) stoppedWithPod(run *Run) bool {
	if j.Departure == nil || run != &j.runs[len(j.runs)-1] {
		return false
	}
	if j.Departure.Reason == Finished {
		// The kubelet stops the sidecars once the other containers are done.
		// A paste does not tell a sidecar from an init container, but none of those fails in a pod that succeeds.
		isSidecar := j.container.Kind == observation.SidecarContainer ||
			(j.container.Kind == observation.InitContainer && j.Phase == "Succeeded" && !run.Exited(0))
		return isSidecar || (j.Reason == "DeadlineExceeded" && !run.Exited(0))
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
