// Package when reads times and zones the way people type them.
package when

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Zone returns the time zone with an IANA name, such as Europe/Madrid.
func Zone(name string) (*time.Location, error) {
	name = strings.ReplaceAll(strings.TrimSpace(name), " ", "_")
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%q is not a time zone; give UTC or a name such as Europe/Madrid", name)
	}
	return zone, nil
}

var (
	relative = regexp.MustCompile(`^(?:now ?([-+ ]) ?|-|last )?((?:\d+ ?[a-z]+ ?)+?)(?: ?ago)?$`)
	units    = regexp.MustCompile(`(\d+) ?(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?|(w)(?:eeks?)?) ?`)

	// In an address, the plus of an offset arrives as a space.
	lostPlus = regexp.MustCompile(`(T[\d:.]+) (\d\d:?\d\d)$`)

	absoluteLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00",
		"2006-01-02 15:04:05 -0700", "2006-01-02 15:04:05 -0700 MST", time.RFC1123Z, "2006-01-02 15:04:05 UTC", "2006-01-02 15:04 UTC"}
	dateLayouts  = []string{time.DateOnly, "2006/01/02", "2 Jan 2006", "Jan 2 2006", "2 January 2006", "2 Jan", "Jan 2", "2 January", "January 2"}
	clockAtEnd   = regexp.MustCompile(`(?i)(?:^|[ T])(\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)$`)
	clockLayouts = []string{time.TimeOnly, "15:04", "3:04pm", "3:04 pm", "3:04:05pm", "3:04:05 pm"}
)

// Parse reads a time: now-1h, 90m ago, 14:05, yesterday 23:00, 2026-03-01 09:30, RFC 3339,
// or Unix seconds or milliseconds. One that names no offset is in the zone.
func Parse(text string, now time.Time, zone *time.Location) (time.Time, error) {
	text = strings.Join(strings.Fields(text), " ")
	t, err := parse(text, now, zone)
	switch {
	case errors.Is(err, errUnreadable):
		return t, fmt.Errorf("%q is not a time; give one such as now-1h, 14:05, 2026-03-01 09:30 or 2026-03-01T09:30:00Z", text)
	case err != nil:
		return t, fmt.Errorf("%q %w", text, err)
	case t.Year() < 1970 || t.Year() > 2200:
		return t, fmt.Errorf("%q is not between 1970 and 2200", text)
	}
	return t.UTC(), nil
}

var errUnreadable = errors.New("unreadable")

func parse(text string, now time.Time, zone *time.Location) (time.Time, error) {
	lower := strings.ToLower(text)
	if lower == "now" {
		return now, nil
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return unix(number)
	}
	if match := relative.FindStringSubmatch(lower); match != nil {
		if length, err := model.ParseDuration(units.ReplaceAllString(match[2], "$1$2$3$4$5$6")); err == nil {
			if match[1] == "+" || match[1] == " " {
				return now.Add(time.Duration(length)), nil
			}
			return now.Add(-time.Duration(length)), nil
		}
	}
	if t, ok := inAnyLayout(absoluteLayouts, lostPlus.ReplaceAllString(text, "$1+$2")); ok {
		return t, nil
	}
	return onTheWall(text, now.In(zone))
}

func unix(number int64) (time.Time, error) {
	const year1973, asMilliseconds = 1e8, 1e11
	switch {
	case number >= asMilliseconds:
		return time.UnixMilli(number), nil
	case number >= year1973:
		return time.Unix(number, 0), nil
	}
	return time.Time{}, errUnreadable
}

func inAnyLayout(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// onTheWall reads a date, a time of day or both, in the zone of now.
func onTheWall(text string, now time.Time) (time.Time, error) {
	var clock time.Time
	if match := clockAtEnd.FindStringSubmatch(text); match != nil {
		var ok bool
		if clock, ok = inAnyLayout(clockLayouts, strings.ToLower(match[1])); !ok {
			return clock, errUnreadable
		}
		text = strings.TrimSuffix(text, match[0])
	} else if text == "" {
		return clock, errUnreadable
	}
	date, ok := dateOf(strings.ReplaceAll(text, ",", ""), now)
	if !ok {
		return date, errUnreadable
	}
	t := time.Date(date.Year(), date.Month(), date.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), now.Location())
	return t, checkOccursOnce(t, clock)
}

func dateOf(text string, now time.Time) (time.Time, bool) {
	switch strings.ToLower(text) {
	case "", "today":
		return now, true
	case "yesterday":
		return now.AddDate(0, 0, -1), true
	}
	date, ok := inAnyLayout(dateLayouts, text)
	if ok && date.Year() == 0 {
		// With no year, the latest such day is meant.
		if date = date.AddDate(now.Year(), 0, 0); date.After(now.AddDate(0, 0, 1)) {
			date = date.AddDate(-1, 0, 0)
		}
	}
	return date, ok
}

// checkOccursOnce refuses a time of day that a daylight-saving change skips or repeats.
func checkOccursOnce(t, clock time.Time) error {
	if t.Hour() != clock.Hour() || t.Minute() != clock.Minute() {
		return fmt.Errorf("does not occur in %s, where the clocks go forward then", t.Location())
	}
	for _, shift := range []time.Duration{-time.Hour, -30 * time.Minute, 30 * time.Minute, time.Hour} {
		if other := t.Add(shift); other.Format(time.DateTime) == t.Format(time.DateTime) {
			return fmt.Errorf("occurs twice in %s, where the clocks go back then; give %s or %s",
				t.Location(), t.Format(time.RFC3339), other.Format(time.RFC3339))
		}
	}
	return nil
}
