package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// snapshotReader reads a subject of which a paste or a dump shows one moment, and the events of the last hour.
type snapshotReader struct{}

func (snapshotReader) hidesBeginnings() bool { return true }

// A snapshot has no other record of the earlier kills.
func (snapshotReader) standsForOneKill(kill timeline.Event) bool { return kill.New == 1 }

func (snapshotReader) cameAfterStop(_ container, h *probeHistory, span timeline.ProbeSpan, stopping time.Time) bool {
	if h.kills.count() > 0 {
		return false // the same event holds the failures that got it killed
	}
	// An event also holds any stray failures of the days before.
	strays := span.Result == timeline.ProbeFailure && !h.mostProbesAmong(span)
	return strays || span.FirstBy().After(stopping.Add(-stopLead))
}

func (snapshotReader) readContainer(c container) containerFacts {
	h := c.probes[observation.Readiness]
	facts := containerFacts{readinessBasis: timeline.Inferred, flapping: c.flappingInSnapshot(h), endsUnexplained: c.endIsUnshown()}
	if !c.stuckInSnapshot(h) {
		return facts
	}
	since := failingSpan(h.failures...).From
	if c.wasReadyInSnapshot(h) {
		if ready, _ := c.pod.LastCondition(timeline.ReadyCondition); c.pod.hasDatedReadiness() && !ready.Holds() {
			since = ready.From
		}
		facts.dips = timeline.Spans{timeline.Since(since)}
		return facts
	}
	if run, ok := c.runAt(c.pod.now); ok && !run.StartedAt.IsZero() {
		since = run.StartedAt
	}
	_, startShown := c.startInSnapshot()
	facts.stuck = &stuckRun{since: since, fromStart: startShown && (!c.countsHidden() || c.pod.hasDatedReadiness())}
	return facts
}

func (c container) flappingInSnapshot(h *probeHistory) *flapping {
	if c.flapsInSnapshot(h) {
		episodes := episodesOf(h.failures)
		// The kubelet holds back the events of a probe that has failed often.
		if ready, known := c.readyNow(); known && !ready && c.pod.active() {
			episodes[len(episodes)-1] = timeline.Since(last(episodes).From)
		}
		return &flapping{
			lead:     sentence("%s fails its readiness probe now and then, %s so far", c.title(), timeline.Times(probes(h.failures))),
			episodes: episodes,
		}
	}
	rows := c.pod.listedDips()
	if len(rows) < 2 || len(c.pod.containers) != 1 {
		return nil
	}
	return &flapping{
		lead:     sentence("The pod lost its readiness %s without restarting", timeline.Times(len(rows))),
		episodes: timeline.Spans{timeline.Between(rows[0].At, last(rows).At)},
		evidence: []timeline.Evidence{c.pod.citeListing(last(rows))},
	}
}

// hasDatedReadiness reports whether the snapshot says since when the pod has been ready or not. A description does not.
func (p pod) hasDatedReadiness() bool {
	condition, ok := p.LastCondition(timeline.ReadyCondition)
	return ok && p.now.Sub(condition.From) > slack
}

// endIsUnshown reports whether the container has ended, and the snapshot does not show why.
func (c container) endIsUnshown() bool {
	if cause := c.lastEnded().Cause; cause != "" {
		return cause == timeline.CauseUnknown
	}
	_, listedDown := c.pod.listedAs("Error", "CrashLoopBackOff")
	restarted := c.starts() > 1 || c.pod.Restarts() > 0 || slices.ContainsFunc(c.events, timeline.Event.IsRestartBackoff)
	mustBeThisOne := len(c.pod.containers) == 1 || len(c.Runs) == 0
	return (listedDown || c.backingOff() || restarted) && mustBeThisOne
}

func (snapshotReader) readPod(p pod) podFacts {
	facts := podFacts{gateShut: p.gateCondition(), unshownState: p.stateInSnapshot(), unjudgedFailures: p.eventsFor("Unhealthy")}
	if len(facts.gateShut.spans) == 0 {
		facts.gateShut = p.gateInSnapshot()
	}
	facts.withoutNode = p.nodeLoss(func(timeline.Span) bool { return true })
	if len(facts.withoutNode.spans) == 0 {
		facts.withoutNode = p.markedByNodeController()
	}
	// A paste may show the Service and the pod, but no endpoints.
	selecting := pick.Where(p.judge.beside(&p.Object).publishers, func(s *timeline.Service) bool { return selects(s.Spec, p.Labels) })
	ready, known := p.readyNow()
	for _, s := range slices.Concat(publishing(p.listingServices()), selecting) {
		exposed := exposure{service: s}
		if known && !ready {
			exposed.spans = timeline.Spans{timeline.Since(p.now)}
		}
		facts.exposures = append(facts.exposures, exposed)
	}
	if facts.unshownState != "" && !p.unreadyOnPurpose() && !p.isYoung() {
		facts.notUp = timeline.Spans{p.ongoing(p.Life.From)}
	}
	return facts
}

// stateInSnapshot says what is wrong with the pod now, if anything.
func (p pod) stateInSnapshot() string {
	row, listed := p.listing()
	ready, known := p.readyNow()
	switch {
	case p.Phase == "Succeeded" || p.Status == "Completed" || p.Status == "Terminating" || !p.active():
		return ""
	case listed && row.Status != "Running":
		return "The pod is " + row.Status
	case known && !ready:
		return "The pod is not ready"
	case p.Phase == "Pending":
		return "The pod is Pending"
	}
	return ""
}

// isYoung reports whether the pod is known to be within the time that a start takes, and only starting.
func (p pod) isYoung() bool {
	starting := []string{"", "Running", "Pending", "ContainerCreating", "PodInitializing", "Init:PodInitializing"}
	inInit := strings.HasPrefix(p.Status, "Init:") && strings.Contains(p.Status, "/")
	allowance := p.startAllowance()
	if inInit {
		allowance = max(allowance, longInit)
	}
	dated := !p.CreatedAt.IsZero() || p.Life.From.Before(p.now)
	return dated && p.now.Sub(p.Life.From) <= allowance && (inInit || slices.Contains(starting, p.Status))
}

// gateInSnapshot reads a table's READINESS GATES, or `describe`, which shows no reasons.
func (p pod) gateInSnapshot() stretch {
	containers, _ := p.LastCondition(timeline.ContainersReadyCondition)
	ready, known := p.readyNow()
	at, shut := p.now, containers.Holds() && known && !ready && len(p.shutGates()) > 0
	if row, ok := p.listing(); ok && row.OpenGates < row.Gates {
		at, shut = row.At, row.ReadyContainers == row.Containers
	}
	if !shut {
		return stretch{}
	}
	return stretch{timeline.Spans{p.ongoing(at)}, p.evidence(timeline.ReadyLane, at, "Its containers are ready, and a gate is not.")}
}

// markedByNodeController finds a pod that is unready while its containers are ready. Only the node controller does that.
func (p pod) markedByNodeController() stretch {
	ready, known := p.LastCondition(timeline.ReadyCondition)
	containers, _ := p.LastCondition(timeline.ContainersReadyCondition)
	marked := known && !ready.Holds() && ready.Reason == "" && containers.Holds()
	if !marked || len(p.ReadinessGates) > 0 || p.Partial {
		return stretch{}
	}
	return stretch{timeline.Spans{ready.Span}, p.evidence(timeline.ReadyLane, ready.From, "Ready is False while ContainersReady is True.")}
}
