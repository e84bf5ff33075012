package diagnose

import (
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A reader works out what is known of a subject. There is one for watched history
// and one for a snapshot, so that no rule asks which it has.
type reader interface {
	// These two sort a probe's failures, and the facts below are built on the result.
	cameAfterStop(c container, h *probeHistory, failures timeline.ProbeSpan, stopping time.Time) bool
	cameBeforeFirstSuccess(c container, h *probeHistory, failures timeline.ProbeSpan) bool

	// standsForOneKill reports whether an event's latest kill is all that it can tell of.
	standsForOneKill(kill timeline.Event) bool

	readContainer(c container) containerFacts
	readPod(p pod) podFacts

	// hidesBeginnings reports whether a state that holds now may be much older than it looks.
	hidesBeginnings() bool
}

// containerFacts is what is known of a container, however it was seen.
type containerFacts struct {
	// stuck is set if its readiness probe has never passed in a run that lasts.
	stuck *stuckRun

	// dips are the times at which it ran, had been ready and was not.
	dips timeline.Spans
	// lapsesAgain is set if its one dip in a window came soon after another.
	lapsesAgain bool

	// flapping is set if its readiness has come and gone more than once.
	flapping *flapping

	// readinessBasis is how the three above are known.
	readinessBasis timeline.Basis

	// keptItsReadiness is set if no failure of its readiness probe can have done harm.
	keptItsReadiness bool

	// endsUnexplained is set if it keeps ending, or has ended, and nothing shows why.
	endsUnexplained bool
}

type stuckRun struct {
	since     time.Time
	fromStart bool // since is known to be the run's start
}

type flapping struct {
	lead     string
	episodes timeline.Spans
	evidence []timeline.Evidence
}

// podFacts is what is known of a pod, however it was seen.
type podFacts struct {
	// withoutNode is when its node was lost, and gateShut when only a readiness gate kept it unready.
	withoutNode, gateShut stretch

	// exposures are the times at which a Service sent it traffic while it was not ready.
	exposures []exposure

	// notUp is when it was meant to be ready and was not, for longer than a start takes.
	notUp timeline.Spans

	// unshownState is what is wrong with it now, where the input shows a state and no history.
	unshownState string

	// unjudgedFailures are its probes' failures, where nothing shows whether they did harm.
	unjudgedFailures []timeline.Event

	// eventsStopped is when its events ceased, if they are known to have.
	eventsStopped time.Time
}

// A stretch is some times, and what shows them.
type stretch struct {
	spans    timeline.Spans
	evidence timeline.Evidence
}

type exposure struct {
	service *timeline.Service
	spans   timeline.Spans
}

// startAllowance is how long the pod may take to become ready.
func (p pod) startAllowance() time.Duration {
	var longest time.Duration
	for _, c := range p.containers {
		own := c.probes[observation.Readiness].delay()
		if startup := c.probes[observation.Startup]; startup.spec != nil {
			own += startup.allowance()
		}
		if c.Kind == observation.InitContainer {
			own = longInit - usualStart
		}
		longest = max(longest, own)
	}
	if len(p.eventsFor("Pulling")) > 0 {
		longest = max(longest, longPull)
	}
	return p.waitForNode() + usualStart + longest
}

// unreadyOnPurpose reports whether the pod is one that is not meant to be ready.
func (p pod) unreadyOnPurpose() bool {
	scheduled, _ := p.LastCondition(timeline.ScheduledCondition)
	gated := scheduled.Reason == timeline.GatedStatus || p.Status == timeline.GatedStatus || (p.Node == "" && len(p.Spec().SchedulingGates) > 0)
	// A Job's pod is unready from when its first container has finished.
	partlyDone := p.RunsToCompletion() && slices.ContainsFunc(p.containers, func(c container) bool {
		return c.Kind == observation.AppContainer && len(c.Runs) > 0 && last(c.Runs).Exited(0)
	})
	return gated || partlyDone || (p.givesWay() && p.Node == "")
}
