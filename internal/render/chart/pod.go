package chart

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Pod returns the lanes of a pod's own page.
func Pod(t *timeline.Timeline, p *timeline.Pod) []*Group {
	var groups []*Group
	for _, c := range p.Containers {
		group := &Group{Lanes: []*Lane{runsLane(p, c).hatch(t, p, observation.PodsResource)}, Plots: plotsOf(p, c)}
		for _, kind := range observation.ProbeKinds {
			if lane := probeLane(t, p, c, kind); lane != nil {
				group.Lanes = append(group.Lanes, lane)
			}
		}
		groups = append(groups, group)
	}

	whole := &Group{}
	if lane := readyLane(p); len(lane.Facts) > 0 {
		whole.Lanes = append(whole.Lanes, lane.hatch(t, p, observation.PodsResource))
	}
	for _, name := range p.Services() {
		lane := &Lane{ID: LaneID(p.UID, timeline.ServiceLane(name)), Label: name, Detail: "Service", Form: Plain}
		if s := t.Service(p, name); s != nil {
			lane.Subject = &s.Object
		}
		lane.Facts = appendEndpoints(newFacts(len(p.Endpoints)), p, name, Bars)
		whole.Lanes = append(whole.Lanes, lane.hatch(t, p, observation.SlicesResource))
	}
	if p.Departure != nil {
		whole.Lanes = append(whole.Lanes, shutdownLane(t, p))
	}
	if node := t.Node(p); node != nil && node.Lost().Overlaps(p.Life) {
		whole.Lanes = append(whole.Lanes, nodeReadyLane(node, LaneID(p.UID, timeline.NodeLane)))
	}
	events := eventsLane(LaneID(p.UID, timeline.EventsLane), p.Events)
	if len(p.Events) == 0 && t.Snapshot {
		events.Note = "none are shown"
	}
	whole.Lanes = append(whole.Lanes, events.hatch(t, p, observation.EventsResource))
	if p.Throttling != nil {
		until := timeline.Between(p.Throttling.From, lastEvent(p, t.Now))
		whole.Lanes = append(whole.Lanes, &Lane{ID: LaneID(p.UID, "dropped"), Label: "rate limit", Form: Minor,
			Facts: []Fact{{Span: until, State: Dropped, Basis: timeline.Inferred, source: p.Throttling}}})
	}
	return append(groups, whole)
}

// lastEvent returns until when the kubelet can be taken to have gone on dropping events.
func lastEvent(p *timeline.Pod, now time.Time) time.Time {
	const longestSilence = 10 * time.Minute // twice the interval at which it lets one through
	end := p.Life.End(now)
	if n := len(p.Events); n > 0 && end.Sub(p.Events[n-1].To) > longestSilence {
		return p.Events[n-1].To
	}
	return end
}

func runsLane(p *timeline.Pod, c *timeline.Container) *Lane {
	lane := &Lane{ID: LaneID(p.UID, timeline.RunsLane(c.Name)), Label: cmp.Or(c.Name, "container"), Pod: p, Form: Main}
	switch {
	case c.Name == "" && len(p.Containers) > 1:
		lane.Label = "one of them" // events that do not say which
	case c.Kind != observation.AppContainer:
		lane.Detail = string(c.Kind)
	}
	lane.Facts = newFacts(2*len(c.Runs) + len(c.Backoffs) + len(c.Waits))
	for i := range c.Runs {
		run, state := &c.Runs[i], Running
		if run.Count > 0 {
			state = Unseen
		}
		lane.Facts = append(lane.Facts, Fact{Span: run.Extent(), State: state, Basis: placement(run), Count: run.Times(), source: run})
	}
	lane.Facts = appendEnds(appendPauses(lane.Facts, c), c, true)
	if len(lane.Facts) == 0 && c.Spec.Partial {
		lane.Note = "its runs are not shown"
	}
	return lane
}

// placement is the basis of where a run is drawn, as against that of its cause.
func placement(run *timeline.Run) timeline.Basis {
	if run.Within.From.IsZero() {
		return timeline.Observed
	}
	return timeline.Inferred
}

func appendPauses(facts []Fact, c *timeline.Container) []Fact {
	facts = slices.Grow(facts, len(c.Backoffs)+len(c.Waits))
	for i := range c.Backoffs {
		backoff := &c.Backoffs[i]
		facts = append(facts, Fact{Span: backoff.Span, State: Backoff, Basis: backoff.Basis, source: backoff})
	}
	for i := range c.Waits {
		wait, state := &c.Waits[i], Blocked
		if wait.Routine() {
			state = Waiting
		}
		facts = append(facts, Fact{Span: wait.Span, State: state, Basis: timeline.Observed, source: wait})
	}
	return facts
}

func appendEnds(facts []Fact, c *timeline.Container, echo bool) []Fact {
	facts = slices.Grow(facts, len(c.Runs))
	for i := range c.Runs {
		if run := &c.Runs[i]; !run.Open && (run.Count == 0 || !echo) {
			end := run.Extent().To
			facts = append(facts, Fact{Span: timeline.Between(end, end), Track: Points, State: endState(run), Basis: run.Basis,
				Count: run.Times(), Echo: echo, source: run})
		}
	}
	return facts
}

// probeLane returns nil for a probe whose absence is not worth a line.
func probeLane(t *timeline.Timeline, p *timeline.Pod, c *timeline.Container, kind observation.ProbeKind) *Lane {
	lane := &Lane{ID: LaneID(p.UID, timeline.ProbeLane(c.Name, kind)), Label: string(kind), Form: Minor}
	spans := c.ProbesOf(kind)
	if c.Spec.Probe(kind) == nil && len(spans) == 0 {
		longLived := c.Kind == observation.AppContainer || c.Kind == observation.SidecarContainer
		if kind != observation.Readiness || c.Spec.Partial || !longLived || p.RunsToCompletion() {
			return nil
		}
		lane.Note = "none configured: ready whenever it runs"
		return lane
	}
	lane.Facts = newFacts(len(spans))
	for i := range spans {
		lane.Facts = append(lane.Facts, probeFact(&spans[i]))
	}
	if len(spans) == 0 && t.Snapshot {
		lane.Note = "no outcome is shown"
	}
	if p.ProbeSource == "" {
		return lane.hatch(t, p, observation.EventsResource)
	}
	return lane.hatch(t, p, observation.ProbesResource)
}

func probeFact(span *timeline.ProbeSpan) Fact {
	track := Alerts
	if span.Result == timeline.ProbeSuccess {
		track = Bars
	}
	return Fact{Span: span.Span, Track: track, State: probeStates[span.Result], Basis: span.Basis, Count: int(span.Count), source: span}
}

func readyLane(p *timeline.Pod) *Lane {
	lane := &Lane{ID: LaneID(p.UID, timeline.ReadyLane), Label: "pod Ready", Form: Plain, Facts: newFacts(len(p.Conditions) / 2)}
	for i := range p.Conditions {
		condition := &p.Conditions[i]
		switch {
		case condition.Type == timeline.ReadyCondition && condition.Holds():
			lane.Facts = append(lane.Facts, Fact{Span: condition.Span, State: readyState(p), Basis: timeline.Observed, source: condition})
		case condition.Type == timeline.ReadyCondition && condition.Reason != "PodCompleted":
			lane.Facts = append(lane.Facts, Fact{Span: condition.Span, State: Unready, Basis: timeline.Observed, source: condition})
		case condition.Type == timeline.ScheduledCondition && !condition.Holds():
			lane.Facts = append(lane.Facts, Fact{Span: condition.Span, State: Blocked, Basis: timeline.Observed, source: condition})
		}
	}
	lane.Facts = append(lane.Facts, listingFacts(p)...)
	return lane
}

func listingFacts(p *timeline.Pod) []Fact {
	var facts []Fact
	for i := range p.Listings {
		row, state := &p.Listings[i], ListedUnready
		if row.ReadyContainers == row.Containers {
			state = ListedReady
		}
		facts = append(facts, point(row.At, state, row))
	}
	return facts
}

// readyState tells readiness that a probe vouches for from readiness that nothing does.
func readyState(p *timeline.Pod) State {
	for _, c := range p.Containers {
		if c.Spec.Partial || c.Spec.Readiness != nil || c.Spec.Startup != nil {
			return Ready
		}
	}
	if len(p.Endpoints) == 0 || len(p.ReadinessGates) > 0 {
		return Ready
	}
	return Unchecked
}

func appendEndpoints(facts []Fact, p *timeline.Pod, service string, track Track) []Fact {
	facts = slices.Grow(facts, len(p.Endpoints))
	for i := range p.Endpoints {
		if e := &p.Endpoints[i]; service == "" || e.Service == service {
			facts = append(facts, Fact{Span: e.Span, Track: track, State: endpointStates[e.State], Basis: e.Basis, source: e})
		}
	}
	return facts
}

func shutdownLane(t *timeline.Timeline, p *timeline.Pod) *Lane {
	d := p.Departure
	lane := &Lane{ID: LaneID(p.UID, timeline.ShutdownLane), Label: "shutdown", Form: Plain}
	lane.Facts = []Fact{departureFact(p, t.Now)}
	for _, c := range p.Containers {
		if c.Spec.PreStop != nil && len(c.Runs) > 0 && d.Reason != timeline.Finished {
			lane.Facts = append(lane.Facts, preStopFact(c, d.At))
		}
	}
	return lane
}

// preStopFact draws a hook, whose end Kubernetes does not report: only a sleep's is known.
func preStopFact(c *timeline.Container, from time.Time) Fact {
	fact := Fact{Span: c.Runs[len(c.Runs)-1].Extent(), Track: Alerts, State: Waiting, Basis: timeline.Inferred,
		source: remark{"preStop", "The preStop hook of " + c.Name + " ran first, and SIGTERM followed it."}}
	if seconds := c.Spec.PreStop.SleepSeconds; seconds > 0 {
		fact.Span = timeline.Between(from, from.Add(time.Duration(seconds)*time.Second))
	} else if fact.Open {
		fact.Span = timeline.Since(from)
	} else {
		fact.Span = timeline.Between(from, fact.To)
	}
	return fact
}

func departureFact(p *timeline.Pod, now time.Time) Fact {
	d := p.Departure
	fact := Fact{Span: timeline.Between(d.At, p.Life.End(now)), State: Terminating, Basis: timeline.Observed, source: d}
	if d.Reason == timeline.Finished || d.ByKubelet {
		// It stays in the API long after it has stopped.
		fact.Span, fact.Track, fact.State = timeline.Between(d.At, d.At), Points, Stopped
	}
	return fact
}

func eventsLane(id string, events []timeline.Event) *Lane {
	lane := &Lane{ID: id, Label: "events", Form: Plain, Facts: newFacts(len(events))}
	for i := range events {
		e, state := &events[i], Normal
		if e.Type == "Warning" {
			state = Warned
		}
		fact := point(e.To, state, e)
		fact.Count = e.New
		lane.Facts = append(lane.Facts, fact)
	}
	return lane
}
