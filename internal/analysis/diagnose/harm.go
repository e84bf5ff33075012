package diagnose

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// harm returns the episodes and severity of what the probe's failures did, and a sentence that says so.
func (h *probeHistory) harm(c container) (timeline.Spans, Severity, string) {
	if kills := h.kills.count(); kills > 0 {
		text := sentence("%s was killed %s by its %s probe", c.title(), h.timesKilled(c), h.kind)
		if len(h.kills.runs) > 0 {
			episodes, severity := c.loop(h.kills.runs)
			return h.fromFirstFailure(episodes), worse(severity, severityOfCount(len(episodes), kills)), text
		}
		episodes := c.pod.recurring(h.kills.events)
		return episodes, severityOfCount(len(episodes), kills), text
	}
	bad := slices.Concat(h.failures, h.errors)
	text := sentence("%s had %s of its %s probe", c.title(), timeline.Plural(max(probes(bad), 1), "failure"), h.kind)
	recovered := len(h.successes) > 0
	if h.kind == observation.Readiness {
		if c.stuck != nil {
			return c.stuckEpisodes(), c.stuckSeverity(), sentence("%s never passes its readiness probe", c.title())
		}
		recovered = c.keptItsReadiness && len(c.Ready) > 0
		bad = h.fromFirstLapse(c, bad)
	}
	episodes := episodesOf(bad)
	if int64(probes(bad)) < h.threshold() || recovered {
		return episodes, Info, text
	}
	ready, known := c.readyNow()
	if latest := last(episodes); known && !ready && c.pod.active() && c.pod.now.Sub(latest.End(c.pod.now)) < longestSilence {
		episodes[len(episodes)-1] = timeline.Since(latest.From)
	}
	return episodes, Warning, text
}

func severityOfCount(episodes, times int) Severity {
	if times >= looping*episodes {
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

// recurring returns the episodes of some events. The last is open if they keep coming.
func (p pod) recurring(events []timeline.Event) timeline.Spans {
	episodes := episodesOf(events)
	latest := &episodes[len(episodes)-1]
	if p.active() && occurrences(events) > 1 && p.now.Sub(latest.To) < episodeBreak {
		*latest = timeline.Since(latest.From)
	}
	return episodes
}

// fromFirstFailure begins each episode of kills with the failures that brought the first about.
func (h *probeHistory) fromFirstFailure(episodes timeline.Spans) timeline.Spans {
	runs := h.kills.runs
	for i := range episodes {
		for len(runs) > 0 && runs[0].EndedAt.Before(episodes[i].From) {
			runs = runs[1:]
		}
		if len(runs) == 0 || runs[0].StartedAt.IsZero() {
			continue
		}
		streak := time.Duration(h.threshold()-1) * h.period()
		failing := timeline.Between(cmp.Or(runs[0].KilledAt, runs[0].EndedAt).Add(-streak), episodes[i].From)
		episodes[i].From = slices.MaxFunc([]time.Time{failing.From, runs[0].StartedAt}, time.Time.Compare)
	}
	return timeline.Unite(episodes, 0)
}

// fromFirstLapse drops the stray failures from before those that first cost the container its readiness.
func (h *probeHistory) fromFirstLapse(c container, bad []timeline.ProbeSpan) []timeline.ProbeSpan {
	if len(c.dips) == 0 || c.pod.reader.hidesBeginnings() {
		return bad
	}
	since := timeline.Since(c.dips[0].From.Add(-2 * time.Duration(h.threshold()) * h.period()))
	if harmful := pick.Where(bad, func(s timeline.ProbeSpan) bool { return s.Overlaps(since) }); len(harmful) > 0 {
		return harmful
	}
	return bad
}
