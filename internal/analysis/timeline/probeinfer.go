package timeline

import (
	"fmt"
	"slices"
	"time"

	"podline/internal/observation"
)

// inferProbes adds what follows from timing about probes that nothing counted or reported.
func (b *podBuilder) inferProbes(c *Container) {
	var inferred []ProbeSpan
	for _, kind := range observation.ProbeKinds {
		if probe := c.Spec.Probe(kind); probe != nil {
			i := probeInference{podBuilder: b, container: c, kind: kind, probe: probe, known: c.ProbesOf(kind)}
			i.due = i.timesDue()
			inferred = slices.Concat(inferred, i.fromKills(), i.fromStalls(), i.fromSilence())
		}
	}
	if len(inferred) > 0 {
		c.Probes = append(c.Probes, inferred...)
		sortProbes(c.Probes)
	}
}

type probeInference struct {
	*podBuilder
	container *Container
	kind      observation.ProbeKind
	probe     *observation.Probe
	known     []ProbeSpan
	due       Spans
}

func (i probeInference) spans(times Spans, result ProbeResult, shortest time.Duration, reasoning string) []ProbeSpan {
	var spans []ProbeSpan
	for _, span := range times {
		if span.Length(i.now) >= shortest {
			spans = append(spans, ProbeSpan{Kind: i.kind, Result: result, Span: span, Basis: Inferred, Message: reasoning})
		}
	}
	return spans
}

// streakTime returns how long the probe must fail before it takes effect.
func streakTime(probe *observation.Probe) time.Duration {
	return time.Duration(max(probe.FailureThreshold-1, 0)) * probe.Period()
}

// fatalStreak returns when the failures that got a run killed must have been.
func (i probeInference) fatalStreak(run Run) (Span, bool) {
	if kind, killed := run.Cause.Probe(); !killed || kind != i.kind || run.Count > 0 || run.StartedAt.IsZero() || run.EndedAt.IsZero() {
		return Span{}, false
	}
	kill := run.KilledAt
	if kill.IsZero() {
		kill = run.EndedAt
		if run.Exited(ExitKilled) {
			kill = later(run.StartedAt, kill.Add(-i.Grace(i.probe)))
		}
	}
	return Between(later(run.StartedAt, kill.Add(-streakTime(i.probe))), kill), true
}

// fromKills returns the failures that each kill implies, where none was placed in its run.
func (i probeInference) fromKills() []ProbeSpan {
	// A report of many failures over several runs does not place any one of them.
	placed := Extents(i.known, func(s ProbeSpan) bool {
		return s.Result == ProbeFailure && (s.Basis == Counted || s.Length(i.now) <= streakTime(i.probe)+clockSlack)
	})
	var streaks Spans
	for _, run := range i.container.Runs {
		if streak, ok := i.fatalStreak(run); ok && !placed.Overlaps(streak.Widened(clockSlack, clockSlack)) {
			streaks = append(streaks, streak)
		}
	}
	return i.spans(streaks, ProbeFailure, 0, fmt.Sprintf("a kill takes %s in a row", Plural(int(i.probe.FailureThreshold), "failure")))
}

// timesDue returns the times at which the kubelet should have been running the probe.
func (i probeInference) timesDue() Spans {
	due := make([]Span, 0, len(i.container.Runs))
	for _, run := range i.container.Runs {
		span := run.Extent()
		if run.StartedAt.IsZero() {
			continue
		}
		span.From = run.ProbedFrom(i.probe.InitialDelay())
		switch hasStartup := i.container.Spec.Startup != nil; {
		case i.kind == observation.Startup && !run.StartupPassedAt.IsZero():
			span = Between(span.From, run.StartupPassedAt)
		case i.kind != observation.Startup && hasStartup && run.StartupPassedAt.IsZero():
			continue
		case i.kind != observation.Startup:
			span.From = later(span.From, run.StartupPassedAt)
		}
		if _, killed := run.Cause.Probe(); killed || !run.KilledAt.IsZero() {
			span = Between(span.From, earlier(known(run.KilledAt, span.end().Add(-i.Grace(i.probe))), span.end()))
		}
		if span.From.Before(span.end()) {
			due = append(due, span)
		}
	}
	times := uniteInPlace(due, 0).Without(i.leaving())
	if i.node != nil {
		times = times.Without(i.node.Lost())
	}
	return times
}

// fromStalls returns errors for the times at which the counters were read and stood still.
func (i probeInference) fromStalls() []ProbeSpan {
	scraped := i.watched.proven(probesOf(i.Pod))
	if len(scraped) == 0 {
		return nil
	}
	moving := Extents(i.known, nil)
	for _, total := range i.container.EarlierProbes {
		if total.Kind == i.kind {
			moving = Unite(append(moving, Between(i.Life.From, total.Until)), 0)
		}
	}
	failures := Extents(i.known, ProbeSpan.Failed)
	stalls := slices.DeleteFunc(i.due.Within(scraped).Without(moving), func(stall Span) bool {
		// A probe that has reached its threshold rests until the container is replaced.
		return i.kind != observation.Readiness && failures.Overlaps(Between(stall.From, stall.From)) &&
			stall.Length(i.now) <= i.Grace(i.probe)+i.probe.Period()
	})
	// One errored probe is three attempts, each of which may time out.
	shortest := 3*(i.probe.Period()+i.probe.Timeout()) + 10*time.Second
	return i.spans(stalls, ProbeError, shortest, "its counters stood still while it should have run, as they do for errors")
}

// fromSilence returns what the container's state implies where no counter was read.
func (i probeInference) fromSilence() []ProbeSpan {
	if i.kind == observation.Startup {
		return nil
	}
	unread := i.due.
		Within(i.watched.watched(watch{cluster: i.Cluster, resource: observation.PodsResource, namespace: i.Namespace})).
		Without(i.watched.watched(probesOf(i.Pod)))
	if len(unread) == 0 {
		return nil
	}
	var told []Span
	for _, span := range i.known {
		if span.Result == ProbeError {
			// Errors go on between their reports, which the kubelet spaces out.
			told = append(told, span.Widened(i.probe.Period(), 2*tokenInterval))
		}
		told = append(told, span.Widened(i.probe.Period()/2, i.probe.Period()/2))
	}
	unread = unread.Without(Unite(told, 0))
	shortest := 2 * i.probe.Period()

	if i.kind == observation.Readiness {
		return slices.Concat(
			i.spans(unread.Within(i.container.Ready), ProbeSuccess, shortest, "the container stayed ready"),
			i.spans(unread.Without(i.container.Ready), ProbeFailure, shortest, "the container ran and was not ready"),
		)
	}
	var doomed []Span
	for _, run := range i.container.Runs {
		if streak, ok := i.fatalStreak(run); ok {
			doomed = append(doomed, streak.Widened(i.probe.Period(), 0))
		}
	}
	return i.spans(unread.Without(Unite(doomed, 0)), ProbeSuccess, shortest+streakTime(i.probe),
		"the container was not killed, and no failure was reported")
}
