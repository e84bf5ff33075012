// Package when reads times and zones the way people type them.
package when

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

var (
	relative = regexp.MustCompile(`^(?:now ?([-+ ]) ?|-|last )?((?:\d+ ?[a-z]+ ?)+?)(?: ?ago)?$`)
	units    = regexp.MustCompile(`(\d+) ?(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?|(w)(?:eeks?)?) ?`)

	// In an address, the plus of an offset arrives as a space.
	lostPlus = regexp.MustCompile(`(T[\d:.]+) (\d\d:?\d\d)$`)

	// Go prints a time, as Alertmanager's templates do, with its zone's name and perhaps a monotonic reading.
	printedByGo = regexp.MustCompile(`^(\S+) ([\d:.]+) (?:(-)|\+?)(\d{4}) \S+(?: m=.*)?$`)

	// Prometheus prints a timestamp as 1768046400.5 or 1.7680464e+09.
	number = regexp.MustCompile(`^\d+(?:\.\d+)?(?:e[+ ]?\d+)?$`)

	absoluteLayouts = []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00",
		"2006-01-02 15:04:05 -0700", time.RFC1123Z, "2006-01-02 15:04:05 UTC", "2006-01-02 15:04 UTC",
	}
	dateLayouts = []string{
		time.DateOnly, "2006/01/02", "2 Jan 2006", "Jan 2 2006", "2 January 2006", "2 Jan", "Jan 2", "2 January", "January 2",
	}
	clockAtEnd   = regexp.MustCompile(`(?i)(?:^|[ T])(\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)$`)
	clockLayouts = []string{time.TimeOnly, "15:04", "3:04pm", "3:04 pm", "3:04:05pm", "3:04:05 pm"}
)

// Parse reads a time: now-1h, 90m ago, 14:05, yesterday 23:00, 2026-03-01 09:30, RFC 3339,
// or Unix seconds or milliseconds. One that names no offset is in the zone. A bare time of day is the latest such time.
func Parse(text string, now time.Time, zone *time.Location) (time.Time, error) {
	text = tidy(text)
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

// NeedsZone reports whether a text is read from the wall's clock, and so means another moment to a reader elsewhere.
func NeedsZone(text string) bool {
	text = tidy(text)
	_, isRelative := distance(text)
	_, isAbsolute := instant(text)
	return text != "" && !isRelative && !isAbsolute
}

func tidy(text string) string { return strings.Join(strings.Fields(text), " ") }

func parse(text string, now time.Time, zone *time.Location) (time.Time, error) {
	if fromNow, ok := distance(text); ok {
		return now.Add(fromNow), nil
	}
	if t, ok := instant(text); ok {
		return t, nil
	}
	return onTheWall(text, now.In(zone))
}

// distance reads a time that is relative to now.
func distance(text string) (time.Duration, bool) {
	text = strings.ToLower(text)
	match := relative.FindStringSubmatch(text)
	if match == nil {
		return 0, text == "now"
	}
	length, err := model.ParseDuration(units.ReplaceAllString(match[2], "$1$2$3$4$5$6"))
	if match[1] == "+" || match[1] == " " {
		return time.Duration(length), err == nil
	}
	return -time.Duration(length), err == nil
}

// instant reads a time that is the same for everyone.
func instant(text string) (time.Time, bool) {
	if number.MatchString(text) {
		return unix(strings.ReplaceAll(text, " ", ""))
	}
	if parts := printedByGo.FindStringSubmatch(text); parts != nil {
		text = parts[1] + "T" + parts[2] + cmp.Or(parts[3], "+") + parts[4]
	}
	return inAnyLayout(absoluteLayouts, lostPlus.ReplaceAllString(text, "$1+$2"))
}

func unix(text string) (time.Time, bool) {
	const year1973, asMilliseconds, tooLate = 1e8, 1e11, 1e15
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || value < year1973 {
		return time.Time{}, false
	}
	if value < asMilliseconds {
		value *= 1000
	}
	return time.UnixMilli(int64(math.Round(min(value, tooLate)))), true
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
	dateText, clockText := text, "00:00"
	if match := clockAtEnd.FindStringSubmatch(text); match != nil {
		dateText, clockText = strings.TrimSuffix(text, match[0]), strings.ToLower(match[1])
	}
	clock, isClock := inAnyLayout(clockLayouts, clockText)
	date, isDate := dateOf(strings.ReplaceAll(dateText, ",", ""), now)
	if text == "" || !isClock || !isDate {
		return date, errUnreadable
	}
	on := func(day int) time.Time {
		return time.Date(date.Year(), date.Month(), day, clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), now.Location())
	}
	t := on(date.Day())
	if isTimeOfDay(text) && t.After(now) {
		t = on(date.Day() - 1)
	}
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
		date = date.AddDate(now.Year(), 0, 0)
		if date.After(now.AddDate(0, 0, 1)) {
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
