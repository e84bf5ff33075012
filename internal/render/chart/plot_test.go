package chart

import (
	"strings"
	"testing"
	"time"

	"podline/internal/observation"
	"podline/internal/observation/vitals"
)

func plotFrame(length time.Duration) Frame {
	from := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	return Frame{Clock: Clock{Zone: time.UTC, Now: from.Add(length)}, From: from, To: from.Add(length), Width: 100}
}

func TestAPlotIsCutAtTheFrameAndBrokenAtAGap(t *testing.T) {
	frame := plotFrame(100 * time.Second)
	at := func(seconds int) time.Time { return frame.From.Add(time.Duration(seconds) * time.Second) }
	plot := &Plot{Limit: 100, LimitName: "limit", format: vitals.Cores, Line: []observation.Point{
		{At: at(-10), Value: 0}, {At: at(10), Value: 40}, {At: at(90), Value: 50, AfterGap: true}, {At: at(110), Value: 70},
	}}
	d := plot.Draw(frame)
	if want := "M0.0 80.0L0.0 80.0L10.0 60.0M90.0 50.0L90.0 50.0L100.0 40.0"; d.Line != want {
		t.Errorf("the line is %s, want %s", d.Line, want)
	}
	var values []string
	for _, column := range Columns(frame) {
		if text := plot.Describe(&column); text != "" {
			values = append(values, text)
		}
	}
	if len(values) != 2 || !strings.HasSuffix(values[0], "40m, 40% of its limit") {
		t.Errorf("the values under the pointer are %q, want none in the gap", values)
	}
}

func TestALongPlotKeepsItsSpikeInFewSpots(t *testing.T) {
	frame := plotFrame(100_000 * time.Second)
	plot := &Plot{format: vitals.Cores}
	for i := range 100_000 {
		plot.Line = append(plot.Line, observation.Point{At: frame.From.Add(time.Duration(i) * time.Second), Value: int64(i % 7), AfterGap: i%30 == 0})
	}
	plot.Line[54_321].Value = 1000
	line := plot.Draw(frame).Line
	if spots := strings.Count(line, "L"); spots > 4*frame.Width || !strings.Contains(line, "L54.3 0.0") {
		t.Errorf("it has %d spots, or has lost its spike", spots)
	}
}
