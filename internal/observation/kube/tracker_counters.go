package kube

import (
	"cmp"

	"podline/internal/base/slab"
	"podline/internal/observation"
)

// podProbes is what counting a pod's probes needs. It is zero for any other object.
type podProbes struct {
	mirrorUID string
	created   int64
	known     int64 // since when the Tracker has known the pod
	node      slab.Name
	counters  slab.List
}

// A counterName is a hash of a probe's container and kind. Unlike their strings,
// it gives the garbage collector nothing to follow.
type counterName digest

func nameOf(container string, kind observation.ProbeKind) counterName {
	return counterName(digestOf(container, string(kind)))
}

// A counter follows one probe. Its last stretch is kept so that it can grow.
type counter struct {
	name    counterName
	pace    int32 // seconds between probes: the period, or a longer timeout
	timeout int32

	totals  totals
	sampled int64 // the last scrape that held the series: zero for never, or restored

	from, to int64
	stretch  totals
}

// restored marks a counter whose totals came from the store.
const restored = -1

func (t *Tracker) followProbes(pod *trackedObject, o *observation.Observation) {
	spec := o.PodSpec
	for i := range spec.Containers {
		for _, kind := range observation.ProbeKinds {
			if probe := spec.Containers[i].Probe(kind); probe != nil {
				c := t.counter(pod, nameOf(spec.Containers[i].Name, kind))
				c.pace, c.timeout = max(probe.PeriodSeconds, probe.TimeoutSeconds, 1), probe.TimeoutSeconds
			}
		}
	}
	if pod.counters == 0 {
		return
	}
	t.names.Set(&pod.node, spec.Node)
	pod.mirrorUID, pod.created, pod.known = spec.MirrorUID, millis(spec.Created.Latest), cmp.Or(pod.known, millis(o.Seen.Latest))
	if spec.MirrorUID != "" {
		t.mirrors[spec.MirrorUID] = o.Subject.UID
	}
}

// counter returns a pod's counter, adding it if need be.
func (t *Tracker) counter(pod *trackedObject, name counterName) *counter {
	c := t.findCounter(pod, name)
	if c == nil {
		c = t.counters.Add(&pod.counters)
		c.name = name
	}
	return c
}

func (t *Tracker) findCounter(pod *trackedObject, name counterName) *counter {
	for c := range t.counters.All(pod.counters) {
		if c.name == name {
			return c
		}
	}
	return nil
}

func (t *Tracker) restoreCount(pod *trackedObject, count *observation.ProbeCount) {
	c := t.counter(pod, nameOf(count.Container, count.Probe))
	if millis(count.To) < c.to {
		return
	}
	c.totals, c.sampled = totals{count.TotalSuccesses, count.TotalFailures}, restored
	c.from, c.to, c.stretch = millis(count.From), millis(count.To), totals{count.Successes, count.Failures}
}

// count takes a probe's totals at the end of span, and returns the stretch that
// they start or extend, or nil if they did not move.
func (t *Tracker) count(pod *trackedObject, key probeKey, now totals, span interval) *observation.ProbeCount {
	c := t.findCounter(pod, nameOf(key.container, key.kind))
	if c == nil {
		return nil
	}
	from := max(span.from, c.to)
	if c.sampled == 0 && !span.reset && (span.previous == 0 || pod.known > span.previous) {
		from = pod.firstCounted(span, t.began)
	}
	reset := c.wasReset(now, span)
	rise := now
	if !reset {
		rise = totals{now.successes - c.totals.successes, now.failures - c.totals.failures}
	}
	c.totals, c.sampled = now, span.to
	if rise == (totals{}) {
		return nil
	}

	if !reset && c.keepsPace(key.kind, rise, span.to) {
		c.stretch = totals{c.stretch.successes + rise.successes, c.stretch.failures + rise.failures}
	} else {
		c.from, c.stretch = from, rise
	}
	c.to = span.to
	return &observation.ProbeCount{
		Container: key.container, Probe: key.kind,
		From: fromMillis(c.from), To: fromMillis(c.to),
		Successes: c.stretch.successes, Failures: c.stretch.failures,
		TotalSuccesses: now.successes, TotalFailures: now.failures,
	}
}

// firstCounted returns when the totals began of a pod that no earlier scrape
// could have counted: at its creation, or zero if that predates the recording.
func (p *podProbes) firstCounted(span interval, began int64) int64 {
	const (
		resolution = 1000   // of a creation time
		skew       = 60_000 // by which the API server's clock may be ahead
	)
	if p.created+resolution <= began {
		return 0
	}
	from := p.created
	if span.previous < from && from-skew < span.previous {
		from = span.previous
	}
	return min(from, span.to-1)
}

func (c *counter) wasReset(now totals, span interval) bool {
	wasMissing := c.sampled > 0 && c.sampled != span.previous
	predatesKubelet := c.sampled == restored && c.to < span.started && span.started < span.to
	return span.reset || predatesKubelet || wasMissing || now.successes < c.totals.successes || now.failures < c.totals.failures
}

// keepsPace reports whether rise continues the last stretch. Failures that can
// lead to a kill never do, since each must be placed as closely as it can be.
func (c *counter) keepsPace(kind observation.ProbeKind, rise totals, at int64) bool {
	passing := c.stretch.failures == 0 && rise.failures == 0 && kind != observation.Startup
	unready := c.stretch.successes == 0 && rise.successes == 0 && kind == observation.Readiness
	if c.from == 0 || c.pace == 0 || (!passing && !unready) {
		return false
	}
	// The whole stretch is checked, so that small shortfalls add up, and the
	// rise alone, so that extra readiness probes cannot hide a later stall.
	added, before := rise.successes+rise.failures, c.stretch.successes+c.stretch.failures
	return added >= c.due(at-c.to) && before+added >= c.due(at-c.from)
}

// due returns the fewest probes that must have finished in so many milliseconds.
func (c *counter) due(elapsed int64) int64 {
	const scrapeDelay = 1000
	slack := int64(c.timeout)*1000 + scrapeDelay
	return (elapsed - slack) / (int64(c.pace) * 1000)
}
