package summary

import (
	"maps"
	"slices"
	"time"

	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
)

// longestSpread bounds the time over which one span's count is spread.
const longestSpread = 31 * 24 * time.Hour

// countsOf returns a pod's restarts and probe failures by the minute. It leaves
// out the harmless failures of starting and stopping, which would hide the rest.
func countsOf(p *timeline.Pod, episodes []story.Episode, now time.Time) []stored.MinuteCount {
	minutes := map[int64]stored.Count{}
	add := func(span timeline.Span, total int64, as func(int64) stored.Count) {
		spread(span, now, total, func(minute, n int64) {
			count := minutes[minute]
			count.Add(as(n))
			minutes[minute] = count
		})
	}
	for _, c := range p.Containers {
		for _, run := range countedByKubelet(c) {
			when := timeline.Between(run.EndedAt, run.EndedAt)
			if run.EndedAt.IsZero() {
				when = run.Extent()
			}
			// Restarts from before the recording are known by their number alone.
			if when.Length(now) <= time.Hour {
				add(when, int64(run.Times()), func(n int64) stored.Count { return stored.Count{Restarts: n} })
			}
		}
		harmless := harmlessTimes(episodes, c.Name)
		for _, probes := range c.Probes {
			if probes.Failed() && !harmless.Overlaps(probes.Span) {
				add(probes.Span, probes.Count, func(n int64) stored.Count { return stored.Count{Failures: n} })
			}
		}
	}
	counts := make([]stored.MinuteCount, 0, len(minutes))
	for _, minute := range slices.Sorted(maps.Keys(minutes)) {
		counts = append(counts, stored.MinuteCount{Minute: minute, Count: minutes[minute]})
	}
	return counts
}

// countedByKubelet returns the runs whose ends are in the container's restart count. The kubelet
// counts one once the next has begun, and also when it loses track of a container, as in an eviction.
func countedByKubelet(c *timeline.Container) []timeline.Run {
	if len(c.Runs) == 0 {
		return nil
	}
	last := c.Runs[len(c.Runs)-1]
	if !last.Open && last.Number != nil && int(*last.Number)+last.Times() <= c.Restarts() {
		return c.Runs
	}
	return c.Runs[:len(c.Runs)-1]
}

func harmlessTimes(episodes []story.Episode, container string) timeline.Spans {
	var spans []timeline.Span
	for _, f := range episodes {
		if f.IsNoise() && (f.Subject.Container == container || f.Subject.Container == "") {
			spans = append(spans, f.Episodes...)
		}
	}
	return timeline.Unite(spans, 0)
}

// spread shares a total evenly among the minutes of a span.
func spread(span timeline.Span, now time.Time, total int64, visit func(minute, n int64)) {
	end := notAfter(span.End(now), now) // a node's clock may be ahead
	if end.Unix() <= 0 {
		return
	}
	length := min(span.Length(now), longestSpread)
	first := end.Add(-length).Unix() / 60
	minutes := end.Unix()/60 - first + 1
	for i := range minutes {
		n := total*(i+1)/minutes - total*i/minutes
		if n > 0 {
			visit(first+i, n)
		}
	}
}
