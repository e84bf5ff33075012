// Package chart turns timelines into lanes of facts, and facts into positioned marks.
//
// It is pure. A page, a table, a standalone SVG and a terminal all show the same
// lanes, so they cannot disagree.
package chart

import (
	"strconv"
	"strings"
	"time"

	"podline/internal/observation"
	"podline/internal/timeline"
)

// A Group is lanes that belong under one heading.
type Group struct {
	Title, Detail string

	// Subject is what the heading names, if it has a page.
	Subject *timeline.Object
	Lanes   []*Lane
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

	// Level is its share of a tall lane's height.
	Level float32

	// Echo is set where another fact of the lane already makes the table's row.
	Echo bool

	// source is what the words are made from, when they are needed.
	source any
}

// Key names a fact's place, as the address of a selection.
type Key struct {
	Lane string
	At   time.Time
}

func (k Key) String() string { return k.Lane + "@" + strconv.FormatInt(k.At.UnixMilli(), 10) }

// ParseKey reads what Key.String writes.
func ParseKey(text string) (Key, bool) {
	i := strings.LastIndex(text, "@")
	millis, err := strconv.ParseInt(text[i+1:], 10, 64)
	if i < 0 || err != nil {
		return Key{}, false
	}
	return Key{Lane: text[:i], At: time.UnixMilli(millis).UTC()}, true
}

// KeyOf returns the place that evidence points to.
func KeyOf(e timeline.Evidence) Key { return Key{LaneID(e.Pod, e.Lane), e.At} }

// A Row is a fact with its lane.
type Row struct {
	*Fact
	Lane  *Lane
	Group *Group
}

// Key returns the address that selects the row. It lies just inside a span, where no neighbour touches it.
func (r Row) Key() Key {
	if r.Open || r.To.After(r.From) {
		return Key{r.Lane.ID, r.From.Add(time.Millisecond)}
	}
	return Key{r.Lane.ID, r.From}
}

// Rows returns the facts that touch the window as a table, in the order that they began.
func Rows(groups []*Group, window timeline.Span) []Row {
	most := 0
	for _, group := range groups {
		for _, lane := range group.Lanes {
			most += len(lane.Facts)
		}
	}
	rows := make([]Row, 0, most)
	for _, group := range groups {
		for _, lane := range group.Lanes {
			for i := range lane.Facts {
				if fact := &lane.Facts[i]; !fact.Echo && fact.Overlaps(window) {
					rows = append(rows, Row{fact, lane, group})
				}
			}
		}
	}
	return byStart(rows, func(r Row) time.Time { return r.From })
}

// Answers reports whether a key means the lane. Where a pod is drawn as one
// lane, any of that pod's lanes means that one.
func (l *Lane) Answers(key Key) bool {
	pod := key.Lane[:strings.IndexByte(key.Lane, '~')+1]
	return l.ID == key.Lane || (pod != "" && l.Form == Compact && strings.HasPrefix(l.ID, pod))
}

// Find returns the fact nearest to a key.
func Find(groups []*Group, key Key, now time.Time) (found Row, ok bool) {
	var least time.Duration
	for _, group := range groups {
		for _, lane := range group.Lanes {
			if !lane.Answers(key) {
				continue
			}
			for i := range lane.Facts {
				fact := &lane.Facts[i]
				if fact.Echo || (fact.Track == Unwatched && !key.At.Equal(Row{Fact: fact, Lane: lane}.Key().At)) {
					continue
				}
				// Among facts that hold the time, the one that begins or ends nearest to it is meant.
				distance := min(key.At.Sub(fact.From).Abs(), key.At.Sub(fact.End(now)).Abs())
				if !fact.Contains(key.At) {
					distance += 24 * time.Hour
				}
				if !ok || distance < least || (distance == least && fact.State.Rank() > found.State.Rank() && fact.Track != Bars) {
					found, least, ok = Row{fact, lane, group}, distance, true
				}
			}
		}
	}
	return found, ok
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
