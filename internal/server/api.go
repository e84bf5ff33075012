package server

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/base/refusal"
	"podline/internal/query/history"
	"podline/internal/query/overview"
	"podline/internal/render/export"
)

// parseZonedRange reads a query's range in the query's own zone.
func (s *Server) parseZonedRange(query url.Values) (from, to time.Time, err error) {
	zone, err := parseZone(query)
	if err != nil {
		return from, to, err
	}
	return parseRange(query, s.Now(), zone)
}

// parseRequest reads the subjects and range that a query names.
func (s *Server) parseRequest(c echo.Context, query url.Values) (request document.Request, err error) {
	if id := query.Get("story"); id != "" {
		ctx, view := s.view(c)
		detail, err := view.Overview.Story(ctx, id)
		if err != nil {
			return request, err
		}
		return detail.Request(history.MaxSubjects), nil
	}
	if request.From, request.To, err = s.parseZonedRange(query); err != nil {
		return request, err
	}
	if request.Subjects, err = parseSubjects(query); err != nil {
		return request, err
	}
	ctx, view := s.view(c)
	for i, subject := range request.Subjects {
		if subject.Kind != history.AnyWorkload {
			continue
		}
		found, err := view.History.Resolve(ctx, subject, request.To)
		if err != nil {
			return request, err
		}
		if found.Name != subject.Name {
			return request, &refusal.Error{Kind: refusal.ErrNotFound, Field: "workload", Message: "no workload is named " + subject.Name}
		}
		request.Subjects[i] = found
	}
	return request, nil
}

func (s *Server) getTimeline(c echo.Context) (err error) {
	var query history.Query
	if query.Request, err = s.parseRequest(c, c.QueryParams()); err != nil {
		return err
	}
	wanted, err := parseDownload(c.QueryParams())
	if err != nil {
		return err
	}
	query.Observations, query.Logs = wanted.observations, wanted.logs
	ctx, view := s.view(c)
	release, err := s.downloadPlaces(query.Request).take(ctx)
	if err != nil {
		return err
	}
	defer release()
	if wanted.format == export.JSONFormat && !wanted.redacted {
		wanted.announce(c, query.Request)
		return view.History.WriteJSON(ctx, impatientWriter{c}, query)
	}
	page, err := view.History.Load(ctx, query)
	if err != nil {
		return err
	}
	return wanted.send(c, page.Document, "", "")
}

type lister[T any] func(*overview.View, context.Context, overview.Filter, paging.Range) (*paging.List[T], error)

// list answers with one page of what a filter selects.
func list[T any](s *Server, c echo.Context, load lister[T]) error {
	query := c.QueryParams()
	filter := filterOf(query)
	var err error
	if filter.From, filter.To, err = s.parseZonedRange(query); err != nil {
		return err
	}
	part, err := parsePaging(query)
	if err != nil {
		return err
	}
	ctx, view := s.view(c)
	page, err := load(view.Overview, ctx, filter, part)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, page)
}

func (s *Server) listPods(c echo.Context) error     { return list(s, c, (*overview.View).Pods) }
func (s *Server) listFindings(c echo.Context) error { return list(s, c, (*overview.View).Findings) }

func (s *Server) getStatus(c echo.Context) error {
	status, err := s.status(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, status)
}
