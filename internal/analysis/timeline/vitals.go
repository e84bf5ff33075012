package timeline

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"

	"podline/internal/observation"
)

// attachUsage gives each run what was measured of it.
func (b *podBuilder) attachUsage(c *Container) {
	for _, e := range b.record.of(observation.KindUsage) {
		if e.Usage.Container != c.Name {
			continue
		}
		if run := c.runStartedAt(e.Usage.StartedAt); run != nil {
			run.Usage = e.Usage
		}
	}
}

func (b *podBuilder) vitals() []observation.Series {
	var parts []observation.Series
	for _, e := range b.record.of(observation.KindSeries) {
		parts = append(parts, *e.Series)
	}
	return JoinVitals(parts, Span{Open: true})
}

// JoinVitals makes one Series for each container out of parts in any order. It
// keeps the points in the range, and the next on either side that a line leads to.
// The result may share memory with the parts, which it does not change.
func JoinVitals(parts []observation.Series, r Span) []observation.Series {
	if len(parts) == 0 {
		return nil
	}
	type key struct {
		container string
		measure   observation.Measure
	}
	lines, hasReadings := map[key][][]observation.Point{}, false
	for _, part := range parts {
		hasReadings = hasReadings || !part.Thinned
		for _, line := range part.Lines {
			k := key{part.Container, line.Measure}
			lines[k] = append(lines[k], line.Points)
		}
	}
	var joined []observation.Series
	for _, k := range slices.SortedFunc(maps.Keys(lines), func(a, b key) int {
		return cmp.Or(strings.Compare(a.container, b.container), cmp.Compare(a.measure, b.measure))
	}) {
		points := pointsIn(joinPoints(lines[k]), r)
		if len(points) == 0 {
			continue
		}
		if !points[0].AfterGap {
			points = slices.Clone(points)
			points[0].AfterGap = true
		}
		if len(joined) == 0 || joined[len(joined)-1].Container != k.container {
			joined = append(joined, observation.Series{Container: k.container, Thinned: !hasReadings})
		}
		series := &joined[len(joined)-1]
		series.Lines = append(series.Lines, observation.Line{Measure: k.measure, Points: points})
	}
	return joined
}

// joinPoints returns the points in order, one for each time.
func joinPoints(parts [][]observation.Point) []observation.Point {
	if len(parts) == 1 && isAscending(parts[0]) {
		return parts[0]
	}
	points := slices.Concat(parts...)
	slices.SortStableFunc(points, func(a, b observation.Point) int { return a.At.Compare(b.At) })
	return slices.CompactFunc(points, func(a, b observation.Point) bool { return a.At.Equal(b.At) })
}

func isAscending(points []observation.Point) bool {
	for i := 1; i < len(points); i++ {
		if !points[i].At.After(points[i-1].At) {
			return false
		}
	}
	return true
}

func pointsIn(points []observation.Point, r Span) []observation.Point {
	first := sort.Search(len(points), func(i int) bool { return !points[i].At.Before(r.From) })
	end := max(first, sort.Search(len(points), func(i int) bool { return points[i].At.After(r.end()) }))
	if first > 0 && first < len(points) && !points[first].AfterGap {
		first--
	}
	if end > 0 && end < len(points) && !points[end].AfterGap {
		end++
	}
	return points[first:end]
}

// Line returns the points of one of a container's measures.
func (p *Pod) Line(container string, measure observation.Measure) []observation.Point {
	for _, series := range p.Vitals {
		for _, line := range series.Lines {
			if series.Container == container && line.Measure == measure {
				return line.Points
			}
		}
	}
	return nil
}
