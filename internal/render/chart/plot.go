package chart

import (
	"fmt"
	"slices"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/observation/vitals"
)

// A Plot is one of a container's vitals, drawn against its limit on the chart's axis.
type Plot struct {
	ID, Label string

	// Limit is zero where there is none. LimitName is what it is called: limit or timeout.
	Limit     int64
	LimitName string

	Line []observation.Point

	// Throttled and Pressure are percentages, drawn behind the line of CPU.
	Throttled, Pressure []observation.Point

	// Notable is set where a reader should see it unasked.
	Notable bool

	format func(int64) string
}

// plotsOf returns the plots that a container has readings for.
func plotsOf(p *timeline.Pod, c *timeline.Container) []*Plot {
	newPlot := func(measure observation.Measure, label string, limit int64, format func(int64) string) *Plot {
		return &Plot{
			ID: LaneID(p.UID, timeline.Lane("vitals/"+string(measure)+"/"+c.Name)), Label: label,
			Limit: limit, LimitName: "limit", Line: p.Line(c.Name, measure), format: format,
		}
	}
	memory := newPlot(observation.MemoryMeasure, "memory", vitals.Bytes(c.Spec.Limits.Memory), vitals.Size)
	memory.Notable = memory.nears(0.8) || slices.ContainsFunc(c.Runs, func(r timeline.Run) bool {
		growth, grows := vitals.GrowthOf(r.Usage, memory.Limit)
		return r.Cause == timeline.CauseOOM || r.Cause == timeline.CauseSignal || (grows && growth.IsLeak())
	})

	cpu := newPlot(observation.CPUMeasure, "CPU", vitals.Millicores(c.Spec.Limits.CPU), vitals.Cores)
	cpu.Throttled, cpu.Pressure = p.Line(c.Name, observation.ThrottledMeasure), p.Line(c.Name, observation.PressureMeasure)
	cpu.Notable = cpu.nears(0.8) || max(highest(cpu.Throttled), highest(cpu.Pressure)) >= 25

	plots := []*Plot{memory, cpu}
	for _, kind := range []observation.ProbeKind{observation.Liveness, observation.Readiness} {
		if probe := c.Spec.Probe(kind); probe != nil {
			latency := newPlot(observation.Measure(kind), string(kind)+" latency", probe.Timeout().Milliseconds(), vitals.Millis)
			killed := slices.ContainsFunc(c.Runs, func(r timeline.Run) bool { return r.Cause == timeline.Cause(kind) })
			latency.LimitName, latency.Notable = "timeout", latency.nears(0.5) || killed
			cpu.Notable = cpu.Notable || killed
			plots = append(plots, latency)
		}
	}
	return slices.DeleteFunc(plots, func(plot *Plot) bool { return len(plot.Line) == 0 })
}

func highest(points []observation.Point) int64 {
	var most int64
	for _, p := range points {
		most = max(most, p.Value)
	}
	return most
}

func (p *Plot) nears(share float64) bool {
	return p.Limit > 0 && float64(highest(p.Line)) >= share*float64(p.Limit)
}

// Scale says what the plot is drawn against: "limit 48 MiB", or else its highest value.
func (p *Plot) Scale() string {
	if p.Limit == 0 {
		return "no limit, up to " + p.format(highest(p.Line))
	}
	return p.LimitName + " " + p.format(p.Limit)
}

// Summary says in a few words what the plot shows: "memory up to 12 MiB of 64 MiB".
func (p *Plot) Summary() string {
	text := p.Label + " up to " + p.format(highest(p.Line))
	if p.Limit > 0 {
		text += " of " + p.format(p.Limit)
	}
	if throttled := highest(p.Throttled); throttled > 0 {
		text += fmt.Sprintf(", throttled up to %d%%", throttled)
	}
	return text
}
