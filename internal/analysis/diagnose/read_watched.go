package diagnose

import (
	"slices"
	"sort"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// watchedReader reads a subject whose every change was seen.
type watchedReader struct{}

func (watchedReader) hidesBeginnings() bool { return false }

func (watchedReader) standsForOneKill(timeline.Event) bool { return true }

func (watchedReader) cameAfterStop(_ container, _ *probeHistory, span timeline.ProbeSpan, stopping time.Time) bool {
	return span.FirstBy().After(stopping.Add(-stopLead))
}

// cameBeforeFirstSuccess reports whether failures lie at the start of a run whose probe went on to pass.
func (watchedReader) cameBeforeFirstSuccess(c container, h *probeHistory, span timeline.ProbeSpan) bool {
	run, ok := c.runAt(span.From)
	if !ok || run.StartedAt.IsZero() {
		return false
	}
	// A counted span ends with a scrape, some time after its last probe.
	latest := span.To
	if span.Basis == timeline.Counted {
		latest = span.From
	}
	switch h.kind {
	case observation.Startup:
		return !run.StartupPassedAt.IsZero() || c.Ready.Overlaps(run.Extent().Widened(-time.Second, -time.Second))
	case observation.Readiness:
		ready, was := c.firstReadyIn(run)
		return was && !latest.After(ready.From) && !isBlip(ready, span, c.pod.now)
	}
	deadline := run.ProbedFrom(h.delay()).Add(h.timeToFail())
	return run.Cause != timeline.CauseLiveness && !latest.After(deadline) && span.Count < h.threshold() &&
		run.Extent().End(c.pod.now).After(deadline.Add(c.pod.Grace(h.spec)))
}

// firstReadyIn returns the first time that the container was ready during the run.
func (c container) firstReadyIn(run timeline.Run) (timeline.Span, bool) {
	i := sort.Search(len(c.Ready), func(i int) bool { return c.Ready[i].Open || c.Ready[i].To.After(run.StartedAt) })
	if i == len(c.Ready) || (!run.Open && !c.Ready[i].From.Before(run.Extent().To)) {
		return timeline.Span{}, false
	}
	return c.Ready[i], true
}

// isBlip reports whether a ready span is too short to be a success: a restarted kubelet can report one.
func isBlip(ready timeline.Span, failures timeline.ProbeSpan, now time.Time) bool {
	return !ready.Open && ready.Length(now) <= slack && failures.Length(now) > slack
}

func (watchedReader) readContainer(c container) containerFacts {
	facts := containerFacts{stuck: c.findStuckRun(), dips: c.findDips(), readinessBasis: timeline.Observed}
	facts.keptItsReadiness = len(facts.dips) == 0
	if len(facts.dips) >= 2 {
		facts.flapping = c.flappingOf(facts.dips)
	}
	// A restart from before the recording is not worth a word unless it goes on.
	facts.endsUnexplained = c.lastEnded().Cause == timeline.CauseUnknown && c.backingOff()
	return facts
}

// findStuckRun returns the latest run, if it lasts and has never been ready.
func (c container) findStuckRun() *stuckRun {
	h := c.probes[observation.Readiness]
	if len(h.failures) == 0 && (h.spec == nil || len(h.errors) > 0) {
		return nil
	}
	run, ok := c.runAt(c.pod.ongoing(c.pod.now).From)
	if !ok && c.pod.Departure != nil {
		run = c.lastEnded()
	}
	// A container that keeps ending has a better explanation than its readiness.
	lasting := run.Open || run.Cause == timeline.CauseStopped
	waitingForStartup := c.Spec.Startup != nil && run.StartupPassedAt.IsZero()
	wasReady := c.steadyReadiness().Overlaps(run.Extent().Widened(-time.Second, 0))
	if !lasting || run.StartedAt.IsZero() || waitingForStartup || wasReady {
		return nil
	}
	// A pod that predates the recording may have been ready for most of its run.
	if condition, ok := c.pod.firstCondition(timeline.ContainersReadyCondition); ok && condition.From.Sub(run.StartedAt) > usualStart {
		return nil
	}
	longEnough := c.pod.ongoing(run.StartedAt).Length(c.pod.now) > quickStart+h.allowance()
	justRestarted := c.Restarts() > 0 && c.pod.now.Sub(run.StartedAt) <= usualStart
	if !longEnough || justRestarted {
		return nil
	}
	return &stuckRun{since: run.StartedAt, fromStart: true}
}

func (p pod) firstCondition(conditionType string) (timeline.Condition, bool) {
	i := slices.IndexFunc(p.Conditions, func(c timeline.Condition) bool { return c.Type == conditionType })
	if i < 0 {
		return timeline.Condition{}, false
	}
	return p.Conditions[i], true
}

// findDips returns the times at which a running container had lost its readiness to
// failing probes. Unreadiness that a kill, a shutdown or a restarted kubelet explains is left out.
func (c container) findDips() timeline.Spans {
	h := c.probes[observation.Readiness]
	if h.spec == nil {
		return nil
	}
	failures := timeline.Extents(h.failures, nil)
	ready := c.steadyReadiness()
	var dips timeline.Spans
	for i, before := range ready {
		run, ok := c.runAt(before.From.Add(time.Millisecond))
		if before.Open || !ok {
			continue
		}
		dip := timeline.Since(before.To)
		if i+1 < len(ready) {
			dip = timeline.Between(before.To, ready[i+1].From)
		}
		withinRun := (run.Open && c.pod.active()) || (!dip.Open && run.Extent().Contains(dip.To))
		probed := failures.Overlaps(dip.Widened(h.period(), 0)) ||
			(dip.Length(c.pod.now) > 2*h.period()+h.spec.InitialDelay()+slack && !c.pod.nodeWasLost(dip))
		if withinRun && probed {
			dips = append(dips, dip)
		}
	}
	return dips
}

func (c container) flappingOf(dips timeline.Spans) *flapping {
	found := &flapping{
		lead: sentence("%s lost its readiness %s, for %s in all%s", c.title(), timeline.Times(len(dips)),
			timeline.Duration(dips.Length(c.pod.now)),
			when(len(c.pod.containers) > 1, ", and took the whole pod out each time")),
		episodes: timeline.Unite(dips, episodeBreak),
	}
	// It is still flapping until the calm has lasted much longer than those between its dips.
	latest := &found.episodes[len(found.episodes)-1]
	usualCalm := last(dips).From.Sub(dips[len(dips)-2].From)
	if calm := c.pod.now.Sub(latest.End(c.pod.now)); c.pod.active() && calm < min(2*usualCalm, episodeBreak) {
		*latest = timeline.Since(latest.From)
	}
	for _, dip := range ends(dips) {
		text := sentence("It was unready for %s", timeline.Duration(dip.Length(c.pod.now)))
		found.evidence = append(found.evidence, c.pod.evidence(timeline.ReadyLane, dip.From, text))
	}
	return found
}

func (watchedReader) readPod(p pod) podFacts {
	facts := podFacts{gateShut: p.gateCondition()}
	facts.withoutNode = p.nodeLoss(func(lost timeline.Span) bool {
		// A node is NotReady while it joins, and for a moment when its kubelet restarts.
		return lost.From.After(p.placedAt()) && lost.Length(p.now) > kubeletRestart
	})
	for _, s := range publishing(p.listingServices()) {
		listed := timeline.Extents(p.Endpoints, func(e timeline.Endpoint) bool { return e.Service == s.Name && e.Serving() })
		exposed := pick.Where(listed.Without(p.Ready()), func(span timeline.Span) bool { return span.Length(p.now) > kubeletRestart })
		facts.exposures = append(facts.exposures, exposure{s, exposed})
	}
	if n := len(p.Events); n > 0 && p.now.Sub(p.Events[n-1].To) > episodeBreak {
		facts.eventsStopped = p.Events[n-1].To
	}
	if !p.unreadyOnPurpose() && !p.EventsOnly() {
		facts.notUp = p.longUnready()
	}
	return facts
}

// placedAt returns when it was given its node, which may have been made for it.
func (p pod) placedAt() time.Time {
	if scheduled, ok := p.LastCondition("PodScheduled"); ok && scheduled.Holds() && scheduled.From.After(p.Life.From) {
		return scheduled.From
	}
	return p.Life.From
}

// longUnready returns the stretches without readiness that outlast a start.
func (p pod) longUnready() timeline.Spans {
	meant := p.whileSeen(p.Life.From)
	// Of a pod that predates the recording, only the present value of each condition is known.
	if first, ok := p.firstCondition(timeline.ReadyCondition); ok && (first.Holds() || first.From.Sub(meant.From) > usualStart) {
		meant = p.whileSeen(first.From)
	}
	unready := timeline.Spans{meant}.Without(p.Ready())
	if !slices.ContainsFunc(unready, func(span timeline.Span) bool { return span.Length(p.now) > usualStart }) {
		return nil
	}
	allowance := p.startAllowance()
	return pick.Where(unready, func(span timeline.Span) bool {
		// Some programs take minutes to start, which shows only once they have.
		slowStart := !span.Open && span.From.Equal(p.Life.From) && p.Ready().Overlaps(span) && p.Restarts() == 0
		if slowStart {
			return span.Length(p.now) > allowance+longInit
		}
		return span.Length(p.now) > allowance
	})
}
