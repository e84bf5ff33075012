package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"podline/internal/query/overview"
	"podline/internal/render/chart"
	"podline/web/templates"
)

func (s *Server) storyPage(c echo.Context) error {
	ctx, view := s.view(c)
	site := s.site(c)
	detail, err := view.Overview.Story(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	if detail.ID != c.Param("id") {
		// The two may yet prove to be apart, so this is not for good.
		return c.Redirect(http.StatusFound, string(site.URL("/stories/"+detail.ID, "tz", site.Query.Get("tz"))))
	}
	window := detail.Window()
	frame := chart.Frame{Clock: chart.Clock{Zone: site.Zone, Now: detail.Now}, From: window.From, To: window.To, Width: plotWidth(c)}
	return show(c, site, templates.StoryPage(templates.StoryView{Detail: detail, Site: site, Frame: frame}))
}

func (s *Server) listStories(c echo.Context) error { return list(s, c, (*overview.View).Stories) }
