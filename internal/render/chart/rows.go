package chart

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"podline/internal/analysis/timeline"
)

// A Row is a fact with its lane.
type Row struct {
	*Fact
	Lane  *Lane
	Group *Group
}

// Lanes yields every lane with its group, the folded ones too.
func Lanes(groups []*Group) iter.Seq2[*Group, *Lane] {
	return func(yield func(*Group, *Lane) bool) {
		for _, group := range groups {
			for _, lane := range group.Lanes {
				if !yield(group, lane) {
					return
				}
				for _, folded := range lane.Alike {
					if !yield(group, folded) {
						return
					}
				}
			}
		}
	}
}

// rowsIn yields the facts that touch the window, a lane at a time.
// A folded lane would only repeat the rows of the lane above it, and has none.
func rowsIn(groups []*Group, window timeline.Span) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for _, group := range groups {
			for _, lane := range group.Lanes {
				for i := range lane.Facts {
					fact := &lane.Facts[i]
					if !fact.Echo && fact.Overlaps(window) && !yield(Row{fact, lane, group}) {
						return
					}
				}
			}
		}
	}
}

// FirstRows returns the start of the table of the facts that touch the window, in the order that they
// began, and how many rows it has in all. A page shows few of a long history's, so the rest are never sorted.
func FirstRows(groups []*Group, window timeline.Span, wanted int) (rows []Row, total int) {
	tooLate := int64(math.MaxInt64)
	for row := range rowsIn(groups, window) {
		total++
		if row.start() >= tooLate {
			continue
		}
		rows = append(rows, row)
		if wanted > 0 && len(rows)/2 >= wanted {
			rows = byStart(rows)[:wanted]
			tooLate = rows[wanted-1].start()
		}
	}
	return byStart(rows)[:min(wanted, len(rows))], total
}

// PlaceOf returns how many rows of that table come before a fact's, or -1 if it has none.
func PlaceOf(fact *Fact, groups []*Group, window timeline.Span) int {
	before, found := 0, false
	for row := range rowsIn(groups, window) {
		found = found || row.Fact == fact
		if row.start() < fact.start() || (row.start() == fact.start() && !found) {
			before++
		}
	}
	if !found {
		return -1
	}
	return before
}

func (f *Fact) start() int64 { return f.From.UnixMilli() }

// byStart is a stable sort that leaves the facts alone: a long history has too many to look each up at every step.
func byStart(rows []Row) []Row {
	type key struct{ start, place int64 }
	keys := make([]key, len(rows))
	for i, row := range rows {
		keys[i] = key{row.start(), int64(i)}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Compare(a.place, b.place)
	})
	sorted := make([]Row, len(rows))
	for i, k := range keys {
		sorted[i] = rows[k.place]
	}
	return sorted
}
