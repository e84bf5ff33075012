package server

import (
	"cmp"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/base/when"
	"podline/internal/query/overview"
	"podline/internal/render/chart"
	"podline/web/templates"
)

// pageRange returns the range in a page's address. A bad one is noted, and the page chooses its own.
func pageRange(site *templates.Site, now time.Time) (from, to time.Time) {
	from, to, err := parseRange(site.Query, now, site.Zone)
	if noteProblem(site, err) {
		return time.Time{}, time.Time{}
	}
	return from, to
}

// resolvedAddress returns the page's address with instants for the times that were typed
// by the wall's clock, if it has any. It then means the same moments in any zone and on any day.
func resolvedAddress(site *templates.Site, now time.Time) (templ.SafeURL, bool) {
	from, to, err := parseRange(site.Query, now, site.Zone)
	if err != nil || site.Problems["tz"] != "" {
		return "", false // the page shows the problem beside what was typed
	}
	var changes []string
	for name, instant := range map[string]time.Time{"from": from, "to": to} {
		if when.NeedsZone(site.Query.Get(name)) {
			changes = append(changes, name, templates.Instant(instant))
		}
	}
	return site.Here(changes...), len(changes) > 0
}

func (s *Server) resolvingTypedTimes(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !when.NeedsZone(c.QueryParam("from")) && !when.NeedsZone(c.QueryParam("to")) {
			return next(c)
		}
		// In an import, a time of day means the recording's day.
		ctx, view := s.view(c)
		now, err := view.Overview.LastRecorded(ctx, overview.Filter{Cluster: c.QueryParam("cluster"), Namespace: pathName(c, "namespace")})
		if err != nil {
			now = s.Now() // the page reports it
		}
		if address, ok := resolvedAddress(s.site(c), now); ok {
			return redirect(c, address)
		}
		return next(c)
	}
}

// narrow zooms an incident's document in to a range, and reports whether the range had to be cut to fit.
// Outside what was saved nothing is known, which must not look like nothing happening.
func narrow(doc *document.Document, from, to time.Time, zone *time.Location) (wasCut bool, err error) {
	if from.IsZero() && to.IsZero() {
		return false, nil
	}
	saved := timeline.Between(doc.From, cmp.Or(doc.To, doc.Now))
	asked := timeline.Between(cmp.Or(from, saved.From), cmp.Or(to, saved.To))
	within := timeline.Spans{asked}.Within(timeline.Spans{saved})
	if len(within) == 0 {
		field := "from"
		if from.IsZero() {
			field = "to"
		}
		held := chart.FrameOf(doc, zone, 0)
		return false, invalid(field, "this range lies outside the incident, which runs from %s to %s", held.Full(held.From),
			held.Full(saved.To))
	}
	doc.Narrow(within[0])
	return !(timeline.Spans{saved}).Covers(asked), nil
}
