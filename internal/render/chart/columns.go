package chart

import (
	"fmt"
	"sort"
	"strconv"
	"time"

	"podline/internal/observation"
)

// A Column is a strip of a frame, for which each plot tells its value under the pointer.
type Column struct {
	X, Width float64 // in pixels

	from, middle, to time.Time
	label            string
}

// Columns divides a frame into columns. All its plots share them.
func Columns(frame Frame) []Column {
	const usualWidth = 16
	count := max(frame.Width/usualWidth, 1)
	step, width := frame.To.Sub(frame.From)/time.Duration(count), float64(frame.Width)/float64(count)
	columns := make([]Column, count)
	for i := range columns {
		from := frame.From.Add(time.Duration(i) * step)
		middle := from.Add(step / 2)
		columns[i] = Column{X: float64(i) * width, Width: width, from: from, middle: middle, to: from.Add(step), label: frame.Time(middle)}
	}
	return columns
}

// Describe says what the plot shows in a column, or nothing if it has no line there.
func (p *Plot) Describe(c *Column) string {
	value, ok := c.peakOf(p.Line)
	if !ok {
		return ""
	}
	share := ""
	if p.Limit > 0 {
		share = ", " + strconv.FormatInt(100*value/p.Limit, 10) + "% of its " + p.LimitName
	}
	text := p.Label + " · " + c.label + "\n" + p.format(value) + share
	if throttled, ok := c.peakOf(p.Throttled); ok {
		text += fmt.Sprintf("\nThrottled %d%% of the time that it wanted to run", throttled)
	}
	if waited, ok := c.peakOf(p.Pressure); ok {
		text += fmt.Sprintf("\nWaited for a CPU %d%% of the time", waited)
	}
	return text
}

// peakOf returns the highest point in the column or, if it has none, the value of the line that crosses it.
func (c *Column) peakOf(points []observation.Point) (int64, bool) {
	first := sort.Search(len(points), func(i int) bool { return !points[i].At.Before(c.from) })
	end := first
	for end < len(points) && points[end].At.Before(c.to) {
		end++
	}
	switch {
	case first < end:
		return highest(points[first:end]), true
	case first == 0 || first == len(points) || points[first].AfterGap:
		return 0, false
	}
	return int64(between(points[first-1], points[first], c.middle)), true
}
