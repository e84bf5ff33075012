// Package chart turns timelines into lanes of facts, and facts into positioned marks.
//
// It is pure. A page, a table, a standalone SVG and a terminal all show the same
// lanes, so they cannot disagree.
package chart

import (
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A Group is lanes that belong under one heading.
type Group struct {
	Title, Detail string

	// Subject is what the heading names, if it has a page.
	Subject *timeline.Object
	Lanes   []*Lane

	// Plots are a container's vitals, which go under its lanes.
	Plots []*Plot
}

// A Lane is one row of a chart.
type Lane struct {
	// ID is the lane's name in an address; see LaneID.
	ID string

	Label, Detail string
	Subject       *timeline.Object // what the label names, if it has a page
	Pod           *timeline.Pod    // whose runs it holds, if any
	Form          Form

	// Note stands in for facts where there can be none: "none configured".
	Note string

	Facts []Fact // each track's in order

	// Alike are lanes that show the same as this one, and are folded under it.
	Alike []*Lane
}

// Form is how a lane is drawn.
type Form string

// The forms of a lane.
const (
	Main    Form = "main"    // a container's runs
	Minor   Form = "minor"   // what belongs to the lane above
	Plain   Form = "plain"   // a condition, a Service, events
	Compact Form = "compact" // a whole pod
	Tall    Form = "tall"    // a number over time
	Gauge   Form = "gauge"   // a number against the one that is wanted
)

// LaneID returns the ID of a pod's lane, or of a lane that belongs to no pod if the UID is empty.
func LaneID(podUID string, lane timeline.Lane) string {
	const enough = 8
	if podUID == "" {
		return string(lane)
	}
	return podUID[max(0, len(podUID)-enough):] + "~" + string(lane)
}

// A Track is a layer within a lane. Facts merge only with others of their track.
type Track uint8

// The tracks, from the bottom layer up.
const (
	Bars Track = iota
	Strip
	Alerts
	Unwatched
	Points
)

// A Fact is one thing that happened: a row of the table, and a mark or part of one.
type Fact struct {
	timeline.Span
	Track Track
	State State
	Basis timeline.Basis

	// Count is how many runs, probes or events it stands for.
	Count int

	// Level is its share of a tall lane's height. For replicas that is those wanted, and Filled those available.
	Level, Filled float32

	// Echo is set where another fact of the lane already makes the table's row.
	Echo bool

	// number tells it from the lane's other facts that begin in the same millisecond. It counts from 1.
	number int32

	// source is what the words are made from, when they are needed.
	source any
}

// point returns something that was observed at one moment.
func point(at time.Time, state State, source any) Fact {
	return Fact{Span: timeline.Between(at, at), Track: Points, State: state, Basis: timeline.Observed, Count: 1, source: source}
}

// bar returns something that was observed to last.
func bar(span timeline.Span, track Track, state State, source any) Fact {
	return Fact{Span: span, Track: track, State: state, Basis: timeline.Observed, source: source}
}

// newFacts has room for so many facts and some gaps, since adding one to a full lane would copy all its history.
func newFacts(count int) []Fact {
	const usualGaps = 8
	return make([]Fact, 0, count+usualGaps)
}

// hatch adds the gaps in a resource that the lane is drawn from.
func (l *Lane) hatch(t *timeline.Timeline, p *timeline.Pod, resource observation.Resource) *Lane {
	for i := range t.Gaps {
		if gap := &t.Gaps[i]; gap.Hides(resource, p) {
			for _, span := range (timeline.Spans{gap.Span}).Within(timeline.Spans{p.Life}) {
				l.Facts = append(l.Facts, Fact{Span: span, Track: Unwatched, State: Gap, source: gap})
			}
		}
	}
	return l
}

// Troubled reports whether the lane shows something that a reader is looking for.
func (l *Lane) Troubled() bool {
	return slices.ContainsFunc(l.Facts, func(f Fact) bool { return f.State.Troubled() })
}
