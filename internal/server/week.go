package server

import (
	"cmp"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"podline/internal/query/overview"
	"podline/internal/query/week"
	"podline/internal/render/chart"
	"podline/internal/render/export"
	"podline/web/templates"
)

func (s *Server) weekPage(c echo.Context) error {
	const length = 7 * 24 * time.Hour
	ctx, view := s.view(c)
	v := templates.WeekView{Site: s.site(c)}
	if v.Site.Query.Get("from")+v.Site.Query.Get("to") == "" {
		v.Site.Query.Set("from", "now-7d") // so that the menu says so
	}
	err := s.withUsableFilter(v.Site, func(typed overview.Filter) (err error) {
		filter := overview.Filter{Cluster: typed.Cluster, Namespace: typed.Namespace, To: cmp.Or(typed.To, s.Now())}
		if typed.To.IsZero() && typed.From.After(filter.To) {
			return invalid("from", "this range begins in the future")
		}
		filter.From = cmp.Or(typed.From, filter.To.Add(-length))
		v.Review, err = week.Reader{Overview: view.Overview}.Read(ctx, filter)
		return err
	})
	if err != nil {
		return err
	}
	v.Frame = chart.Frame{Clock: chart.Clock{Zone: v.Site.Zone, Now: s.Now()}, From: v.This.From, To: v.This.To}
	if c.QueryParam("format") == "markdown" && len(v.Site.Problems) == 0 {
		c.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="podline-week.md"`)
		return c.Blob(http.StatusOK, "text/markdown; charset=utf-8", []byte(export.Week(v.Review, v.Frame.Clock)))
	}
	v.Choices, err = view.Overview.Choices(ctx, v.Site.Query.Get("cluster"))
	if err != nil {
		return err
	}
	return show(c, v.Site, templates.WeekPage(v))
}
