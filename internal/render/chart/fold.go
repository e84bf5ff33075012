package chart

import (
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Fold puts the healthy replicas that did the same in the frame under the first of them.
func Fold(groups []*Group, frame Frame) {
	const fewest = 5 // replicas, below which folding hides more than it saves
	for _, group := range groups {
		firsts := map[likeness]*Lane{}
		alike := map[*Lane][]*Lane{}
		for _, lane := range group.Lanes {
			like, isHealthy := likenessOf(lane, frame)
			switch first := firsts[like]; {
			case !isHealthy:
			case first == nil:
				firsts[like] = lane
			default:
				alike[first] = append(alike[first], lane)
			}
		}
		folded := map[*Lane]bool{}
		for first, others := range alike {
			if 1+len(others) < fewest {
				continue
			}
			first.Alike = others
			for _, lane := range others {
				folded[lane] = true
			}
		}
		group.Lanes = slices.DeleteFunc(group.Lanes, func(l *Lane) bool { return folded[l] })
	}
}

// A likeness is what healthy replicas must share to be folded together.
type likeness struct {
	workload observation.Ref
	left     bool
}

// longestStart is how long a healthy pod may take to become ready.
const longestStart = time.Minute

func likenessOf(lane *Lane, frame Frame) (like likeness, isHealthy bool) {
	p := lane.Pod
	if lane.Form != Compact || p == nil || p.Workload == nil {
		return likeness{}, false
	}
	if wasCutShort := p.RunsToCompletion() && p.Departure != nil && !p.Succeeded(); wasCutShort {
		return likeness{}, false
	}
	expected := timeline.Spans{timeline.Between(p.Life.From, p.Life.From.Add(longestStart))}
	if p.Departure != nil {
		expected = timeline.Unite(append(expected, timeline.Since(p.Departure.At)), 0)
	}
	wasWell := false
	for _, fact := range lane.Facts {
		isOrdinary := fact.State == Unready && expected.Covers(fact.Span)
		if fact.State.Troubled() && !isOrdinary && fact.Overlaps(frame.Window()) {
			return likeness{}, false
		}
		wasWell = wasWell || slices.Contains([]State{Ready, Unchecked, Serving, ListedReady, Finished}, fact.State)
	}
	return likeness{workload: *p.Workload, left: p.Departure != nil}, wasWell
}

// Keep leaves at most so many lanes, and returns how many it took out. The lanes of whole
// pods go first, and of those the untroubled. Folded lanes go before any other.
func Keep(groups []*Group, most int) (kept []*Group, dropped int) {
	const ranks = 4
	var byRank [ranks][]*Lane
	for _, group := range groups {
		for _, lane := range group.Lanes {
			rank := 2
			if lane.Form != Compact {
				rank = 0
			} else if lane.Troubled() {
				rank = 1
			}
			byRank[rank] = append(byRank[rank], lane)
			byRank[ranks-1] = append(byRank[ranks-1], lane.Alike...)
		}
	}
	lanes := slices.Concat(byRank[:]...)
	if len(lanes) <= most {
		return groups, 0
	}
	stays := map[*Lane]bool{}
	for _, lane := range lanes[:most] {
		stays[lane] = true
	}
	goes := func(l *Lane) bool { return !stays[l] }
	for _, group := range groups {
		group.Lanes = slices.DeleteFunc(group.Lanes, goes)
		for _, lane := range group.Lanes {
			lane.Alike = slices.DeleteFunc(lane.Alike, goes)
		}
	}
	return withoutEmpty(groups), len(lanes) - most
}

func withoutEmpty(groups []*Group) []*Group {
	return slices.DeleteFunc(groups, func(g *Group) bool { return len(g.Lanes) == 0 })
}
