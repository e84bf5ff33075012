// Package replay follows the kubelet's prober over recorded runs, to say what other probe
// settings would have done, and how much room the present ones leave. It is pure.
//
// A recording does not show a program between two probes, when in its period another prober would
// have asked, or what would have followed a kill. So every length is a Range, and so is every answer.
package replay

import (
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Probes are a container's probes. One that it lacks is nil.
type Probes map[observation.ProbeKind]*observation.Probe

// ProbesOf returns copies of a container's probes.
func ProbesOf(c *observation.Container) Probes {
	probes := Probes{}
	for _, kind := range observation.ProbeKinds {
		probes[kind] = c.Probe(kind)
	}
	return probes.Clone()
}

// Clone returns a copy that can be changed.
func (p Probes) Clone() Probes {
	clone := Probes{}
	for kind, probe := range p {
		if probe != nil {
			clone[kind] = new(*probe)
		}
	}
	return clone
}

// A Setting is one of a probe's numbers.
type Setting struct {
	Name  string // as in a manifest
	Least int32
	Of    func(*observation.Probe) *int32
}

// Settings lists them.
var Settings = []Setting{
	{"initialDelaySeconds", 0, func(p *observation.Probe) *int32 { return &p.InitialDelaySeconds }},
	{"periodSeconds", 1, func(p *observation.Probe) *int32 { return &p.PeriodSeconds }},
	{"timeoutSeconds", 1, func(p *observation.Probe) *int32 { return &p.TimeoutSeconds }},
	{"failureThreshold", 1, func(p *observation.Probe) *int32 { return &p.FailureThreshold }},
	{"successThreshold", 1, func(p *observation.Probe) *int32 { return &p.SuccessThreshold }},
}

// A Range holds a length of time that is not known exactly.
type Range struct{ AtLeast, AtMost time.Duration }

const (
	// endless is the upper bound of what a kill cut short.
	endless = 50 * 365 * 24 * time.Hour

	// lag allows for start times that are cut to the second, and for the kubelet's delay in noticing.
	lag = 2 * time.Second
)

// A Run is one run of a container, with what its probes showed.
type Run struct {
	*timeline.Run
	Pod       *timeline.Pod
	Container *timeline.Container

	// age is how long it was probed: until it ended, or was told to stop.
	age     time.Duration
	records map[observation.ProbeKind]*record
}

// A record is what one probe showed of a run.
type record struct {
	kind    observation.ProbeKind
	probe   *observation.Probe
	latency observation.Latency
	passes  int64

	// blind is set if some of its results were not counted, and fatal if it got the run killed.
	blind, fatal bool

	start  start
	spells []spell
}

// A start is the age from which a probe would first have passed. It is taken to have failed at any earlier age.
type start struct {
	Range
	seen bool // the run got that far, while its results were counted

	closedUntil time.Duration // the age until which nothing listened on the port
	mayTimeOut  bool
}

// A spell is a time in which a probe would have failed, after the run had started.
type spell struct {
	length Range
	age    time.Duration // at which it began, about

	fewest, most int64 // of the failures that were counted in it
	mayTimeOut   bool
	recovered    bool
	unready      time.Duration // that it caused
}

// asksAlike reports whether two probes ask the same, whenever they do.
func asksAlike(a, b *observation.Probe) bool {
	return a != nil && b != nil && a.Handler == b.Handler && a.Host == b.Host && a.Port == b.Port && a.Path == b.Path &&
		slices.Equal(a.Command, b.Command)
}

// recordFor returns the record that tells how a probe would have been answered, or nil.
func (r *Run) recordFor(kind observation.ProbeKind, probe *observation.Probe) *record {
	// A startup probe stops at its first success, so it cannot speak for another.
	for _, source := range []observation.ProbeKind{kind, observation.Liveness, observation.Readiness} {
		if found := r.records[source]; found != nil && asksAlike(found.probe, probe) {
			return found
		}
	}
	return nil
}

// Killed reports whether a probe really got the run killed.
func (r *Run) Killed() bool {
	_, killed := r.Cause.Probe()
	return killed
}

// Unready returns how long its readiness probe really held it unready, after it had first been ready.
func (r *Run) Unready() time.Duration {
	var total time.Duration
	if readiness := r.records[observation.Readiness]; readiness != nil {
		for _, s := range readiness.spells {
			total += s.unready
		}
	}
	return total
}

// pace returns the longest time from one probe to the next. They never overlap, so one that times out can delay the next.
func pace(probe *observation.Probe, mayTimeOut bool) time.Duration {
	if mayTimeOut {
		return max(period(probe), probe.Timeout())
	}
	return period(probe)
}

func period(probe *observation.Probe) time.Duration { return max(probe.Period(), time.Second) }

func threshold(probe *observation.Probe) int64 { return max(int64(probe.FailureThreshold), 1) }

// times multiplies without overflowing.
func times(n int64, d time.Duration) time.Duration {
	if d > 0 && n > int64(endless/d) {
		return endless
	}
	return time.Duration(max(n, 0)) * d
}

// Allowance returns the age until which a probe that has never passed is sure not to kill.
func Allowance(probe *observation.Probe) time.Duration {
	return probe.InitialDelay() + times(threshold(probe)-1, period(probe))
}

// Notices returns how long a probe takes to act on a program that stops answering.
func Notices(probe *observation.Probe) Range {
	least := times(threshold(probe)-1, pace(probe, true)) + probe.Timeout()
	return Range{least, least + period(probe)}
}
