package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

// A blockage is whatever shows that something keeps a pod from starting.
type blockage struct {
	spans    []timeline.Span
	evidence []timeline.Evidence
	message  string // the most telling one

	// certain is set if waiting cannot end it, so that it is trouble from the start.
	certain bool
}

// waitingFor collects the waits, and the pasted rows, with any of the reasons.
func (p pod) waitingFor(reasons ...string) (b blockage, first *container) {
	for i, c := range p.containers {
		waits := pick.Where(c.Waits, func(w timeline.Wait) bool { return slices.Contains(reasons, w.Reason) })
		for _, wait := range waits {
			b.spans = append(b.spans, wait.Span)
			b.message = moreTelling(b.message, wait.Message)
		}
		if len(waits) > 0 && first == nil {
			first = &p.containers[i]
			wait := last(waits)
			b.evidence = append(b.evidence, p.evidence(timeline.RunsLane(c.Name), wait.From, prose(wait.Reason+".", wait.Message)))
		}
	}
	if row, ok := p.listedAs(reasons...); ok {
		b.spans, b.evidence = append(b.spans, timeline.Since(row.At)), append(b.evidence, p.citeListing(row))
	}
	return b, first
}

// startedSince reports whether any container is known to have started at or after t.
func (p pod) startedSince(t time.Time) bool {
	for _, c := range p.containers {
		if n := len(c.Runs); n > 0 && (c.Runs[n-1].Open || !c.Runs[n-1].StartedAt.Before(t)) {
			return true
		}
	}
	return slices.ContainsFunc(p.eventsFor("Started"), func(e timeline.Event) bool { return !e.To.Before(t) })
}

// reachedContainersAfter reports whether the kubelet has got as far as the pod's containers
// since the event, which takes a node, the volumes and a sandbox.
func (p pod) reachedContainersAfter(e timeline.Event) bool {
	return slices.ContainsFunc(p.containers, func(c container) bool {
		return len(c.events) > 0 && last(c.events).To.After(e.To)
	})
}

// addEvents adds events that tell of the blockage, if nothing has started since.
func (b *blockage) addEvents(p pod, events []timeline.Event) {
	if len(events) == 0 || (len(b.spans) == 0 && p.startedSince(last(events).Moment().From)) {
		return
	}
	if len(b.spans) == 0 {
		b.spans = []timeline.Span{p.ongoing(events[0].From)}
	}
	telling := slices.MaxFunc(events, func(a, b timeline.Event) int { return detail(a.Message) - detail(b.Message) })
	b.evidence, b.message = append(b.evidence, p.Cite(telling)), moreTelling(b.message, telling.Message)
}

// detail ranks messages. A long one says more, unless it only sums up a wait whose reason another gives.
func detail(message string) int {
	if strings.HasPrefix(message, "Unable to ") {
		return 1
	}
	return len(message)
}

func moreTelling(a, b string) string {
	if detail(b) > detail(a) {
		return b
	}
	return a
}

// finding returns the blockage as a finding, as severe as it has been long, or nil if there is none.
func (b blockage) finding(p pod, fix string, summary ...string) *Finding {
	if len(b.spans) == 0 {
		return nil
	}
	episodes := timeline.Unite(b.spans, episodeBreak)
	f := &Finding{Severity: Info, Summary: prose(summary...), Fix: fix, Evidence: b.evidence, Episodes: episodes}
	latest, length := last(episodes), b.length(p)
	switch {
	case latest.Open && length >= criticalWait:
		f.Severity = Critical
	case latest.Open && (b.certain || p.lasted(latest, usualWait)):
		f.Severity = Warning
	case length >= criticalWait || (b.certain && length >= certainFault):
		f.Severity = Warning
	}
	return f
}

// couldNotStart begins the summary of a blockage.
func (b blockage) couldNotStart(p pod) string {
	open := slices.ContainsFunc(b.spans, func(s timeline.Span) bool { return s.Open })
	if open {
		return "The pod cannot start" + when(b.length(p) >= slack, " ("+p.length(timeline.Unite(b.spans, 0))+" so far)")
	}
	return "The pod could not start" + b.lasting(p)
}

// at returns the last moment at which it held.
func (b blockage) at(p pod) time.Time {
	latest := last(timeline.Unite(b.spans, 0))
	if latest.Open {
		return p.now
	}
	return latest.To.Add(-min(slack, latest.Length(p.now)))
}

func (b blockage) length(p pod) time.Duration { return timeline.Unite(b.spans, 0).Length(p.now) }

func (b blockage) lasting(p pod) string { return p.lasting(b.spans...) }

// addRuns adds runs whose program never began.
func (b *blockage) addRuns(c container, runs []timeline.Run) {
	if len(runs) == 0 {
		return
	}
	episodes, _ := c.loop(runs)
	b.spans = append(b.spans, episodes...)
	b.evidence = append(b.evidence, c.citeRuns(runs[len(runs)-1:])...)
	b.message = moreTelling(b.message, last(runs).Message)
}

// sandboxFailures returns the events of a sandbox that could not be made, if it has not been since.
func (p pod) sandboxFailures() []timeline.Event {
	events := p.eventsFor("FailedCreatePodSandBox", "FailedCreatePodContainer", "NetworkNotReady")
	return pick.Where(events, func(e timeline.Event) bool { return !p.reachedContainersAfter(e) })
}
