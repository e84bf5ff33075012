package chart

import (
	"cmp"
	"slices"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Service returns the lanes of a Service's page: its ready endpoints, over each pod's membership.
func Service(t *timeline.Timeline, s *timeline.Service, pods []*timeline.Pod) []*Group {
	levels := &Lane{ID: string(timeline.EndpointsLane), Label: "ready endpoints", Form: Tall}
	most := 1
	for _, level := range s.Levels {
		most = max(most, level.Ready)
	}
	for i := range s.Levels {
		if level := &s.Levels[i]; level.Ready > 0 {
			fact := bar(level.Span, Bars, Serving, level)
			fact.Level = float32(level.Ready) / float32(most)
			levels.Facts = append(levels.Facts, fact)
		} else if i == 0 && (len(s.Outages) == 0 || s.Outages[0].From.After(level.From)) {
			levels.Facts = append(levels.Facts, bar(beforeServing(s.Levels), Strip, Unready, remark{"none ready", "No pod behind it had become ready."}))
		}
	}
	if len(s.Levels) == 0 && len(pods) == 0 && s.Spec != nil && len(s.Spec.Selector) > 0 && !s.CreatedAt.IsZero() {
		life := timeline.Span{From: s.CreatedAt, To: s.GoneAt, Open: s.GoneAt.IsZero()}
		levels.Facts = append(levels.Facts, bar(life, Strip, Unready, remark{"no pods", "No pod was behind it."}))
	}
	for i := range s.Outages {
		outage := &s.Outages[i]
		if outage.Planned {
			levels.Facts = append(levels.Facts, bar(outage.Span, Strip, Terminating, outage))
		} else {
			levels.Facts = append(levels.Facts, bar(outage.Span, Alerts, Outage, outage))
		}
	}
	if len(levels.Facts) == 0 {
		levels.Note = "none in this range"
	}
	levels.hatch(t, throughout(s.Object), observation.SlicesResource)

	members := &Group{Title: "pods"}
	for _, p := range byAge(pods) {
		lane := podLane(p)
		lane.Facts = appendEndpoints(nil, p, s.Name, Bars)
		for _, c := range p.Containers {
			lane.Facts = appendEnds(lane.Facts, c, false)
		}
		members.Lanes = append(members.Lanes, lane.hatch(t, p, observation.SlicesResource))
	}
	return []*Group{{Lanes: []*Lane{levels}}, members, addressGroup(s)}
}

func beforeServing(levels []timeline.Level) timeline.Span {
	span := levels[0].Span
	for i := 0; i < len(levels) && levels[i].Ready == 0; i++ {
		span.To, span.Open = levels[i].To, levels[i].Open
	}
	return span
}

func addressGroup(s *timeline.Service) *Group {
	group := &Group{Title: "addresses that name no pod"}
	for i := range s.Addresses {
		a := &s.Addresses[i]
		if i == 0 || s.Addresses[i-1].Address != a.Address {
			group.Lanes = append(group.Lanes, &Lane{ID: "address/" + a.Address, Label: a.Address, Form: Compact})
		}
		lane := group.Lanes[len(group.Lanes)-1]
		lane.Facts = append(lane.Facts, Fact{Span: a.Span, State: endpointStates[a.State], Basis: a.Basis, source: &a.Endpoint})
	}
	return group
}

// Node returns the lanes of a node's page: its conditions, over its pods.
func Node(t *timeline.Timeline, n *timeline.Node, pods []*timeline.Pod) []*Group {
	head := &Group{Lanes: []*Lane{nodeReadyLane(n, string(timeline.NodeLane))}}
	for i := range n.Conditions {
		c := &n.Conditions[i]
		if c.Type == timeline.ReadyCondition || !c.Holds() {
			continue
		}
		if head.Lanes[len(head.Lanes)-1].Label != c.Type {
			head.Lanes = append(head.Lanes, &Lane{ID: "condition/" + c.Type, Label: c.Type, Form: Plain})
		}
		lane := head.Lanes[len(head.Lanes)-1]
		lane.Facts = append(lane.Facts, Fact{Span: c.Span, State: Blocked, Basis: timeline.Observed, source: c})
	}
	if len(n.Events) > 0 {
		head.Lanes = append(head.Lanes, eventsLane(string(timeline.EventsLane), n.Events))
	}
	return append([]*Group{head}, Pods(t, pods)...)
}

// remark is a fact that is all in its words.
type remark struct{ label, text string }

func nodeReadyLane(n *timeline.Node, id string) *Lane {
	lane := &Lane{ID: id, Label: cmp.Or(n.Name, "node"), Detail: "node", Subject: &n.Object, Form: Plain}
	for i := range n.Conditions {
		if c := &n.Conditions[i]; c.Type == timeline.ReadyCondition {
			state := Lost
			if c.Holds() {
				state = Ready
			}
			lane.Facts = append(lane.Facts, Fact{Span: c.Span, State: state, Basis: timeline.Observed, source: c})
		}
	}
	for _, cordon := range n.Cordons {
		lane.Facts = append(lane.Facts, bar(cordon, Strip, Terminating, remark{"", "The node was cordoned."}))
	}
	for _, at := range n.Reboots {
		lane.Facts = append(lane.Facts, point(at, Killed, remark{"", "The node rebooted."}))
	}
	return lane
}

// Pods returns one lane for each pod, grouped by namespace.
func Pods(t *timeline.Timeline, pods []*timeline.Pod) []*Group {
	var groups []*Group
	for _, p := range pods {
		if len(groups) == 0 || groups[len(groups)-1].Title != p.Namespace {
			groups = append(groups, &Group{Title: p.Namespace})
		}
		group := groups[len(groups)-1]
		group.Lanes = append(group.Lanes, podSummary(t, p))
	}
	return groups
}

func byAge(pods []*timeline.Pod) []*timeline.Pod {
	return slices.SortedStableFunc(slices.Values(pods), func(a, b *timeline.Pod) int { return a.Life.From.Compare(b.Life.From) })
}

func podLane(p *timeline.Pod) *Lane {
	lane := &Lane{ID: LaneID(p.UID, timeline.ReadyLane), Label: cmp.Or(p.Name, "unnamed pod"), Subject: &p.Object, Pod: p, Form: Compact}
	if n := p.Restarts(); n > 0 {
		lane.Detail = "↻ " + timeline.Number(n)
	}
	return lane
}

// podSummary returns a whole pod as one lane: its worst state at each time, over its membership of Services.
func podSummary(t *timeline.Timeline, p *timeline.Pod) *Lane {
	lane := podLane(p)
	lane.Facts = newFacts(expectedFacts(p))
	var running []timeline.Span
	var pauses []Fact
	for _, c := range p.Containers {
		running = append(running, c.Running()...)
		pauses = appendPauses(pauses, c)
		lane.Facts = appendEnds(lane.Facts, c, false)
		for i := range c.Probes {
			if span := &c.Probes[i]; span.Result == timeline.ProbeError {
				lane.Facts = append(lane.Facts, probeFact(span))
			}
		}
	}
	var taken timeline.Spans
	fill := func(spans timeline.Spans, state State, basis timeline.Basis, text string) {
		free, source := spans.Without(taken), any(remark{state.Look().Name, text})
		if len(free) == 0 {
			return
		}
		for _, span := range free {
			lane.Facts = append(lane.Facts, Fact{Span: span, State: state, Basis: basis, source: source})
		}
		taken = timeline.Unite(append(taken, spans...), 0)
	}
	if d := p.Departure; d != nil {
		lane.Facts = append(lane.Facts, departureFact(p, t.Now))
		taken = timeline.Spans{timeline.Since(d.At)}
	}
	if node := t.Node(p); node != nil {
		fill(node.Lost().Within(timeline.Spans{p.Life}), Lost, timeline.Observed, "Its node was not ready, so its status was stale.")
	}
	inState := func(state State) timeline.Spans {
		return timeline.Extents(pauses, func(f Fact) bool { return f.State == state })
	}
	fill(inState(Backoff), Backoff, timeline.Observed, "A container waited to be restarted.")
	fill(inState(Blocked), Blocked, timeline.Observed, "A container could not start.")
	unplaced := timeline.Extents(p.Conditions, func(c timeline.Condition) bool { return c.Type == timeline.ScheduledCondition && !c.Holds() })
	fill(unplaced, Blocked, timeline.Observed, "No node would take the pod.")
	if state := readyState(p); state == Unchecked {
		fill(p.Ready(), state, timeline.Observed, "The pod was Ready from its start: no probe checks it.")
	} else {
		fill(p.Ready(), state, timeline.Observed, "The pod was Ready.")
	}
	ran := timeline.Unite(running, 0)
	unready := timeline.Extents(p.Conditions, func(c timeline.Condition) bool { return c.Type == timeline.ReadyCondition && !c.Holds() })
	fill(ran.Within(unready), Unready, timeline.Observed, "The pod ran and was not Ready.")
	fill(ran, Running, timeline.Observed, "The pod ran. Whether it was Ready is not shown.")
	if len(p.Conditions) > 0 {
		fill(timeline.Spans{p.Life}, Waiting, timeline.Observed, "No container was running.")
	} else {
		fill(timeline.Spans{p.Life}, Unseen, timeline.Inferred, "What it did is not shown.")
	}
	lane.Facts = append(lane.Facts, listingFacts(p)...)
	lane.Facts = appendEndpoints(lane.Facts, p, "", Strip)
	return lane.hatch(t, p, observation.PodsResource)
}

// expectedFacts is about how many a pod's summary has, so that a long one is not copied as it grows.
func expectedFacts(p *timeline.Pod) int {
	const forEachRun = 4 // its end, its unready start and finish, and the wait after it
	count := len(p.Endpoints)
	for _, c := range p.Containers {
		count += forEachRun*len(c.Runs) + len(c.Ready) + len(c.Backoffs)
	}
	return count
}
