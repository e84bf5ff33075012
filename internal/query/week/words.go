package week

import (
	"cmp"
	"fmt"
	"time"

	"podline/internal/analysis/timeline"
)

// Columns name the cells of a row.
var Columns = []string{"Without endpoints", "Restarts", "Near misses"}

// A Cell is one figure in both ranges. Trend is positive where it got worse. Before is empty if it is not known.
type Cell struct {
	This, Before string
	Trend        int
}

func (c Cell) String() string {
	if c.Before == "" {
		return c.This
	}
	return c.This + " (" + c.Before + ")"
}

// Name returns the workload as kubectl would be given it, after its namespace.
func (r Row) Name() string {
	return r.Workload.Namespace + " " + r.Workload.Kind + "/" + r.Workload.Name
}

// Cells words a row. Nothing is compared with a range that was not watched.
func (r *Review) Cells(row Row) []Cell {
	count := func(n int64) string { return timeline.Number(int(n)) }
	cells := []Cell{
		cellOf(row.This.WithoutEndpoints, row.Before.WithoutEndpoints, timeline.Duration),
		cellOf(row.This.Restarts, row.Before.Restarts, count),
		cellOf(row.This.NearMisses, row.Before.NearMisses, count),
	}
	if !r.Before.IsKnown() {
		for i := range cells {
			cells[i].Before, cells[i].Trend = "", 0
		}
	}
	return cells
}

func cellOf[T int64 | time.Duration](this, before T, word func(T) string) Cell {
	return Cell{word(this), word(before), cmp.Compare(this, before)}
}

// Caveats says what the figures leave out.
func (r *Review) Caveats() []string {
	var caveats []string
	for i, period := range []Period{r.This, r.Before} {
		name := []string{"this range", "the range before"}[i]
		switch {
		case !period.IsKnown():
			caveats = append(caveats, fmt.Sprintf("Nothing is known of %s.", name))
		case period.Unwatched > period.To.Sub(period.From)/100:
			known := period.To.Sub(period.From) - period.Unwatched
			caveats = append(caveats, fmt.Sprintf("Only %s of %s is known.", timeline.Duration(known), name))
		}
	}
	if r.Total > len(r.Rows) {
		caveats = append(caveats, fmt.Sprintf("These are the first %d of %s.", len(r.Rows), timeline.Plural(r.Total, "workload")))
	}
	return caveats
}
