package observation

import "time"

// A Moment is a time known to lie between two bounds. Times are in UTC, to the
// millisecond. A zero Earliest means "at any time before Latest".
type Moment struct {
	Earliest time.Time `json:"earliest,omitzero"`
	Latest   time.Time `json:"latest,omitzero"`
}

// At returns the Moment that is exactly t.
func At(t time.Time) Moment {
	t = Instant(t)
	return Moment{Earliest: t, Latest: t}
}

// Instant returns t as observations hold it, so that it survives storage unchanged.
func Instant(t time.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return time.UnixMilli(t.UnixMilli()).UTC()
}

// IsZero reports whether nothing is known of the time.
func (m Moment) IsZero() bool { return m.Latest.IsZero() }

// Exact reports whether the bounds meet.
func (m Moment) Exact() bool { return !m.IsZero() && m.Earliest.Equal(m.Latest) }

// Unanchored stands for the time of a paste that gives only ages. It predates
// Kubernetes, so no real time can be mistaken for one reckoned from it.
var Unanchored = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// IsRelative reports whether t was reckoned from Unanchored.
func IsRelative(t time.Time) bool {
	return !t.IsZero() && t.Before(Unanchored.AddDate(1, 0, 0))
}
