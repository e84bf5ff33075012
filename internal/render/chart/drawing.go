package chart

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"podline/internal/observation"
)

// PlotHeight is the height of the box that a Drawing's paths lie in. Its width is the frame's.
const PlotHeight = 100

// A Drawing is a plot as SVG paths.
type Drawing struct{ Line, Area, Throttled, Pressure, Limit string }

// Draw places the plot. The size of the result depends on the frame's width, not on the length of the history.
func (p *Plot) Draw(frame Frame) Drawing {
	top := max(p.Limit, highest(p.Line), 1)
	var d Drawing
	d.Line, d.Area = paths(strokes(p.Line, frame, top))
	_, d.Throttled = paths(strokes(p.Throttled, frame, 100))
	d.Pressure, _ = paths(strokes(p.Pressure, frame, 100))
	if p.Limit > 0 {
		d.Limit = fmt.Sprintf("M0 %.1fH%d", heightOf(float64(p.Limit), top), frame.Width)
	}
	return d
}

func between(a, b observation.Point, t time.Time) float64 {
	share := float64(t.Sub(a.At)) / float64(max(b.At.Sub(a.At), 1))
	return float64(a.Value) + min(max(share, 0), 1)*float64(b.Value-a.Value)
}

func heightOf(value float64, top int64) float64 {
	return PlotHeight * (1 - min(max(value/float64(top), 0), 1))
}

type spot struct{ x, y float64 }

// paths returns the line through the strokes, and the area under it.
func paths(strokes [][]spot) (line, area string) {
	const usualSpot = len("L1000.0 50.0")
	var lines, areas []byte
	for _, stroke := range strokes {
		start, end := stroke[0], stroke[len(stroke)-1]
		// A stroke begins by going nowhere, so that a lone reading is a dot.
		lines = slices.Grow(lines, (len(stroke)+1)*usualSpot)
		lines = appendSpot(lines, 'M', start)
		begins := len(lines)
		for _, s := range stroke {
			lines = appendSpot(lines, 'L', s)
		}
		areas = slices.Grow(areas, (len(stroke)+2)*usualSpot)
		areas = appendSpot(areas, 'M', spot{start.x, PlotHeight})
		areas = append(areas, lines[begins:]...)
		areas = append(appendSpot(areas, 'L', spot{end.x, PlotHeight}), 'z')
	}
	return string(lines), string(areas)
}

func appendSpot(path []byte, command byte, s spot) []byte {
	path = appendTenths(append(path, command), s.x)
	return appendTenths(append(path, ' '), s.y)
}

// appendTenths is %.1f for a number that is not negative, in a tenth of the time.
func appendTenths(text []byte, n float64) []byte {
	tenths := int64(math.RoundToEven(n * 10))
	return append(strconv.AppendInt(text, tenths/10, 10), '.', '0'+byte(tenths%10))
}

// spotsPerPixel are the first, the highest, the lowest and the last.
const spotsPerPixel = 4

// strokes returns the unbroken parts of a line within the frame, with at most a few spots for each pixel.
func strokes(points []observation.Point, frame Frame, top int64) [][]spot {
	var (
		done   [][]spot
		stroke = make([]spot, 0, min(len(points), spotsPerPixel*frame.Width))
		ruler  = frame.ruler()
	)
	add := func(at int64, value float64, afterGap bool) {
		next := spot{ruler.pixel(at), heightOf(value, top)}
		// A gap that is narrower than a pixel cannot be drawn.
		if n := len(stroke); n > 0 && afterGap && next.x-stroke[n-1].x >= 1 {
			done, stroke = append(done, stroke), stroke[n:]
		}
		stroke = withSpot(stroke, next)
	}
	from, to := frame.From.UnixMilli(), frame.To.UnixMilli()
	var before int64 // the time of the point before
	for i, p := range points {
		at, joined := p.At.UnixMilli(), i > 0 && !p.AfterGap
		if joined && before < from && at >= from {
			add(from, between(points[i-1], p, frame.From), true)
		}
		if at > to {
			if joined && before <= to {
				add(to, between(points[i-1], p, frame.To), false)
			}
			break
		}
		if at >= from {
			add(at, float64(p.Value), !joined)
		}
		before = at
	}
	if len(stroke) > 0 {
		done = append(done, stroke)
	}
	return done
}

// withSpot adds a spot. If its pixel is full, it drops the one that lies between the highest and the lowest.
func withSpot(stroke []spot, next spot) []spot {
	n := len(stroke)
	if n < spotsPerPixel || int(stroke[n-spotsPerPixel].x) != int(next.x) {
		return append(stroke, next)
	}
	highest, lowest, last := stroke[n-3], stroke[n-2], stroke[n-1]
	if lowest.y < highest.y {
		highest, lowest = lowest, highest
	}
	if last.y < highest.y {
		highest = last
	} else if last.y >= lowest.y {
		lowest = last
	}
	stroke[n-3], stroke[n-2], stroke[n-1] = highest, lowest, next
	return stroke
}
