package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
	"podline/internal/timeline"
)

// probeHistory is one probe's reported and counted outcomes, sorted by what they mean.
type probeHistory struct {
	kind observation.ProbeKind
	spec *observation.Probe // nil if it is not shown

	successes  []timeline.ProbeSpan
	failures   []timeline.ProbeSpan // of a container that should have been well
	errors     []timeline.ProbeSpan // likewise
	onStartup  []timeline.ProbeSpan // before a first success
	onShutdown []timeline.ProbeSpan
	afterExit  []timeline.ProbeSpan

	kills kills

	// A loop repeats a few messages thousands of times.
	stopped map[string]bool
}

// kills is what shows that a probe got its container killed.
type kills struct {
	runs   []timeline.Run
	events []timeline.Event
}

// count takes the larger tally, since either can lag.
func (k kills) count() int { return max(instances(k.runs), occurrences(k.events)) }

func readProbes(c container) map[observation.ProbeKind]*probeHistory {
	histories := map[observation.ProbeKind]*probeHistory{}
	stopping := c.stoppingSince()
	for _, kind := range observation.ProbeKinds {
		h := &probeHistory{kind: kind, spec: c.Spec.Probe(kind), stopped: map[string]bool{"": false}}
		h.kills = kills{c.endedBy(timeline.Cause(kind)), filter(c.events, func(e timeline.Event) bool {
			cause, _ := e.Kill()
			return cause == timeline.Cause(kind)
		})}
		for _, span := range c.ProbesOf(kind) {
			if into := h.place(c, span, stopping); into != nil {
				*into = append(*into, span)
			}
		}
		histories[kind] = h
	}
	return histories
}

func (h *probeHistory) place(c container, span timeline.ProbeSpan, stopping time.Time) *[]timeline.ProbeSpan {
	switch {
	case span.Basis == timeline.Inferred && span.Result != timeline.ProbeError:
		return nil
	case span.Result == timeline.ProbeSuccess:
		return &h.successes
	case h.metStoppedContainer(span.Message):
		return &h.afterExit
	case !stopping.IsZero() && !span.Open && !span.To.Before(stopping) && span.From.After(stopping.Add(-settling/2)):
		return &h.onShutdown
	case span.Result == timeline.ProbeError:
		return &h.errors
	case h.beforeFirstSuccess(c, span):
		return &h.onStartup
	}
	return &h.failures
}

// stoppedContainer matches what runtimes say when asked to exec in a container that has ended.
var stoppedContainer = regexp.MustCompile(`(?i)container that has stopped|stopped (container|state)|CONTAINER_EXITED|` +
	`container (\S+ )?(is )?not (created or )?running|no running task found|task \S+ not found|no such container|` +
	`container is stopping|cannot exec in a deleted state|ttrpc: closed|container not found`)

func (h *probeHistory) metStoppedContainer(output string) bool {
	stopped, seen := h.stopped[output]
	if !seen {
		stopped = stoppedContainer.MatchString(output)
		h.stopped[output] = stopped
	}
	return stopped
}

// stoppingSince returns when the container was told to stop for good, or zero.
func (c container) stoppingSince() time.Time {
	if c.pod.Departure != nil {
		return c.pod.Departure.At
	}
	for _, e := range slices.Backward(c.events) {
		if e.Reason == "Started" {
			break
		}
		if cause, _ := e.Kill(); cause == timeline.CauseStopped {
			return e.Moment().From
		}
	}
	return time.Time{}
}

// runAt returns the run under way at t, or else the next, and false if there is none.
func (c container) runAt(t time.Time) (timeline.Run, bool) {
	i := c.FirstRunReaching(t)
	if i == len(c.Runs) {
		return timeline.Run{}, false
	}
	return c.Runs[i], true
}

// beforeFirstSuccess reports whether failures lie at the start of a run whose probe went on to pass.
func (h *probeHistory) beforeFirstSuccess(c container, span timeline.ProbeSpan) bool {
	run, ok := c.runAt(span.From)
	if !ok || run.StartedAt.IsZero() {
		return h.kills.count() == 0 && h.passedPerEvents(c, span)
	}
	// A counted span ends with a scrape, some time after its last probe.
	latest := span.To
	if span.Basis == timeline.Counted || c.pod.world.Snapshot {
		latest = span.From
	}
	switch h.kind {
	case observation.Startup:
		return !run.StartupPassedAt.IsZero() || c.Ready.Overlaps(run.Extent().Widened(-time.Second, -time.Second))
	case observation.Readiness:
		ready := c.Ready.Within(timeline.Spans{run.Extent()})
		if c.pod.world.Snapshot {
			return len(ready) > 0 && span.To.Sub(run.StartedAt) <= settling+span.Length(c.pod.now) && span.Length(c.pod.now) <= 2*settling
		}
		return len(ready) > 0 && !latest.After(ready[0].From) && !blip(c, ready[0], span)
	}
	deadline := run.StartedAt.Add(h.allowance())
	return run.Cause != timeline.CauseLiveness && !latest.After(deadline) && span.Count < h.threshold() &&
		run.Extent().End(c.pod.now).After(deadline.Add(c.pod.Grace(h.spec)))
}

// blip reports whether a ready span is too short to be a success: a restarted kubelet can report one.
func blip(c container, ready timeline.Span, failures timeline.ProbeSpan) bool {
	return !ready.Open && ready.Length(c.pod.now) <= slack && failures.Length(c.pod.now) > slack
}

// passedPerEvents judges by events alone: failures that began as the container
// started, and stopped long enough ago.
func (h *probeHistory) passedPerEvents(c container, span timeline.ProbeSpan) bool {
	if ready, known := c.pod.readyNow(); known && !ready {
		return false
	}
	return slices.ContainsFunc(c.events, func(e timeline.Event) bool {
		const precision = time.Minute // of an age under three hours
		return e.Reason == "Started" && e.New == 1 && span.To.Sub(e.From) <= settling+precision &&
			c.pod.now.Sub(span.To) > 3*h.period()
	})
}

// The defaults stand in where a fragment does not show the probe.

func (h *probeHistory) period() time.Duration {
	if h.spec == nil {
		return 10 * time.Second
	}
	return h.spec.Period()
}

func (h *probeHistory) threshold() int64 {
	if h.spec == nil {
		return 3
	}
	return int64(h.spec.FailureThreshold)
}

// allowance returns the longest that a run lives if the probe never passes, its time to stop aside.
func (h *probeHistory) allowance() time.Duration {
	if h.spec == nil {
		return time.Duration(h.threshold()) * h.period()
	}
	return h.spec.InitialDelay() + time.Duration(h.threshold())*h.period()
}

// viaMesh reports whether a service mesh has rewritten the probe to its sidecar's port.
func (h *probeHistory) viaMesh() bool {
	const marker = "/app-health/"
	return (h.spec != nil && strings.HasPrefix(h.spec.Path, marker)) ||
		slices.ContainsFunc(h.failures, func(s timeline.ProbeSpan) bool { return strings.Contains(s.Message, marker) })
}

var (
	refusal = regexp.MustCompile(`(?i)connection refused|actively refused`)
	timeout = regexp.MustCompile(`(?i)deadline ?exceeded|Client\.Timeout|i/o timeout|timed out|timeout awaiting|handshake timeout|did not complete within`)
	answer  = regexp.MustCompile(`statuscode: (\d{3})|service unhealthy`)
)

func matching(spans []timeline.ProbeSpan, pattern *regexp.Regexp) []timeline.ProbeSpan {
	// A loop repeats a few messages thousands of times.
	matches := map[string]bool{"": false}
	return filter(spans, func(s timeline.ProbeSpan) bool {
		match, seen := matches[s.Message]
		if !seen {
			match = pattern.MatchString(s.Message)
			matches[s.Message] = match
		}
		return match
	})
}

// mostly reports whether the part holds most of the failures whose output is known.
func (h *probeHistory) mostly(part []timeline.ProbeSpan) bool {
	told := filter(h.failures, func(s timeline.ProbeSpan) bool { return s.Message != "" })
	return len(part) > 0 && 2*probes(part) > probes(told)
}

func probes(spans []timeline.ProbeSpan) int {
	total := 0
	for _, span := range spans {
		total += int(span.Count)
	}
	return total
}

// lastOutput returns the latest output among the spans.
func lastOutput(spans []timeline.ProbeSpan) string {
	for _, span := range slices.Backward(spans) {
		if span.Message != "" {
			return span.Message
		}
	}
	return ""
}

func (c container) citeProbes(spans []timeline.ProbeSpan) []timeline.Evidence {
	var evidence []timeline.Evidence
	for _, span := range ends(spans) {
		evidence = append(evidence, c.pod.evidence(timeline.ProbeLane(c.Name, span.Kind), span.End(c.pod.now), span.Describe()))
	}
	return evidence
}

// harm returns the episodes and severity of what the probe's failures did, and a sentence that says so.
func (h *probeHistory) harm(c container) (timeline.Spans, Severity, string) {
	if n := h.kills.count(); n > 0 {
		text := sentence("%s was killed %s by its %s probe", c.title(), h.timesKilled(c), h.kind)
		if len(h.kills.runs) > 0 {
			episodes, severity := c.loop(h.kills.runs)
			return episodes, worse(severity, severityOfCount(len(episodes), n)), text
		}
		episodes := episodesOf(h.kills.events)
		return episodes, severityOfCount(len(episodes), n), text
	}
	bad := slices.Concat(h.failures, h.errors)
	text := sentence("%s failed its %s probe %s", c.title(), h.kind, timeline.Times(max(probes(bad), 1)))
	if h.kind == observation.Readiness {
		if stuck := c.neverReady(); stuck != nil {
			return stuck.Episodes, stuck.Severity, sentence("%s never passes its readiness probe", c.title())
		}
	}
	if int64(probes(bad)) < h.threshold() || (h.kind == observation.Readiness && !c.pod.world.Snapshot && len(c.dips()) == 0) ||
		(h.kind != observation.Readiness && len(h.successes) > 0) {
		return episodesOf(bad), Info, text
	}
	return episodesOf(bad), Warning, text
}

func severityOfCount(episodes, times int) Severity {
	if times >= 3*episodes {
		return Critical
	}
	return Warning
}

func worse(a, b Severity) Severity {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}

// worstOf returns the most severe finding that the rule makes for any of the container's probes.
func (c container) worstOf(rule func(container, *probeHistory) *Finding) *Finding {
	var worst *Finding
	for _, kind := range observation.ProbeKinds {
		if f := rule(c, c.probes[kind]); f != nil && (worst == nil || f.Severity.Rank() > worst.Severity.Rank()) {
			worst = f
		}
	}
	return worst
}
