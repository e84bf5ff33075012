package replay

import (
	"fmt"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Fate is what would have become of a run.
type Fate string

// The fates.
const (
	Spared    Fate = "spared"
	Undecided Fate = "undecided"
	Killed    Fate = "killed"
)

var gravity = map[Fate]int{Spared: 0, Undecided: 1, Killed: 2}

// An Outcome is a run's fate under some probes.
type Outcome struct {
	Fate Fate `json:"fate"`

	// KilledAt is about when the kill would have come, where that can be said.
	KilledAt time.Time `json:"killedAt,omitzero"`

	// Why says what would have killed it, or what the history does not show.
	Why string `json:"why,omitempty"`
}

// or returns the graver outcome, and of two kills the earlier.
func (o Outcome) or(other Outcome) Outcome {
	isSooner := o.Fate == Killed && other.Fate == Killed && other.KilledAt.Before(o.KilledAt)
	if isSooner || gravity[other.Fate] > gravity[o.Fate] {
		return other
	}
	return o
}

func undecided(format string, args ...any) Outcome {
	return Outcome{Fate: Undecided, Why: fmt.Sprintf(format, args...)}
}

// Under returns what would have become of the run under the probes.
func (r *Run) Under(probes Probes) Outcome { return r.under(probes, trial.replay) }

func (r *Run) under(probes Probes, replay func(trial) Outcome) Outcome {
	outcome := Outcome{Fate: Spared}
	for _, kind := range []observation.ProbeKind{observation.Startup, observation.Liveness} {
		probe := probes[kind]
		switch {
		case probe == nil:
		case r.StartedAt.IsZero():
			return undecided("Only a restart count tells of it.")
		default:
			if r.Killed() {
				outcome = outcome.or(undecided("It was killed while it failed, so nobody saw whether it would have recovered."))
			}
			outcome = outcome.or(replay(trial{r, r.recordFor(kind, probe), kind, probe, probes[observation.Startup]}))
		}
	}
	return outcome
}

// A trial is one probe, tried on one run.
type trial struct {
	run     *Run
	record  *record // nil if nothing asked what the probe asks
	kind    observation.ProbeKind
	probe   *observation.Probe
	startup *observation.Probe // that is tried with it
}

// replay goes by the recorded results where the same probes would have been sent, and otherwise by their timing.
func (t trial) replay() Outcome {
	if t.sendsTheSameProbes() {
		was, is := t.record.probe, t.probe
		gains := []int32{
			is.FailureThreshold - was.FailureThreshold, is.TimeoutSeconds - was.TimeoutSeconds,
			is.InitialDelaySeconds - was.InitialDelaySeconds,
		}
		isLooser, isStricter := max(gains[0], gains[1], gains[2]) > 0, min(gains[0], gains[1], gains[2]) < 0
		switch {
		case !t.record.fatal && !isStricter:
			return Outcome{Fate: Spared}
		case t.record.fatal && !isLooser:
			failures := timeline.Times(int(was.FailureThreshold))
			return t.killed(t.run.age, "Its %s probe failed %s in a row.", t.kind, failures).or(t.byTiming())
		}
	}
	return t.byTiming()
}

func (t trial) sendsTheSameProbes() bool {
	was := t.run.Container.Spec.Startup
	sameGate := t.kind == observation.Startup || (was == nil && t.startup == nil) || asksAlike(was, t.startup)
	return t.record != nil && t.record.kind == t.kind && t.record.probe.PeriodSeconds == t.probe.PeriodSeconds && sameGate
}

func (t trial) killed(age time.Duration, format string, args ...any) Outcome {
	return Outcome{Fate: Killed, KilledAt: t.run.StartedAt.Add(age), Why: fmt.Sprintf(format, args...)}
}

func (t trial) byTiming() Outcome {
	if t.run.age+lag < Allowance(t.probe) {
		return Outcome{Fate: Spared}
	}
	outcome := t.atStart()
	if t.record == nil {
		return outcome.or(undecided("It was never asked what this %s probe asks.", t.kind))
	}
	outcome = outcome.or(t.byLatency())
	if t.kind == observation.Startup {
		return outcome
	}
	for _, s := range t.record.spells {
		outcome = outcome.or(t.inSpell(s))
	}
	return outcome.or(t.unseen())
}

// isGated reports whether a startup probe would hold this one back.
func (t trial) isGated() bool { return t.kind != observation.Startup && t.startup != nil }

// lastChance returns the age by which a probe that never passes is sure to have killed.
func (t trial) lastChance(mayTimeOut bool) time.Duration {
	return t.probe.InitialDelay() + period(t.probe) + times(threshold(t.probe)-1, pace(t.probe, mayTimeOut)) + lag
}

// failsAsBefore reports whether the recorded failures would still be failures. One that timed out may answer later.
func (t trial) failsAsBefore(mayTimeOut bool) bool {
	return !mayTimeOut || t.probe.TimeoutSeconds <= t.record.probe.TimeoutSeconds
}

func (t trial) atStart() Outcome {
	const tooSlow = "It took at least %s to start, and the %s probe allows %s."
	allowed := Allowance(t.probe)
	if t.isGated() {
		if t.record == nil || asksAlike(t.startup, t.probe) || asksAlike(t.startup, t.run.Container.Spec.Startup) {
			return Outcome{Fate: Spared}
		}
	} else if closed := t.run.closedUntil(t.probe); closed >= t.lastChance(false) {
		return t.killed(allowed, tooSlow, timeline.Duration(closed), t.kind, timeline.Duration(allowed))
	}
	if t.record == nil {
		return Outcome{Fate: Spared}
	}
	s := t.record.start
	switch {
	case !t.isGated() && t.failsAsBefore(s.mayTimeOut) && s.AtLeast >= t.lastChance(s.mayTimeOut):
		return t.killed(allowed, tooSlow, timeline.Duration(s.AtLeast), t.kind, timeline.Duration(allowed))
	case s.AtMost == endless:
		return undecided("It was killed before it had started, so nobody saw how long it needs.")
	case s.AtMost > allowed:
		return undecided("It started after %s to %s, and the %s probe allows %s.",
			timeline.Duration(s.AtLeast), timeline.Duration(s.AtMost), t.kind, timeline.Duration(allowed))
	}
	return Outcome{Fate: Spared}
}

// closedUntil returns the age until which any probe found the same port closed.
func (r *Run) closedUntil(probe *observation.Probe) time.Duration {
	var until time.Duration
	for _, other := range r.records {
		if probe.Port != "" && other.probe.Port == probe.Port && other.probe.Host == probe.Host {
			until = max(until, other.start.closedUntil)
		}
	}
	return until
}

// byLatency judges a shorter timeout by how long the probes that passed took.
func (t trial) byLatency() Outcome {
	allowed, latency := t.probe.Timeout(), t.record.latency
	floor, ceiling := time.Duration(latency.FloorMillis)*time.Millisecond, time.Duration(latency.CeilingMillis)*time.Millisecond
	began := t.record.start.AtMost
	switch {
	case allowed >= t.record.probe.Timeout():
	case latency.Answers == 0:
		return undecided("Its %s probe's answers were not timed.", t.record.kind)
	case floor >= allowed && t.run.age-began >= t.lastChance(true)+allowed:
		return t.killed(Allowance(t.probe)+allowed, "Every answer took more than %s.", timeline.Duration(floor))
	case ceiling == 0 || ceiling > allowed:
		return undecided("Some answers may have taken more than %s, and the kubelet does not say which.", timeline.Duration(allowed))
	}
	return Outcome{Fate: Spared}
}

// failuresIn returns how many probes in a row would have failed in a spell.
func (t trial) failuresIn(s spell) (fewest, most int64) {
	if t.failsAsBefore(s.mayTimeOut) {
		unprobed := max(t.probe.InitialDelay()-s.age, 0)
		fewest = int64(max(s.length.AtLeast-unprobed, 0) / pace(t.probe, s.mayTimeOut))
	}
	return fewest, int64((s.length.AtMost + period(t.probe) - 1) / period(t.probe))
}

func (t trial) inSpell(s spell) Outcome {
	fewest, most := t.failuresIn(s)
	needed := times(threshold(t.probe)-1, period(t.probe))
	switch {
	case fewest >= threshold(t.probe):
		return t.killed(min(s.age+needed, t.run.age), "It failed for at least %s, and the %s probe allows %s.",
			timeline.Duration(s.length.AtLeast), t.kind, timeline.Duration(needed))
	case most >= threshold(t.probe):
		outcome := undecided("It failed for %s to %s, and the %s probe allows %s.",
			timeline.Duration(s.length.AtLeast), timeline.Duration(s.length.AtMost), t.kind, timeline.Duration(needed))
		outcome.KilledAt = t.run.StartedAt.Add(min(s.age+needed, t.run.age))
		return outcome
	}
	return Outcome{Fate: Spared}
}

// unseen allows for failures that the record cannot show.
func (t trial) unseen() Outcome {
	was := t.record.probe
	mayKill := func(length time.Duration) bool {
		_, most := t.failuresIn(spell{length: Range{0, length}})
		return most >= threshold(t.probe)
	}
	switch {
	case t.record.blind && mayKill(times(threshold(was), pace(was, true))):
		return undecided("Some of its probes were not counted.")
	case mayKill(period(was)):
		return undecided("A failure between two of its probes, which were %s apart, would be enough.", timeline.Duration(period(was)))
	}
	return Outcome{Fate: Spared}
}

// UnreadyUnder returns how long a readiness probe would have held the run unready, after it had first been ready.
// The upper bound counts only failures that left a trace.
func (r *Run) UnreadyUnder(probe *observation.Probe) Range {
	if probe == nil {
		return Range{}
	}
	t := trial{run: r, record: r.recordFor(observation.Readiness, probe), kind: observation.Readiness, probe: probe}
	if t.record == nil || t.byLatency().Fate != Spared {
		return Range{0, r.age}
	}
	was := t.record.probe
	isAlike := t.record.kind == t.kind && was.PeriodSeconds == probe.PeriodSeconds && was.TimeoutSeconds == probe.TimeoutSeconds &&
		was.SuccessThreshold == probe.SuccessThreshold
	keepsItsPace := isAlike && pace(probe, true) == period(probe)
	if isAlike && was.FailureThreshold == probe.FailureThreshold {
		return Range{r.Unready(), r.Unready()}
	}
	if t.record.blind && Notices(probe).AtMost < Notices(was).AtMost {
		return Range{0, r.age}
	}
	var total Range
	for _, s := range t.record.spells {
		fewest, most := t.failuresIn(s)
		left := max(r.age-s.age, 0)
		if s.unready > 0 && keepsItsPace {
			// Each further failure that it waits for takes a period off, and another phase may add or take one.
			shifted, phase := s.unready-time.Duration(threshold(probe)-threshold(was))*period(probe), period(probe)+lag
			total.AtLeast, total.AtMost = total.AtLeast+max(shifted-phase, 0), total.AtMost+min(max(shifted+phase, 0), left)
			continue
		}
		if fewest >= threshold(probe) {
			total.AtLeast += max(s.length.AtLeast-times(threshold(probe), pace(probe, s.mayTimeOut))-probe.Timeout()-lag, 0)
		}
		if most >= threshold(probe) {
			recovering := times(int64(probe.SuccessThreshold), pace(probe, s.mayTimeOut))
			total.AtMost += min(s.length.AtMost-times(threshold(probe)-1, period(probe))+recovering+lag, left)
		}
	}
	total.AtMost = min(total.AtMost, r.age)
	return Range{min(total.AtLeast, total.AtMost), total.AtMost}
}
