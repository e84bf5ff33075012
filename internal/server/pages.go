package server

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/base/refusal"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/query/overview"
	"podline/internal/render/chart"
	"podline/web/templates"
)

// How many items a page holds.
const (
	entriesPerPage = 30
	podsPerPage    = 50
	lanesPerPage   = 50

	// A namespace's pods are not replicas, so each may bring findings of its own.
	namespaceLanes = 25
)

// withUsableFilter calls load with the page's filter, leaving out each field that it refuses.
func (s *Server) withUsableFilter(site *templates.Site, load func(overview.Filter) error) error {
	from, to := pageRange(site, s.Now())
	for {
		usable := url.Values{}
		for field, values := range site.Query {
			if site.Problems[field] == "" {
				usable[field] = values
			}
		}
		filter := filterOf(usable)
		if site.Problems["from"]+site.Problems["to"] == "" {
			filter.From, filter.To = from, to
		}
		if err := load(filter); !noteProblem(site, err) {
			return err
		}
	}
}

func (s *Server) overviewPage(c echo.Context) error {
	ctx, view := s.view(c)
	v := templates.OverviewView{Site: s.site(c)}
	part, pager, err := parsePage(v.Site.Query, entriesPerPage)
	if err != nil {
		return err
	}
	if s.Demo && !v.Site.Query.Has("cluster") && pager.Page == 1 {
		v.Tour = demoTour
	}
	err = s.withUsableFilter(v.Site, func(filter overview.Filter) error {
		if s.Demo && asksOnlyForARange(v.Site.Query) {
			filter.Cluster = demoOpening // not in the form, so that a search covers the whole demo
		}
		v.Overview, err = view.Overview.Read(ctx, filter, part)
		return err
	})
	if err != nil {
		return err
	}
	v.Pager, v.Pager.Total = pager, v.Total
	v.Frame = chart.Frame{Clock: chart.Clock{Zone: v.Site.Zone, Now: v.Now}, From: v.From, To: v.To, Width: plotWidth(c)}
	return showPaged(c, v.Site, v.Pager, templates.OverviewPage(v))
}

func (s *Server) podsPage(c echo.Context) error {
	ctx, view := s.view(c)
	site := s.site(c)
	part, pager, err := parsePage(site.Query, podsPerPage)
	if err != nil {
		return err
	}
	var pods *paging.List[overview.Pod]
	frame := chart.Frame{Clock: chart.Clock{Zone: site.Zone, Now: s.Now()}}
	err = s.withUsableFilter(site, func(filter overview.Filter) error {
		frame.From, frame.To = filter.From, cmp.Or(filter.To, frame.Now)
		pods, err = view.Overview.Pods(ctx, filter, part)
		return err
	})
	if err != nil {
		return err
	}
	choices, err := view.Overview.Choices(ctx, site.Query.Get("cluster"))
	if err != nil {
		return err
	}
	pager.Total, pager.TotalIsLowerBound = pods.Total, pods.AtLeast
	v := templates.PodsView{Site: site, Frame: frame, Pods: pods.Items, Choices: choices, Pager: pager}
	return showPaged(c, site, pager, templates.PodsPage(v))
}

// pathName returns a name from the request's path.
func pathName(c echo.Context, param string) string {
	text := c.Param(param)
	// The router leaves a path escaped only where unescaping would change its parts.
	if unescaped, err := url.PathUnescape(text); err == nil && c.Request().URL.RawPath != "" {
		text = unescaped
	}
	return realName(text)
}

// subjectPage serves the timelines of one kind of subject, or of the kind that the path names.
func (s *Server) subjectPage(kind string) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx, view := s.view(c)
		site := s.site(c)
		subject := document.Subject{
			Cluster: site.Query.Get("cluster"), Kind: cmp.Or(kind, observation.KindNamed(pathName(c, "kind"))),
			Namespace: pathName(c, "namespace"), Name: pathName(c, "name"), UID: site.Query.Get("uid"),
		}
		if err := checkHasTimeline(subject.Kind); err != nil {
			return err
		}
		lanes := lanesPerPage
		if subject.Kind == "" {
			lanes = namespaceLanes
		}
		part, pager, err := parsePage(site.Query, lanes)
		if err != nil {
			return err
		}
		query := history.Query{Newest: true, Logs: true, Paging: part}
		query.From, query.To = pageRange(site, s.Now())
		query.Subjects = []document.Subject{subject}
		page, err := view.History.Load(ctx, query)
		if err != nil {
			return err
		}
		v := templates.SubjectView{Timeline: s.draw(c, site, page.Document), Subject: page.Subjects[0], Namesakes: page.Namesakes}
		v.Pods, v.Pods.Total, v.Pods.TotalIsLowerBound = pager, page.Total, page.AtLeast
		v.CouldCaptureLogs, v.HasStoryPages = s.CouldCaptureLogs, true
		if v.Needs, err = view.History.Needs(ctx, v.Subject); err != nil {
			return err
		}
		v.Tuning, err = s.tuningPanel(c, site, page)
		if err != nil {
			return err
		}
		return showPaged(c, site, v.Pods, templates.SubjectPage(v))
	}
}

func (s *Server) draw(c echo.Context, site *templates.Site, d *document.Document) *templates.Timeline {
	drawn := templates.NewTimeline(d, site.Zone, plotWidth(c)).Serve(site)
	drawn.RunLinks = runLinks(s.Links, d.Now)
	return drawn
}

func (s *Server) statusPage(c echo.Context) error {
	status, err := s.status(c)
	if err != nil {
		return err
	}
	site := s.site(c)
	return show(c, site, templates.StatusPage(site, status, s.Version))
}

func (s *Server) helpIndex(c echo.Context) error {
	return render(c, http.StatusOK, templates.HelpIndex(s.site(c)))
}

func (s *Server) helpPage(c echo.Context) error {
	rule := diagnose.Lookup(c.Param("code"))
	if rule == nil {
		return &refusal.Error{Kind: refusal.ErrNotFound, Message: "there is no finding with the code " + c.Param("code")}
	}
	return render(c, http.StatusOK, templates.HelpPage(s.site(c), rule))
}
