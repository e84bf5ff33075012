package vitals

import (
	"math"
	"slices"
	"time"

	"podline/internal/base/slab"
	"podline/internal/observation"
)

// A container is what a Meter knows of one, and of its latest run.
type container struct {
	name      slab.Name
	limit     kib // in force
	specLimit kib
	running   bool

	started    second
	failed     second // when a probe last did
	closeUntil second

	peak   kib
	memory sketch
	cpu    counter
	probes [3]probe

	strain *strain // only once it has been read in trouble
}

type kib uint32

func kibibytes(bytes int64) kib { return kib(min(bytes>>10, math.MaxUint32)) }
func (k kib) bytes() int64      { return int64(k) << 10 }

// A probe is what is known of one's latency. Durations are in milliseconds.
type probe struct {
	sum   float64 // the kubelet's, in seconds. It and count span the pod's runs.
	count uint32
	read  second

	answers, slowest uint32 // in this run
	floor, ceiling   uint16
	timeout          uint16 // in seconds
}

type strain struct {
	periods, throttled, pressure counter
	failing                      observation.Throttling
}

// A counter is the last value of one that starts from zero with each run.
type counter struct {
	value
	drawn bool // the rise up to it became a point
}

// A pace is when a container is read, and how often it should be.
type pace struct {
	now, calm second
	closely   bool
}

// due reports whether a reading is wanted, after the last one. A node is not read exactly on time.
func (p pace) due(last second) bool { return p.closely || p.now >= last+p.calm*2/3 }

// longestSilence is how far apart two readings may be, and still be joined.
func (p pace) longestSilence() time.Duration { return time.Duration(p.calm) * time.Second * 5 / 2 }

// point returns a reading as a point, which is joined to the one before unless some were missed.
func (p pace) point(at, before second, number float64) []observation.Point {
	missed := before == 0 || at.time().Sub(before.time()) > p.longestSilence()
	return []observation.Point{{At: at.time(), Value: int64(math.Round(number)), AfterGap: missed}}
}

func (v value) second() second { return second(v.at / 1000) }

// begin forgets the run before.
func (c *container) begin(started time.Time) {
	c.started, c.closeUntil = secondOf(started), max(c.closeUntil, secondOf(started.Add(newFor)))
	c.peak, c.memory, c.cpu, c.strain = 0, sketch{}, counter{}, nil
	for i := range c.probes {
		c.probes[i].answers, c.probes[i].slowest = 0, 0
	}
}

// isOfRun reports whether a reading is of the run that the pod's status tells of. Either can lag.
func (c *container) isOfRun(r *reading) bool {
	const rounding = 2
	isOfNext := r.started.number > float64(c.started+rounding) || (r.cpu.at > c.cpu.at && r.cpu.number < c.cpu.number)
	return r.memory.second() >= c.started && !isOfNext
}

func (c *container) takeResources(r *reading, p pace) []observation.Line {
	last := c.memory.last().at
	// A container that has ended may be listed a while longer, as empty.
	if !c.isOfRun(r) || r.memory.number == 0 || !p.due(last) {
		return nil
	}
	var lines []observation.Line
	if at := r.memory.second(); at > last && (c.running || kibibytes(int64(r.memory.number)) > c.memory.last().size) {
		size := kibibytes(int64(r.memory.number))
		c.peak = max(c.peak, size)
		c.memory.add(mark{at, size})
		lines = append(lines, observation.Line{Measure: observation.MemoryMeasure, Points: p.point(at, last, r.memory.number)})
	}
	if used, ok := c.cpu.advance(r.cpu, c.started, p.longestSilence()); ok {
		lines = append(lines, observation.Line{Measure: observation.CPUMeasure, Points: used.point(p, 1000*used.rate())})
	}
	if c.isFailing(p.now) {
		lines = append(lines, c.takeStrain(r, p)...)
	}
	return lines
}

func (c *container) isFailing(now second) bool { return c.failed+second(troubledFor/time.Second) > now }

// A rise is how far a counter rose between two times, in Unix milliseconds.
type rise struct {
	amount   float64
	from, to int64
	afterGap bool
}

func (r rise) rate() float64 { return r.amount * 1000 / float64(r.to-r.from) }

func (r rise) point(p pace, number float64) []observation.Point {
	before := second(r.from / 1000)
	if r.afterGap {
		before = 0
	}
	return p.point(second(r.to/1000), before, number)
}

// advance takes the counter's next value, and reports whether the rise took no longer than the longest that
// says something of the present. A young run's first value is a rise too.
func (c *counter) advance(next value, started second, longest time.Duration) (rise, bool) {
	if next.second() <= c.second() {
		return rise{}, false
	}
	r := rise{amount: next.number - c.number, from: c.at, to: next.at, afterGap: !c.drawn}
	if c.at == 0 {
		r.from, longest = int64(started)*1000, time.Minute
	}
	length := time.Duration(r.to-r.from) * time.Millisecond
	*c = counter{next, r.amount >= 0 && length > 2*time.Second && length <= longest}
	return r, c.drawn
}

func (c *container) takeStrain(r *reading, p pace) []observation.Line {
	if r.periods.at == 0 && r.pressure.number == 0 { // a node that cannot measure pressure gives zeros
		return nil
	}
	if c.strain == nil {
		c.strain = &strain{}
	}
	var lines []observation.Line
	periods, counted := c.strain.periods.advance(r.periods, c.started, troubledFor)
	throttled, ok := c.strain.throttled.advance(r.throttled, c.started, troubledFor)
	if counted && ok {
		share := min(throttled.amount/max(periods.amount, 1), 1)
		lines = append(lines, observation.Line{Measure: observation.ThrottledMeasure, Points: periods.point(p, 100*share)})
		c.strain.count(periods, throttled, c.failed)
	}
	if waited, ok := c.strain.pressure.advance(r.pressure, c.started, troubledFor); ok && r.pressure.number > 0 {
		lines = append(lines, observation.Line{Measure: observation.PressureMeasure, Points: waited.point(p, 100*min(waited.rate(), 1))})
	}
	return lines
}

// count adds an interval to the stretch of failures, if a probe failed in or after it.
func (s *strain) count(periods, throttled rise, failed second) {
	from, to := time.UnixMilli(periods.from).UTC(), time.UnixMilli(periods.to).UTC()
	if failed < secondOf(from) {
		return
	}
	if from.Sub(s.failing.To) > time.Minute {
		s.failing = observation.Throttling{From: from}
	}
	s.failing.To = to
	s.failing.Periods += int64(periods.amount)
	s.failing.Throttled += int64(throttled.amount)
}

func (c *container) takeLatencies(r *reading, p pace) []observation.Line {
	var lines []observation.Line
	for i, kind := range observation.ProbeKinds {
		if points := c.probes[i].take(r.probes[i], p); points != nil {
			lines = append(lines, observation.Line{Measure: observation.Measure(kind), Points: points})
		}
	}
	return lines
}

func (b *probe) take(h histogram, p pace) []observation.Point {
	count := uint32(min(h.count, math.MaxUint32))
	if count == 0 || p.now <= b.read || !p.due(b.read) {
		return nil
	}
	if count < b.count { // the kubelet has restarted
		b.sum, b.count = 0, 0
	}
	before, wasRestored := *b, b.read == 0 && b.answers > 0
	if count == before.count {
		return nil
	}
	b.sum, b.count, b.read = h.sum, count, p.now
	b.floor, b.ceiling = edgeMillis(h.floor), edgeMillis(h.edge)
	if wasRestored || h.sum < before.sum {
		return nil
	}
	answers := count - before.count
	mean := min(1000*(h.sum-before.sum)/float64(answers), math.MaxInt32)
	b.answers, b.slowest = b.answers+answers, max(b.slowest, uint32(math.Ceil(mean)))
	if before.answers == 0 {
		before.read = 0
	}
	return p.point(p.now, before.read, mean)
}

// edgeMillis gives zero for the last edge, which is infinite.
func edgeMillis(seconds float64) uint16 {
	if !(seconds > 0 && seconds*1000 <= math.MaxUint16) {
		return 0
	}
	return uint16(math.Round(seconds * 1000))
}

// usage returns the run's Usage, and follows the run closely if it is about to run out of memory.
func (c *container) usage(name string, at time.Time) *observation.Usage {
	u := &observation.Usage{
		Container: name, StartedAt: c.started.time(), To: observation.Instant(at),
		PeakBytes: c.peak.bytes(), Memory: c.memory.points(), Notable: c.isFailing(secondOf(at)) || !c.running,
	}
	if c.strain != nil {
		u.Throttling = c.strain.failing
	}
	for i, b := range c.probes {
		if b.answers == 0 {
			continue
		}
		latency := observation.Latency{
			Probe: observation.ProbeKinds[i], Answers: int64(b.answers), SlowestMillis: int64(b.slowest),
			FloorMillis: int64(b.floor), CeilingMillis: int64(b.ceiling),
		}
		u.Latencies = append(u.Latencies, latency)
		u.Notable = u.Notable || IsSlow(latency, time.Duration(b.timeout)*time.Second)
	}
	if growth, ok := GrowthOf(u, c.limit.bytes()); ok {
		u.Notable = u.Notable || growth.IsLeak()
		if growth.Left < 5*newFor {
			c.closeUntil = max(c.closeUntil, secondOf(at.Add(newFor)))
		}
	}
	return u
}

// IsSlow reports whether answers have come near their timeout.
func IsSlow(latency observation.Latency, timeout time.Duration) bool {
	return timeout > 0 && time.Duration(latency.SlowestMillis)*time.Millisecond >= timeout*7/10
}

// restore goes on from what an earlier Meter told of the run.
func (c *container) restore(u *observation.Usage) {
	if secondOf(u.StartedAt) != c.started {
		return
	}
	c.peak, c.memory = kibibytes(u.PeakBytes), sketch{}
	for _, point := range u.Memory {
		c.memory.add(mark{secondOf(point.At), kibibytes(point.Value)})
	}
	if !u.Throttling.To.IsZero() {
		c.strain = &strain{failing: u.Throttling}
	}
	for _, latency := range u.Latencies {
		if i := slices.Index(observation.ProbeKinds, latency.Probe); i >= 0 {
			b := &c.probes[i]
			b.answers, b.slowest = uint32(latency.Answers), uint32(latency.SlowestMillis)
			b.floor, b.ceiling = uint16(latency.FloorMillis), uint16(latency.CeilingMillis)
		}
	}
}
