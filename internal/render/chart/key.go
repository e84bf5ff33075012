package chart

import (
	"math"
	"strconv"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
)

// Key names a fact's place, as the address of a selection.
type Key struct {
	Lane string
	At   time.Time

	// Number picks one of the facts that begin then. Without it, the nearest fact is meant.
	Number int
}

func (k Key) String() string {
	text := k.Lane + "@" + strconv.FormatInt(k.At.UnixMilli(), 10)
	if k.Number > 0 {
		text += "." + strconv.Itoa(k.Number)
	}
	return text
}

// ParseKey reads what Key.String writes.
func ParseKey(text string) (Key, bool) {
	i := strings.LastIndex(text, "@")
	timeText, numberText, _ := strings.Cut(text[i+1:], ".")
	millis, err := strconv.ParseInt(timeText, 10, 64)
	if i < 0 || err != nil {
		return Key{}, false
	}
	number, _ := strconv.Atoi(numberText)
	return Key{Lane: text[:i], At: time.UnixMilli(millis).UTC(), Number: number}, true
}

// KeyOf returns the place that evidence points to.
func KeyOf(e timeline.Evidence) Key { return Key{Lane: LaneID(e.Pod, e.Lane), At: e.At} }

// Key returns the address that selects the row and no other.
func (r Row) Key() Key { return Key{Lane: r.Lane.ID, At: r.From, Number: int(r.number)} }

// makeKeysUnique gives each lane an ID of its own, and each row a number within its millisecond.
func makeKeysUnique(groups []*Group) {
	lanesByID := map[string]int{}
	for _, lane := range Lanes(groups) {
		lanesByID[lane.ID]++
		if n := lanesByID[lane.ID]; n > 1 {
			lane.ID += "-" + strconv.Itoa(n)
		}
		numberFacts(lane.Facts)
	}
}

func numberFacts(facts []Fact) {
	// Only a fact that begins no later than one before it can share its start. In most lanes, few do.
	sharable := map[int64]int32{}
	latest := int64(math.MinInt64)
	for i := range facts {
		if fact := &facts[i]; !fact.Echo {
			if fact.start() <= latest {
				sharable[fact.start()] = 0
			}
			latest = max(latest, fact.start())
		}
	}
	for i := range facts {
		if fact := &facts[i]; !fact.Echo {
			earlier, isSharable := sharable[fact.start()]
			fact.number = earlier + 1
			if isSharable {
				sharable[fact.start()] = fact.number
			}
		}
	}
}

// Answers reports whether a key means the lane. Where a pod is drawn as one
// lane, any of that pod's lanes means that one.
func (l *Lane) Answers(key Key) bool {
	pod := key.Lane[:strings.IndexByte(key.Lane, '~')+1]
	isWholePod := pod != "" && l.Form == Compact && strings.HasPrefix(l.ID, pod)
	holdsRollouts := l.ID == string(timeline.ChangesLane) && key.Lane == string(timeline.RolloutsLane)
	return l.ID == key.Lane || isWholePod || holdsRollouts
}

// Find returns the fact that a key names, or else the nearest.
func Find(groups []*Group, key Key, now time.Time) (nearest Row, ok bool) {
	var least time.Duration
	for group, lane := range Lanes(groups) {
		if !lane.Answers(key) {
			continue
		}
		for i := range lane.Facts {
			row := Row{&lane.Facts[i], lane, group}
			if key.names(row) {
				return row, true
			}
			// A key with a number names one fact. If that is out of the range, nothing else takes its place.
			if row.Echo || row.Track == Unwatched || (key.Number > 0 && !row.Contains(key.At)) {
				continue
			}
			distance := row.distance(key.At, now)
			if !ok || distance < least || (distance == least && row.outweighs(nearest.Fact)) {
				nearest, least, ok = row, distance, true
			}
		}
	}
	return nearest, ok
}

func (k Key) names(row Row) bool {
	return k.Number > 0 && k.Number == int(row.number) && k.Lane == row.Lane.ID && k.At.UnixMilli() == row.From.UnixMilli()
}

// distance is how far a time is from the fact's nearer end. A fact that holds the time is nearer than one that does not.
func (f *Fact) distance(at, now time.Time) time.Duration {
	// Evidence is often dated to the second, and so just before the trouble that it is about.
	if (f.State.Troubled() || f.State == Short) && f.Track == Bars && timeline.Between(at, at.Add(2*time.Second)).Contains(f.From) {
		return 0
	}
	distance := min(at.Sub(f.From).Abs(), at.Sub(f.End(now)).Abs())
	if !f.Contains(at) {
		distance += 24 * time.Hour
	}
	return distance
}

func (f *Fact) outweighs(other *Fact) bool {
	wasWell := other.Track == Bars && other.State.Rank() < Short.Rank()
	return (f.Track != Bars || wasWell) && f.State.Rank() > other.State.Rank()
}
