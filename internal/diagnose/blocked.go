package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/timeline"
)

// A blockage is whatever shows that something keeps a pod from starting.
type blockage struct {
	spans    []timeline.Span
	evidence []timeline.Evidence
	message  string // the most telling one
}

// waitingFor collects the waits, and the pasted rows, with any of the reasons.
func (p pod) waitingFor(reasons ...string) (b blockage, first *container) {
	for i, c := range p.containers {
		waits := filter(c.Waits, func(w timeline.Wait) bool { return slices.Contains(reasons, w.Reason) })
		for _, wait := range waits {
			b.spans = append(b.spans, wait.Span)
			b.message = moreTelling(b.message, wait.Message)
		}
		if len(waits) > 0 && first == nil {
			first = &p.containers[i]
			b.evidence = append(b.evidence, p.evidence(timeline.RunsLane(c.Name), last(waits).From, prose(last(waits).Reason+".", last(waits).Message)))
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
	switch length, open := b.length(p), last(episodes).Open; {
	case open && length >= 5*settling:
		f.Severity = Critical
	case (open && (length >= settling || p.world.Snapshot)) || length >= 5*settling:
		f.Severity = Warning
	}
	return f
}

func (b blockage) length(p pod) time.Duration { return timeline.Unite(b.spans, 0).Length(p.now) }

// lasting returns " for 5 min", or nothing where a paste does not show how long.
func (b blockage) lasting(p pod) string {
	return when(b.length(p) >= slack, " for "+timeline.Duration(b.length(p)))
}
