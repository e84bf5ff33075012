package chart

import (
	"slices"
	"time"

	"podline/internal/analysis/timeline"
)

// A Tick is a labelled place on the time axis.
type Tick struct {
	X     float64
	Label string
}

const (
	day      = 24 * time.Hour
	tickRoom = 84 // pixels for each label
)

var tickSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 7 * day,
}

// Ticks returns the axis of a frame. Ticks fall on round times of the frame's
// zone, so a day with a daylight-saving change is drawn as long as it is.
func Ticks(frame Frame) []Tick {
	least := frame.To.Sub(frame.From) / time.Duration(max(frame.Width/tickRoom, 1))
	i, _ := slices.BinarySearch(tickSteps, least)
	step := (least + day).Truncate(day)
	if i < len(tickSteps) {
		step = tickSteps[i]
	}
	var ticks []Tick
	add := func(t time.Time, label string) {
		const halfLabel = 26
		if x := frame.Pixel(t); x >= halfLabel && x <= float64(frame.Width-halfLabel) {
			ticks = append(ticks, Tick{x, label})
		}
	}
	switch {
	case frame.Relative:
		for age := max(frame.Now.Sub(frame.To).Truncate(step), 0); age >= 0 && !frame.Now.Add(-age).Before(frame.From); age += step {
			add(frame.Now.Add(-age), "−"+timeline.Duration(age))
		}
	case step >= day:
		year, month, date := frame.From.In(frame.Zone).Date()
		for t := time.Date(year, month, date+1, 0, 0, 0, 0, frame.Zone); t.Before(frame.To); t = t.AddDate(0, 0, int(step/day)) {
			add(t, t.Format("2 Jan"))
		}
	default:
		// Every zone's offset is a whole number of quarter hours.
		stride := min(step, 15*time.Minute)
		if step == 10*time.Minute || step == 2*time.Minute {
			stride = step / 2
		}
		for t := frame.From.Truncate(stride).In(frame.Zone); t.Before(frame.To); t = t.Add(stride) {
			if label, round := tickLabel(t, step); round {
				add(t, label)
			}
		}
	}
	return ticks
}

func tickLabel(t time.Time, step time.Duration) (label string, round bool) {
	hour, minute, second := t.Clock()
	sinceMidnight := time.Duration(hour*3600+minute*60+second) * time.Second
	switch {
	case sinceMidnight%step != 0:
		return "", false
	case sinceMidnight == 0:
		return t.Format("2 Jan"), true
	case step < time.Minute:
		return t.Format(time.TimeOnly), true
	}
	return t.Format("15:04"), true
}
