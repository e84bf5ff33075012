package when

import "time"

// ParseEnd reads the end of a range that begins at from, which may be zero.
// A bare time of day is then the first such time after from, so 23:50 to 00:07 crosses midnight.
func ParseEnd(text string, from, now time.Time, zone *time.Location) (time.Time, error) {
	// A range of more than a day was not begun with a time of day.
	if from.IsZero() || !isTimeOfDay(tidy(text)) || now.Sub(from) > 24*time.Hour {
		return Parse(text, now, zone)
	}
	return Parse(text, from.In(zone).AddDate(0, 0, 1).Add(-time.Millisecond), zone)
}

func isTimeOfDay(text string) bool { return text != "" && clockAtEnd.FindString(text) == text }
