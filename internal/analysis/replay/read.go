package replay

import (
	"cmp"
	"regexp"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// RunsOf returns the latest runs of one of a pod's containers, up to a number.
func RunsOf(p *timeline.Pod, c *timeline.Container, now time.Time, most int) []*Run {
	scrapes := map[observation.ProbeKind][]scrape{}
	for _, kind := range observation.ProbeKinds {
		scrapes[kind] = scrapesOf(c.ProbesOf(kind))
	}
	var runs []*Run
	for i := max(len(c.Runs)-most, 0); i < len(c.Runs); i++ {
		r := &Run{Run: &c.Runs[i], Pod: p, Container: c, records: map[observation.ProbeKind]*record{}}
		runs = append(runs, r)
		if r.StartedAt.IsZero() {
			continue
		}
		r.age = max(r.stoppedAt(p.KnownUntil(now)).Sub(r.StartedAt), 0)
		for _, kind := range observation.ProbeKinds {
			if probe := c.Spec.Probe(kind); probe != nil {
				reader := reader{Run: r, record: &record{kind: kind, probe: probe}}
				scrapes[kind] = reader.read(scrapes[kind], c.Runs[:i], c.Runs[i+1:])
				r.records[kind] = reader.record
			}
		}
	}
	return runs
}

func (r *Run) stoppedAt(now time.Time) time.Time {
	kind, killed := r.Cause.Probe()
	end := r.Extent().End(now)
	switch {
	case !r.KilledAt.IsZero():
		return r.KilledAt
	case killed && r.Exited(timeline.ExitKilled):
		return end.Add(-r.Pod.Grace(r.Container.Spec.Probe(kind)))
	case r.Pod.Departure != nil && r.Pod.Departure.At.Before(end):
		return r.Pod.Departure.At
	}
	return end
}

// A scrape is what one probe's counters gained over a stretch. The order within it is not known.
type scrape struct {
	timeline.Span
	successes, failures int64
	output              output

	// inferred marks a stretch in which nothing was counted.
	inferred bool
}

// output is what a failure said.
type output uint8

const (
	untold output = iota
	timedOut
	refused
	answered
)

var refusal, timeout = regexp.MustCompile(messages.ProbeRefusal), regexp.MustCompile(messages.ProbeTimeout)

func outputOf(message string) output {
	switch {
	case message == "":
		return untold
	case refusal.MatchString(message):
		return refused
	case timeout.MatchString(message):
		return timedOut
	}
	return answered
}

func scrapesOf(spans []timeline.ProbeSpan) []scrape {
	var scrapes []scrape
	outputs := map[string]output{"": untold}
	for i := range spans {
		span := &spans[i]
		if span.Basis == timeline.Observed {
			continue
		}
		inferred := span.Basis == timeline.Inferred
		if n := len(scrapes); n == 0 || scrapes[n-1].Span != span.Span {
			scrapes = append(scrapes, scrape{Span: span.Span, inferred: inferred})
		}
		latest := &scrapes[len(scrapes)-1]
		switch {
		case inferred:
		case span.Result == timeline.ProbeSuccess:
			latest.successes = span.Count
		default:
			if _, known := outputs[span.Message]; !known {
				outputs[span.Message] = outputOf(span.Message)
			}
			latest.failures, latest.output = span.Count, outputs[span.Message]
		}
	}
	return scrapes
}

// A streak is failures in a row: those that are sure to be, and all that may be.
type streak struct {
	from, refusedAt time.Time
	fewest, most    int64
	outputs         [answered + 1]bool
	recovered       bool
}

func (s *streak) add(next scrape, sure bool) {
	if next.failures == 0 {
		return
	}
	s.from, s.most, s.outputs[next.output] = cmp.Or(s.from, next.From), s.most+next.failures, true
	if sure {
		s.fewest += next.failures
	}
	if sure && next.output == refused {
		s.refusedAt = next.From
	}
}

// mayTimeOut takes the failures whose events the kubelet dropped to be like the rest.
func (s *streak) mayTimeOut() bool {
	return s.outputs[timedOut] || (s.outputs[untold] && !s.outputs[refused] && !s.outputs[answered])
}

// A reader makes one probe's record of one run.
type reader struct {
	*Run
	*record
}

// read returns the scrapes that are left for later runs.
func (r reader) read(scrapes []scrape, before, after []timeline.Run) []scrape {
	for len(scrapes) > 0 && !scrapes[0].Open && !scrapes[0].To.After(r.StartedAt) {
		scrapes = scrapes[1:]
	}
	// A scrape that reaches outside this span may hold another run's probes, or those of stopping.
	own := timeline.Span{Open: true}
	if len(before) > 0 {
		own.From = before[len(before)-1].Extent().To
	}
	if len(after) > 0 || !r.Open || r.Pod.Departure != nil {
		own = timeline.Between(own.From, r.StartedAt.Add(r.age))
	}
	r.fatal, r.latency = r.Cause == timeline.Cause(r.kind), r.Usage.Latency(r.kind)
	streaks := r.streaks(scrapes, own)
	r.readStart(streaks[0])
	// Behind a startup probe, the start is over before the first of these probes.
	if r.kind == observation.Readiness || !r.isGated() {
		streaks = streaks[1:]
	}
	switch r.kind {
	case observation.Liveness:
		r.readSpells(streaks)
	case observation.Readiness:
		r.readReadiness(streaks)
	case observation.Startup:
	}
	return scrapes
}

func (r reader) isGated() bool {
	return r.kind != observation.Startup && r.Container.Spec.Startup != nil
}

// streaks returns the run's failures. The first streak is that before any success, and may be empty.
func (r reader) streaks(scrapes []scrape, own timeline.Span) []streak {
	const brief = 30 * time.Second // in a first scrape as short as this, the failures are taken to come first
	streaks, counted := []streak{{}}, false
	for _, next := range scrapes {
		if !next.From.Before(r.StartedAt.Add(r.age)) {
			break
		}
		r.blind, counted = r.blind || next.inferred, counted || !next.inferred
		latest := &streaks[len(streaks)-1]
		isOwn := own.Contains(next.From) && own.Contains(next.To)
		isFirst := len(streaks) == 1
		leads := isFirst && (r.kind == observation.Startup || next.To.Sub(next.From) <= brief)
		latest.add(next, isOwn && (next.successes == 0 || leads))
		mayBeEarlierRun := next.From.Before(own.From) && next.To.Before(r.StartedAt.Add(brief))
		if next.successes == 0 || mayBeEarlierRun {
			continue
		}
		r.passes += next.successes
		latest.recovered = true
		if latest.most > 0 || isFirst {
			streaks = append(streaks, streak{})
		}
		streaks[len(streaks)-1] = streak{}
		streaks[len(streaks)-1].add(next, false)
	}
	for _, total := range r.Container.EarlierProbes {
		if total.Kind == r.kind && total.Until.After(r.StartedAt) {
			r.blind, counted = r.blind || total.Failures > 0, true
			streaks[0].recovered = streaks[0].recovered || total.Successes > 0
		}
	}
	r.blind = r.blind || (!counted && r.age > r.ageAt(r.ProbedFrom(r.probe.InitialDelay()))+period(r.probe)+lag)
	return streaks
}

func (r reader) ageAt(t time.Time) time.Duration { return max(t.Sub(r.StartedAt), 0) }

func (r reader) readStart(first streak) {
	r.start = start{seen: first.recovered && !r.blind, mayTimeOut: first.mayTimeOut() || r.blind}
	if r.isGated() {
		r.start = start{Range: Range{0, r.records[observation.Startup].start.AtMost}}
		if startup := r.records[observation.Startup]; asksAlike(startup.probe, r.probe) {
			r.start = startup.start
		}
		return
	}
	delay, step := r.probe.InitialDelay(), pace(r.probe, r.start.mayTimeOut)
	fewest, most := first.fewest, first.most
	if r.blind || r.kind != observation.Readiness && most >= threshold(r.probe) {
		most = threshold(r.probe) - 1 // or it would have been killed
	}
	firstAsked := r.ageAt(r.ProbedFrom(delay))
	r.start.AtMost = min(firstAsked+times(most+1, step)+lag, r.age+lag)
	if r.kind == observation.Startup && !r.StartupPassedAt.IsZero() {
		r.start.AtMost = min(r.start.AtMost, r.ageAt(r.StartupPassedAt)+time.Second)
	}
	killedAtFirstChance := r.age <= firstAsked+times(threshold(r.probe), step)+lag && !first.recovered
	if r.fatal && (r.kind == observation.Startup || killedAtFirstChance) {
		fewest, most = threshold(r.probe), threshold(r.probe)
		r.start.AtMost, r.start.seen = endless, false
	}
	if fewest = min(fewest, most); fewest > 0 {
		r.start.AtLeast = min(delay+times(fewest-1, period(r.probe)), r.age)
	}
	if !first.refusedAt.IsZero() {
		r.start.closedUntil = r.ageAt(first.refusedAt)
	}
}

func (r reader) spellOf(s streak) spell {
	most := min(s.most, threshold(r.probe)-1) // or the probe would have acted
	fewest := min(s.fewest, most)
	return spell{
		length: Range{times(fewest-1, period(r.probe)), times(most+1, pace(r.probe, s.mayTimeOut()))},
		age:    r.ageAt(s.from), fewest: fewest, most: most, mayTimeOut: s.mayTimeOut(), recovered: s.recovered,
	}
}

func (r reader) readSpells(streaks []streak) {
	mayTimeOut := true
	for _, s := range streaks {
		if s.most > 0 {
			r.spells, mayTimeOut = append(r.spells, r.spellOf(s)), s.mayTimeOut()
		}
	}
	if r.fatal && r.start.AtMost < endless {
		failing := times(threshold(r.probe)-1, period(r.probe))
		r.spells = append(r.spells, spell{length: Range{failing, endless}, age: max(r.age-failing, 0), mayTimeOut: mayTimeOut})
	}
}

// readReadiness goes by when the container was ready. The kubelet asks an unready one more often, so counts would mislead.
func (r reader) readReadiness(streaks []streak) {
	life := timeline.Spans{timeline.Between(r.StartedAt, r.StartedAt.Add(r.age))}
	ready := life.Within(r.Container.Ready)
	r.start.AtLeast, r.start.AtMost = r.start.closedUntil, r.age+lag
	if len(ready) == 0 {
		return
	}
	r.start.AtMost = r.ageAt(ready[0].From) + time.Second
	failures := timeline.Extents(r.Container.ProbesOf(r.kind), func(s timeline.ProbeSpan) bool { return s.Result == timeline.ProbeFailure })
	step := pace(r.probe, true)
	unnoticed := times(threshold(r.probe)-1, period(r.probe))
	var dips timeline.Spans
	for _, dip := range life.Without(ready) {
		// A kubelet that restarts makes its containers unready, though no probe has failed.
		if dip.From.After(ready[0].From) && failures.Overlaps(dip.Widened(step+lag, 0)) {
			unready, recovering := dip.To.Sub(dip.From), times(int64(r.probe.SuccessThreshold), step)
			r.spells = append(r.spells, spell{
				length: Range{max(unready+unnoticed-recovering-lag, unnoticed), unready + times(threshold(r.probe), step) + lag},
				age:    r.ageAt(dip.From.Add(-unnoticed)), unready: unready, mayTimeOut: r.timesOutIn(streaks), recovered: true,
			})
			dips = append(dips, dip.Widened(unnoticed+2*step+10*time.Second, 10*time.Second))
		}
	}
	dips = timeline.Unite(dips, 0)
	for _, s := range streaks {
		if s.most > 0 && s.from.After(ready[0].From) && !dips.Overlaps(timeline.Between(s.from, s.from)) {
			r.spells = append(r.spells, r.spellOf(s))
		}
	}
}

func (r reader) timesOutIn(streaks []streak) bool {
	for _, s := range streaks {
		if s.mayTimeOut() {
			return true
		}
	}
	return r.blind
}
