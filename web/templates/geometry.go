package templates

import (
	"strconv"

	"podline/internal/analysis/timeline"
	"podline/internal/render/chart"
)

// percent returns a place in the frame as a share of its width, so that the chart stretches without script.
func percent(frame chart.Frame, pixels float64) string {
	return strconv.FormatFloat(pixels*100/float64(frame.Width), 'f', 3, 64) + "%"
}

// geometry is the heights within a lane, in pixels.
type geometry struct{ height, top, bar, points int }

var geometries = map[chart.Form]geometry{
	chart.Main:    {height: 40, top: 16, bar: 22, points: 8},
	chart.Minor:   {height: 22, top: 3, bar: 16, points: 11},
	chart.Plain:   {height: 26, top: 4, bar: 18, points: 13},
	chart.Compact: {height: 26, top: 3, bar: 16, points: 11},
	chart.Gauge:   {height: 50, top: 4, bar: 42, points: 8},
	chart.Tall:    {height: 84, top: 6, bar: 74, points: 8},
}

// box returns the top and the height of a bar.
func box(lane *chart.Lane, fact *chart.Fact) (y, height int) {
	g := geometries[lane.Form]
	switch {
	case fact.Track == chart.Strip:
		return g.top + g.bar + 1, 3
	case fact.Track == chart.Unwatched:
		return 0, g.height
	case fact.State == chart.Outage:
		return g.top + g.bar - 18, 18 // at the foot, where none is
	case fact.State == chart.Passed:
		return g.top + 1, g.bar - 2
	case fact.Level > 0:
		height = max(int(fact.Level*float32(g.bar)), 2)
		return g.top + g.bar - height, height
	}
	return g.top, g.bar
}

// filled returns the top and the height of the part of a gauge's bar that is there.
func filled(lane *chart.Lane, fact *chart.Fact) (y, height int) {
	g := geometries[lane.Form]
	height = int(fact.Filled * float32(g.bar))
	return g.top + g.bar - height, height
}

// labelIndent returns how far a label starts from its mark's left end.
func labelIndent(lane *chart.Lane, fact *chart.Fact) string {
	switch {
	case fact.State.Look().Shape == chart.Flag:
		return "13"
	case fact.Track == chart.Points || lane.Form == chart.Compact:
		return "9"
	}
	return "5"
}

// baseline returns where a bar's label sits.
func baseline(fact *chart.Fact, top, height int) int {
	if fact.Track == chart.Unwatched {
		return 12
	}
	return top + min(height, 22)/2 + 4
}

// texture returns the pattern drawn over a bar, so that neither state nor basis rests on colour alone.
func texture(fact *chart.Fact) string {
	switch {
	case fact.State == chart.Backoff || fact.State == chart.Blocked:
		return "stripes"
	case fact.State == chart.Unchecked || fact.State == chart.Lost:
		return "dots"
	case fact.Basis == timeline.Counted:
		return "comb"
	}
	return ""
}

func markClass(m chart.Mark) string {
	if m.Fact.Basis == timeline.Inferred {
		return "m " + string(m.Fact.State) + " inferred"
	}
	return "m " + string(m.Fact.State)
}
