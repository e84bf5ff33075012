package chart

import (
	"strings"
	"time"

	"podline/internal/analysis/timeline"
)

// A Clock tells times as a reader wants them.
type Clock struct {
	Zone *time.Location
	Now  time.Time

	// Relative tells them by their distance from Now, for a paste that gave only ages.
	Relative bool
}

// ClockOf returns the clock for a timeline.
func ClockOf(t *timeline.Timeline, zone *time.Location) Clock {
	return Clock{Zone: zone, Now: t.Now, Relative: t.Relative}
}

// Time returns a time of day, with its date and year where they are not those of Now.
func (c Clock) Time(t time.Time) string {
	if c.Relative {
		return c.before(t)
	}
	t, now := t.In(c.Zone), c.Now.In(c.Zone)
	switch {
	case t.Year() != now.Year():
		return t.Format("2 Jan 2006 15:04:05")
	case t.YearDay() != now.YearDay():
		return t.Format("2 Jan 15:04:05")
	}
	return t.Format(time.TimeOnly)
}

// Dated returns a time with its date.
func (c Clock) Dated(t time.Time) string {
	if c.Relative {
		return c.before(t)
	}
	return t.In(c.Zone).Format(time.DateTime)
}

// Full returns a time with its date and zone.
func (c Clock) Full(t time.Time) string {
	if c.Relative {
		return c.before(t)
	}
	return t.In(c.Zone).Format("2006-01-02 15:04:05 MST")
}

func (c Clock) before(t time.Time) string {
	switch distance := c.Now.Sub(t); {
	case distance.Abs() < time.Second:
		return "at the paste"
	case distance < 0:
		return timeline.Duration(-distance) + " after the paste"
	default:
		return timeline.Duration(distance) + " before"
	}
}

// Span returns when something was, and for how long.
func (c Clock) Span(s timeline.Span) string {
	switch {
	case s.Open:
		return "since " + c.Time(s.From) + " (" + timeline.Duration(s.Length(c.Now)) + ")"
	case c.Time(s.From) == c.Time(s.To):
		return c.Time(s.From)
	}
	from, to := c.Ends(s.From, s.To)
	return from + " to " + to + " (" + timeline.Duration(s.Length(c.Now)) + ")"
}

// Ends returns the two times of a range. If the first has a date, so has the second.
func (c Clock) Ends(from, to time.Time) (string, string) {
	first, last := c.Time(from), c.Time(to)
	switch {
	case c.Relative:
		last = strings.TrimPrefix(last, "at ")
	case len(first) > len(last):
		last = to.In(c.Zone).Format("2 Jan ") + last
	}
	return first, last
}

// ZoneLabel names a frame's days and its zone.
func (f Frame) ZoneLabel() string {
	if f.Relative {
		return f.ZoneName()
	}
	first, last := f.From.In(f.Zone), f.To.In(f.Zone)
	days := last.Format("2 Jan 2006")
	if first.Format("2 Jan 2006") != days {
		days = first.Format("2 Jan") + " – " + days
	}
	return days + " · " + f.ZoneName()
}

// ZoneName names the zone of a frame's times: by both its names, across a daylight-saving change.
func (f Frame) ZoneName() string {
	first, last := f.From.In(f.Zone).Format("MST"), f.To.In(f.Zone).Format("MST")
	switch {
	case f.Relative:
		return "before the paste"
	case first != last:
		return first + " → " + last
	}
	return first
}
