package diagnose

import (
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// A window is the part of a subject's history that a rule is shown: what ended after one time, and by another.
// A zero time sets no bound, so the zero window holds everything.
type window struct{ after, until time.Time }

func (w window) holds(span timeline.Span) bool {
	if span.Open {
		return !w.isPast()
	}
	return (w.after.IsZero() || span.To.After(w.after)) && (!w.isPast() || !span.To.After(w.until))
}

func (w window) isPast() bool { return !w.until.IsZero() }

// narrowed returns the part of the window that is also in another.
func (w window) narrowed(other window) window {
	if other.after.After(w.after) {
		w.after = other.after
	}
	if other.isPast() && (!w.isPast() || other.until.Before(w.until)) {
		w.until = other.until
	}
	return w
}

func inWindow[S ~[]T, T interface{ Extent() timeline.Span }](w window, items S) S {
	if w == (window{}) {
		return items
	}
	return pick.Where(items, func(item T) bool { return w.holds(item.Extent()) })
}

// boundary returns where the window of one trouble gives way to that of the next.
// What belongs to the first trails it by seconds, while what leads up to the next may take minutes.
func boundary(ended, next time.Time) time.Time { return ended.Add(min(next.Sub(ended), recovery) / 2) }

// around returns the window of one of some spans.
func around(spans timeline.Spans, i int) (w window) {
	if i > 0 {
		w.after = boundary(spans[i-1].To, spans[i].From)
	}
	if i+1 < len(spans) {
		w.until = boundary(spans[i].To, spans[i+1].From)
	}
	return w
}

// narrow returns a subject as rules see it within a window. A snapshot has too little history to divide.
func narrow(subject any, w window) any {
	switch s := subject.(type) {
	case container:
		return s.during(w)
	case pod:
		return s.during(w)
	case workload:
		part := *s.Workload
		part.Events = inWindow(w, s.Events)
		part.Jobs = pick.Where(s.Jobs, func(job timeline.Job) bool { return w.holds(instant(job.At)[0]) })
		s.Workload, s.window = &part, w
		return s
	case service:
		s.window = w
		return s
	case node:
		part := *s.Node
		part.Events, part.Conditions = inWindow(w, s.Events), pick.Where(s.Conditions, func(c timeline.Condition) bool {
			return w.holds(c.Span) || (c.Type == timeline.ReadyCondition && c.Holds())
		})
		part.Reboots = pick.Where(s.Reboots, func(at time.Time) bool { return w.holds(instant(at)[0]) })
		s.Node, s.window = &part, w
		return s
	case resource:
		part := *s.Resource
		part.Events, part.Health = inWindow(w, s.Events), inWindow(w, s.Health)
		s.Resource, s.window = &part, w
		return s
	}
	return subject
}

func (p pod) during(w window) pod {
	if p.reader.hidesBeginnings() {
		return p
	}
	facts := *p.podFacts
	facts.withoutNode.spans, facts.gateShut.spans = inWindow(w, facts.withoutNode.spans), inWindow(w, facts.gateShut.spans)
	facts.notUp = inWindow(w, facts.notUp)
	containers := slices.Clone(p.containers)
	for i, c := range containers {
		containers[i] = c.during(w)
	}
	p.podFacts, p.containers, p.window = &facts, containers, w
	return p
}

// during keeps what shows that the container has ever been well, since that decides what its failures mean.
func (c container) during(w window) container {
	if c.pod.reader.hidesBeginnings() {
		return c
	}
	w = c.pod.window.narrowed(w)
	part := *c.Container
	part.Runs, part.Backoffs, part.Waits = inWindow(w, c.Runs), inWindow(w, c.Backoffs), inWindow(w, c.Waits)
	c.Container, c.pod.window = &part, w
	c.events, c.endings = inWindow(w, c.events), byCause(part.Runs)

	probes := map[observation.ProbeKind]*probeHistory{}
	for kind, whole := range c.probes {
		h := *whole
		h.failures, h.errors, h.afterExit = inWindow(w, h.failures), inWindow(w, h.errors), inWindow(w, h.afterExit)
		h.kills, h.outputs = kills{inWindow(w, h.kills.runs), inWindow(w, h.kills.events)}, tally(h.failures)
		probes[kind] = &h
	}

	facts := *c.containerFacts
	facts.dips, facts.flapping = inWindow(w, facts.dips), nil
	facts.lapsesAgain = facts.lapsesAgain || len(facts.dips) == 1 && slices.ContainsFunc(c.dips, func(dip timeline.Span) bool {
		return dip != facts.dips[0] && dip.Overlaps(facts.dips[0].Widened(episodeBreak, 0))
	})
	facts.keptItsReadiness = len(facts.dips) == 0
	if w.isPast() {
		facts.stuck, facts.endsUnexplained = nil, false
	}
	if len(facts.dips) >= 2 {
		facts.flapping = c.flappingOf(facts.dips)
	}
	c.probes, c.containerFacts = probes, &facts
	return c
}

// byRecovery divides a container's history wherever it recovered, so that an earlier incident has no say in which rule a later one meets.
func (c container) byRecovery() []container {
	spans := fewest(c.troubles(), mostEpisodes)
	if len(spans) < 2 || c.pod.reader.hidesBeginnings() {
		return []container{c}
	}
	parts := make([]container, len(spans))
	for i := range spans {
		parts[i] = c.during(around(spans, i))
	}
	return parts
}

// troubles returns the times between which the container had recovered.
func (c container) troubles() timeline.Spans {
	// calm is how long the container must be well, after a trouble, to have recovered from it.
	type trouble struct {
		timeline.Span
		calm    time.Duration
		isGrave bool
	}
	var all []trouble
	ready := c.steadyReadiness()
	wasReadyIn := func(run timeline.Run) bool { return ready.Overlaps(run.Extent().Widened(-time.Second, -time.Second)) }
	for i, run := range c.Runs {
		if run.Open || (!run.Troubled() && run.Cause != timeline.CauseExit) {
			continue
		}
		down := trouble{Span: timeline.Since(run.Extent().To), calm: episodeBreak}
		if i+1 < len(c.Runs) {
			down.Span = timeline.Between(down.From, c.Runs[i+1].Extent().From)
		}
		if isUnseenLoop(run) {
			down.From = run.Extent().From
		}
		if age, dated := run.Lasted(); dated {
			down.calm = min(timeToRecover(age), episodeBreak)
		}
		// A loop in which it never became ready is over once it does.
		if i+1 < len(c.Runs) && c.Spec.Readiness != nil && !wasReadyIn(run) && wasReadyIn(c.Runs[i+1]) {
			down.calm = blip
		}
		all = append(all, down)
	}
	for i, dip := range c.dips {
		// Short or like lapses are one trouble, flapping. Any other is an outage, with a cause of its own.
		if length := dip.Length(c.pod.now); length >= persistent || (length >= ownLapse && !c.isInSeries(i)) {
			all = append(all, trouble{dip, blip, true})
		} else {
			all = append(all, trouble{Span: dip, calm: episodeBreak})
		}
	}
	slices.SortFunc(all, func(a, b trouble) int { return a.From.Compare(b.From) })

	var spans timeline.Spans
	var calm time.Duration
	for _, t := range all {
		if t.isGrave {
			calm = min(calm, blip)
		}
		if n := len(spans) - 1; n >= 0 && (spans[n].Open || t.From.Sub(spans[n].To) <= calm) {
			spans[n] = timeline.Unite([]timeline.Span{spans[n], t.Span}, calm)[0]
		} else {
			spans = append(spans, t.Span)
		}
		calm = t.calm
	}
	return spans
}

// timeToRecover is how long a run must last to have far outlived one that failed at some age.
func timeToRecover(age time.Duration) time.Duration { return max(3*age, recovery) }

// isInSeries reports whether a dip is one of several in a row that are about as long, and evenly spaced.
func (c container) isInSeries(i int) bool {
	length := c.dips[i].Length(c.pod.now)
	isUnlike := func(dip timeline.Span) bool {
		more := dip.Length(c.pod.now) - length
		return more > length/4 || (-more > length/4 && !dip.Open)
	}
	for first := max(0, i-looping+1); first <= i && first+looping <= len(c.dips); first++ {
		series := c.dips[first : first+looping]
		before, after := series[1].From.Sub(series[0].From), series[2].From.Sub(series[1].From)
		if (before-after).Abs() <= before/4 && !slices.ContainsFunc(series, isUnlike) {
			return true
		}
	}
	return false
}
