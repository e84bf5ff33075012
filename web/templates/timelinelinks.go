package templates

import (
	"net/url"
	"time"

	"github.com/a-h/templ"

	"podline/internal/analysis/timeline"
	"podline/internal/render/chart"
)

// selections are the starts of the addresses that select something. A chart has thousands of those.
type selections struct {
	inRange   string // keeps the page's range
	elsewhere string // leaves the range to be added
}

func selectionsOf(s *Site) selections {
	start := func(address templ.SafeURL) string {
		if address == "" {
			return "?"
		}
		return string(address) + "&"
	}
	return selections{
		inRange:   start(s.near("sel", "", rowsParam, "")),
		elsewhere: start(s.near("sel", "", rowsParam, "", "from", "", "to", "")),
	}
}

func (v *Timeline) selectURL(key chart.Key) templ.SafeURL {
	return templ.SafeURL(v.selections.inRange + "sel=" + url.QueryEscape(key.String()))
}

// showURL selects what evidence points to, and brings it into view.
func (v *Timeline) showURL(e timeline.Evidence) (templ.SafeURL, bool) {
	key := chart.KeyOf(e)
	switch {
	case v.Site == nil || e.At.IsZero() || e.Lane == "" || !v.hasLane(key):
		return "", false
	case v.Frame.Window().Contains(e.At):
		return v.selectURL(key), true
	}
	half := v.Frame.To.Sub(v.Frame.From) / 2
	return v.selectWithin(key, e.At.Add(-half), e.At.Add(half)), true
}

func (v *Timeline) selectWithin(key chart.Key, from, to time.Time) templ.SafeURL {
	return templ.SafeURL(v.selections.elsewhere + "from=" + millis(from) + "&sel=" + url.QueryEscape(key.String()) + "&to=" + millis(to))
}

func (v *Timeline) hasLane(key chart.Key) bool {
	for _, lane := range chart.Lanes(v.Groups) {
		if lane.Answers(key) {
			return true
		}
	}
	return false
}

// markURL selects a mark's fact, or zooms into a mark that stands for several.
func (v *Timeline) markURL(lane *chart.Lane, m chart.Mark) templ.SafeURL {
	key := chart.Row{Fact: m.Fact, Lane: lane}.Key()
	if m.Facts > 1 && m.Width < float64(v.Frame.Width)/4 && m.Span.Length(v.Frame.Now) > time.Minute {
		return v.fitURL(m.Span, key)
	}
	return v.selectURL(key)
}

func (v *Timeline) fitURL(span timeline.Span, key chart.Key) templ.SafeURL {
	margin := max(span.Length(v.Frame.Now)/4, 10*time.Second)
	return v.selectWithin(key, span.From.Add(-margin), span.End(v.Frame.Now).Add(margin))
}

// stepURL selects the row before or after the selected one.
func (v *Timeline) stepURL(by int) templ.SafeURL {
	i := v.selectedRow + by
	if i < 0 || i >= len(v.rows) {
		return ""
	}
	return v.selectURL(v.rows[i].Key())
}

// zoomURL scales the range about its middle and shifts it, both by shares of its length.
func (v *Timeline) zoomURL(scale, shift float64) templ.SafeURL {
	length := float64(v.Frame.To.Sub(v.Frame.From))
	middle := v.Frame.From.Add(time.Duration(length * (0.5 + shift)))
	half := max(time.Duration(length*scale/2), time.Second)
	return v.Site.near("from", millis(middle.Add(-half)), "to", millis(middle.Add(half)), rowsParam, "")
}
