package overview

import (
	"context"
	"math"
	"time"

	"podline/internal/store/stored"
)

// A Histogram is restarts and probe failures over time. Bucket i starts at From
// plus i Steps; the first and last may reach beyond the range. The harmless probe
// failures of starting and stopping are left out.
type Histogram struct {
	From    time.Time
	Step    time.Duration
	Buckets []Count
}

// A Count is the restarts and probe failures of one bucket.
type Count = stored.Count

// overviewBuckets is about the most that a histogram has.
const overviewBuckets = 120

func newHistogram(f stored.Filter, most int) Histogram {
	const day = 24 * 60
	least := int(math.Ceil(f.To.Sub(f.From).Minutes() / float64(most)))
	minutes := (least + day - 1) / day * day
	for _, round := range []int{720, 360, 180, 120, 60, 30, 15, 10, 5, 2, 1} {
		if round >= least {
			minutes = round
		}
	}
	step := time.Duration(minutes) * time.Minute
	h := Histogram{From: f.From.UTC().Truncate(step), Step: step}
	h.Buckets = make([]Count, f.To.Sub(h.From)/step+1)
	return h
}

func (h *Histogram) add(at time.Time, count Count) {
	i := int(at.Sub(h.From) / h.Step)
	if !at.Before(h.From) && i < len(h.Buckets) {
		h.Buckets[i].Add(count)
	}
}

// Total returns the sum of the buckets.
func (h *Histogram) Total() Count {
	var total Count
	for _, count := range h.Buckets {
		total.Add(count)
	}
	return total
}

func (v *View) histogram(ctx context.Context, f stored.Filter, troubles []stored.Trouble) (Histogram, error) {
	h := newHistogram(f, overviewBuckets)
	var workloads []stored.ID
	// A search has found only troubled subjects. To read their workloads' counts is quicker than to read all, if they are few.
	const few = 600
	if f.Code != "" || (f.Subjects != nil && len(troubles) <= few) {
		workloads = workloadsOf(troubles)
	}
	err := v.store.Counts(ctx, f, workloads, h.Step, func(_ stored.ID, at time.Time, count Count) { h.add(at, count) })
	return h, err
}
