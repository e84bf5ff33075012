package diagnose

import (
	"slices"

	"podline/internal/observation"
	"podline/internal/timeline"
)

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
	text := sentence("%s had %s of its %s probe", c.title(), timeline.Plural(max(probes(bad), 1), "failure"), h.kind)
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
