package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

// buildProbes places the probes that the kubelet counted or reported.
func (b *podBuilder) buildProbes(c *Container) {
	c.Probes = make([]ProbeSpan, 0, len(b.record.of(observation.KindProbeCount))/len(b.Containers))
	for _, kind := range kindsByName {
		first := len(c.Probes)
		b.addCountedProbes(c, kind)
		c.Probes = append(c.Probes, b.reportedProbes(c.events, kind, c.Probes[first:])...)
	}
	sortProbes(c.Probes)
}

// kindsByName is the order of a container's Probes.
var kindsByName = slices.Sorted(slices.Values(observation.ProbeKinds))

func sortProbes(spans []ProbeSpan) {
	slices.SortStableFunc(spans, func(a, b ProbeSpan) int {
		return cmp.Or(strings.Compare(string(a.Kind), string(b.Kind)), a.From.Compare(b.From))
	})
}

// addCountedProbes adds a span for each result in each stretch of a counter, in order.
func (b *podBuilder) addCountedProbes(c *Container, kind observation.ProbeKind) {
	var first, last *observation.ProbeCount // the totals of a first scrape, and the last stretch
	for _, e := range b.record.of(observation.KindProbeCount) {
		count := e.ProbeCount
		switch {
		case count.Container != c.Name || count.Probe != kind:
		case count.From.IsZero():
			first = count
			c.EarlierProbes = append(c.EarlierProbes, ProbeTotal{kind, count.To, count.Successes, count.Failures})
		case last == nil || count.To.After(last.To):
			if last == nil && first != nil && first.To.After(count.From) {
				// The first scrape is that of a later recording, and includes this stretch.
				before := ProbeTotal{kind, count.From, count.TotalSuccesses - count.Successes, count.TotalFailures - count.Failures}
				c.EarlierProbes[len(c.EarlierProbes)-1] = before
			}
			c.addCounted(beyond(last, *count))
			last = count
		}
	}
}

// beyond returns the part of a stretch that comes after another. They overlap if two recordings counted the same probes.
func beyond(last *observation.ProbeCount, count observation.ProbeCount) observation.ProbeCount {
	if last == nil || !count.From.Before(last.To) {
		return count
	}
	count.From = last.To
	wasReset := count.TotalSuccesses < last.TotalSuccesses || count.TotalFailures < last.TotalFailures
	if !wasReset {
		count.Successes = min(count.Successes, count.TotalSuccesses-last.TotalSuccesses)
		count.Failures = min(count.Failures, count.TotalFailures-last.TotalFailures)
	}
	return count
}

func (c *Container) addCounted(count observation.ProbeCount) {
	add := func(result ProbeResult, n int64) {
		if n > 0 {
			c.Probes = append(c.Probes, ProbeSpan{Kind: count.Probe, Result: result, Span: Between(count.From, count.To), Count: n, Basis: Counted})
		}
	}
	add(ProbeSuccess, count.Successes)
	add(ProbeFailure, count.Failures)
}

// reportedProbes returns a span for what events tell and the counters do not.
// Each reported failure is matched with a counted one of its time, which gains its message.
func (b *podBuilder) reportedProbes(events []Event, kind observation.ProbeKind, counted []ProbeSpan) []ProbeSpan {
	unmatched := newFailurePool(counted)
	mixed := b.failuresMayMix()
	var spans []ProbeSpan
	for _, e := range events {
		report, ok := e.Probe()
		if !ok || report.Kind != kind {
			continue
		}
		span := ProbeSpan{Kind: kind, Result: report.Result, Span: e.Span, Count: int64(e.New), Basis: Observed, Message: report.Output}
		span.From = earlier(later(span.From, b.Life.From), span.To) // an age's range can reach before the pod was made
		if e.Combined && mixed {
			// Only the latest occurrence is known to be this probe's.
			span.Span, span.Count = e.Moment(), 1
		} else if e.initial {
			span.firstBy = earlier(e.first.Latest, span.To)
		}
		if report.Result == ProbeFailure {
			span.Count -= unmatched.take(span)
		}
		if span.Count > 0 {
			spans = append(spans, span)
		}
	}
	return spans
}

// failuresMayMix reports whether a combined event may hold the failures of several probes.
// A paste lists the messages that came before the kubelet began to combine them.
func (b *podBuilder) failuresMayMix() bool {
	if !b.Snapshot {
		return b.probeCount() > 1
	}
	kinds := map[observation.ProbeKind]bool{}
	for _, e := range b.Events {
		if report, ok := e.Probe(); ok {
			kinds[report.Kind] = true
		}
	}
	return len(kinds) > 1
}

func (p *Pod) probeCount() int {
	n := 0
	for _, c := range p.Containers {
		for _, kind := range observation.ProbeKinds {
			if c.Spec.Probe(kind) != nil {
				n++
			}
		}
	}
	return n
}

// failurePool holds the counted failures that no event has claimed yet.
type failurePool struct {
	spans []*ProbeSpan
	left  []int64
}

func newFailurePool(counted []ProbeSpan) failurePool {
	var pool failurePool
	for i := range counted {
		if counted[i].Result == ProbeFailure {
			pool.spans, pool.left = append(pool.spans, &counted[i]), append(pool.left, counted[i].Count)
		}
	}
	return pool
}

// take claims up to the reported count, from the earliest that can be meant, and returns how many it found.
func (p failurePool) take(reported ProbeSpan) int64 {
	window := reported.Widened(0, time.Second) // an event's time is cut to the second
	first, _ := slices.BinarySearchFunc(p.spans, window.From, func(s *ProbeSpan, t time.Time) int { return s.To.Compare(t) })
	var taken int64
	for i := first; i < len(p.spans) && taken < reported.Count && !p.spans[i].From.After(window.To); i++ {
		if n := min(p.left[i], reported.Count-taken); n > 0 {
			p.left[i] -= n
			taken += n
			p.spans[i].Message = reported.Message
		}
	}
	return taken
}
