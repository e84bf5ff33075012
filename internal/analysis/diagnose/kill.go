package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// probeKill is the finding that liveness-kill and startup-kill share.
func probeKill(c container, kind observation.ProbeKind, fix string) *Finding {
	h := c.probes[kind]
	episodes, severity, harm := h.harm(c)
	return c.heed(h, &Finding{
		Severity: severity,
		Summary:  prose(clause(harm)+c.rhythmOf(h.kills.runs)+".", h.quoteOutput(h.failures), h.aftermath(c)),
		Fix:      fix,
		Basis:    h.killBasis(),
		Evidence: append(c.citeKills(h), c.citeProbes(h.failures)...),
		Episodes: episodes,

		LastLines: lastLinesOf(h.kills.runs),
		after:     when(slices.ContainsFunc(h.kills.runs, timeline.Run.LostAProcess), "oom-killed"),
	})
}

// aftermath says what the kills meant for the pod's Services, and how not to read their exit code.
func (h *probeHistory) aftermath(c container) string {
	if h.kind == observation.Startup && h.kills.count() > 0 && c.answersNow(h) {
		return "That is over: the probe has since passed, and the container is ready."
	}
	neverServed := len(c.pod.Endpoints) > 0 && len(servingSpans(c.pod.Pod)) == 0 && !c.pod.Life.From.Before(c.pod.watchedFrom())
	if h.kills.count() == 0 || !neverServed {
		return h.notACrash()
	}
	const noTraffic = "It was never ready, so it got no traffic"
	if reading := h.notACrash(); reading != "" {
		return noTraffic + "; " + strings.ToLower(reading[:1]) + reading[1:]
	}
	return noTraffic + "."
}

// timesKilled allows that runs whose end was not seen may have been killed too.
func (h *probeHistory) timesKilled(c container) string {
	n := h.kills.count()
	return when(n < c.Restarts() && c.hasUnexplainedRuns(), "at least ") + timeline.Times(n)
}

// notACrash heads off the usual misreading of a killed run's exit code.
func (h *probeHistory) notACrash() string {
	if len(h.kills.runs) == 0 {
		return ""
	}
	switch run := last(h.kills.runs); {
	case run.LostAProcess():
		return "One of its processes had run out of memory."
	case run.Exited(timeline.ExitKilled):
		return "Exit code 137 comes from that kill, not from running out of memory."
	case run.ExitCode != nil:
		return fmt.Sprintf("It did not crash: exit code %d is its answer to being stopped.", *run.ExitCode)
	}
	return ""
}

func (h *probeHistory) killBasis() timeline.Basis {
	if len(h.kills.events) > 0 {
		return timeline.Observed
	}
	return surest(h.kills.runs)
}

func (c container) citeKills(h *probeHistory) []timeline.Evidence {
	if len(h.kills.runs) == 0 && len(h.kills.events) > 0 {
		return []timeline.Evidence{c.pod.Cite(last(h.kills.events))}
	}
	return c.citeRuns(h.kills.runs)
}

func (p pod) nodeWasLost(span timeline.Span) bool {
	node := p.world.Node(p.Pod)
	return node != nil && node.Lost().Overlaps(span)
}
