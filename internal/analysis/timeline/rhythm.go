package timeline

import (
	"slices"
	"time"
)

const (
	rhythmRuns = 3  // fewer endings are a coincidence
	rhythmSpan = 12 // only the latest endings say what it does now
)

// rhythm says when runs end, if most of the latest do so at one time of day or one age.
func rhythm(runs []Run) string {
	var ages []time.Duration
	var ends []time.Time
	for _, run := range slices.Backward(runs) {
		if age, ok := run.Lasted(); ok && run.Cause != CauseStopped && len(ages) < rhythmSpan {
			ages, ends = append(ages, age), append(ends, run.EndedAt)
		}
	}
	if len(ages) < rhythmRuns {
		return ""
	}
	if near, ok := dailyTime(ends); ok {
		return "daily near " + near.Format("15:04") + " UTC"
	}
	slices.Sort(ages)
	typical := ages[len(ages)/2]
	tolerance := max(typical/10, clockSlack)
	alike := 0
	for _, age := range ages {
		if (age - typical).Abs() <= tolerance {
			alike++
		}
	}
	if alike < rhythmRuns || alike*4 < len(ages)*3 {
		return ""
	}
	age := "after about " + Duration(roughly(typical))
	if typical < clockSlack {
		age = "at once"
	}
	if alike < len(ages) {
		return "mostly " + age
	}
	return age
}

// dailyTime returns the time of day at which the endings, newest first, all lie on different days.
func dailyTime(ends []time.Time) (time.Time, bool) {
	const day, tolerance = 24 * time.Hour, 15 * time.Minute
	var total time.Duration
	for i, end := range ends[1:] {
		apart := ends[0].Sub(end)
		drift := apart.Round(day) - apart
		if drift.Abs() > tolerance || ends[i].Sub(end) < day/2 {
			return time.Time{}, false
		}
		total += drift
	}
	return ends[0].Add(total / time.Duration(len(ends))).Round(5 * time.Minute), true
}

func roughly(d time.Duration) time.Duration {
	switch {
	case d >= 2*time.Hour:
		return d.Round(time.Hour)
	case d >= 2*time.Minute:
		return d.Round(time.Minute)
	}
	return d
}
