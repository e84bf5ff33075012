package summary

import (
	"maps"
	"slices"
	"time"

	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// longestSpread bounds the time over which one span's count is spread.
const longestSpread = 31 * 24 * time.Hour

// countsOf returns a pod's restarts and probe failures by the minute. It leaves
// out the harmless failures of starting and stopping, which would hide the rest.
func countsOf(p *timeline.Pod, episodes []*story.Episode, now time.Time) []stored.MinuteCount {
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
	return inOrder(minutes)
}

// changesBySubject counts by the minute what was done to each object. Scaling is left out, unless it is to zero or back, since autoscalers never rest.
func changesBySubject(world *timeline.Timeline) map[observation.Ref]map[int64]stored.Count {
	counts := map[observation.Ref]map[int64]stored.Count{}
	for _, change := range world.AllChanges() {
		if change.Kind == timeline.ScaleChange && !isToOrFromZero(world, change) {
			continue
		}
		if counts[change.Subject] == nil {
			counts[change.Subject] = map[int64]stored.Count{}
		}
		minutes, minute := counts[change.Subject], notAfter(change.At, world.Now).Unix()/60
		minutes[minute] = stored.Count{Changes: minutes[minute].Changes + 1}
	}
	return counts
}

func isToOrFromZero(world *timeline.Timeline, scaling timeline.Change) bool {
	w, isWorkload := world.Find(scaling.Cluster, scaling.Subject).(*timeline.Workload)
	return isWorkload && slices.ContainsFunc(w.Scales, func(s timeline.Scale) bool { return s.At.Equal(scaling.At) && min(s.From, s.To) == 0 })
}

func inOrder(minutes map[int64]stored.Count) []stored.MinuteCount {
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

func harmlessTimes(episodes []*story.Episode, container string) timeline.Spans {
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
