// Package server holds Podline's routes: pages, the API, exports and live updates.
//
// It reads only through a backend.View, which enforces access, and expects an
// auth.Gate in front of it to say who each request is from.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"podline/internal/access/auth"
	"podline/internal/app/backend"
	"podline/internal/observation"
	"podline/internal/query/status"
)

// Config is what a Server is made from.
type Config struct {
	Backend *backend.Backend

	// Now is the history's clock, which stands still for the demo.
	Now func() time.Time

	// Ready reports whether the first lists are stored.
	Ready   func() bool
	Metrics http.Handler

	// BaseURL is where browsers reach Podline. If it is nil, that is wherever a request came to.
	BaseURL *url.URL

	// Browsing is set while a database is shown and nothing is recorded into it.
	Browsing bool

	// CouldCaptureLogs is set while a cluster is recorded without its logs.
	CouldCaptureLogs bool

	// Receivers says how the sending of notifications is going. It may be nil.
	Receivers func(context.Context) ([]status.Receiver, error)

	Links   []RunLink
	Demo    bool
	Version string
}

// A Server answers requests. It is an http.Handler.
type Server struct {
	Config
	echo   *echo.Echo
	limits limits
}

// New returns a Server with all its routes.
func New(config Config) *Server {
	s := &Server{Config: config, echo: echo.New(), limits: newLimits()}
	e := s.echo
	e.HTTPErrorHandler = s.answerError
	e.Pre(middleware.RemoveTrailingSlash())
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{LogErrorFunc: logPanic}), protect)

	e.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.GET("/readyz", s.readiness)
	e.GET("/metrics", echo.WrapHandler(config.Metrics))
	e.GET("/static/:checksum/:name", serveAsset)
	e.GET("/live", s.live)
	s.routePages()
	s.routeAPI()
	return s
}

func (s *Server) routePages() {
	e := s.echo
	quick, drawn := limited(pageDeadline, maxFormBytes), s.limits.pages.untilAnswered
	ranged := []echo.MiddlewareFunc{quick, s.resolvingTypedTimes, drawn}
	e.GET("/", s.overviewPage, ranged...)
	e.GET("/stories/:id", s.storyPage, quick, drawn)
	e.GET("/week", s.weekPage, ranged...)
	e.GET("/pods", s.podsPage, ranged...)
	e.GET("/pods/:namespace/:name", s.subjectPage(observation.PodKind), ranged...)
	e.GET("/services/:namespace/:name", s.subjectPage(observation.ServiceKind), ranged...)
	e.GET("/nodes/:name", s.subjectPage(observation.NodeKind), ranged...)
	e.GET("/workloads/:namespace/:kind/:name", s.subjectPage(""), ranged...)
	e.GET("/objects/:namespace/:kind/:name", s.subjectPage(""), ranged...)
	e.GET("/namespaces/:namespace", s.subjectPage(""), ranged...)
	e.GET("/go", s.followAlert, quick, drawn)
	e.GET("/status", s.statusPage, quick, drawn)
	e.GET("/help", s.helpIndex, quick)
	e.GET("/help/:code", s.helpPage, quick)

	upload := []echo.MiddlewareFunc{limited(pasteDeadline, maxPasteBytes), s.limits.readingUploads}
	e.GET("/paste", s.pastePage, quick, drawn)
	e.POST("/paste", s.explainPaste, upload...)
	e.POST("/paste/keep", s.keepPaste, upload...)

	e.GET("/incidents", s.incidentsPage, quick, drawn)
	e.POST("/incidents", s.saveIncidentForm, quick)
	e.GET("/incidents/:id", s.incidentPage, quick, drawn)
	e.POST("/incidents/:id", s.editIncidentForm, quick)
	e.POST("/incidents/:id/delete", s.deleteIncidentForm, quick)
}

func (s *Server) routeAPI() {
	e := s.echo
	quick, slow := limited(pageDeadline, maxFormBytes), limited(exportDeadline, maxFormBytes)
	listed := s.limits.pages.untilAnswered
	e.GET("/api/v1/timeline", s.getTimeline, slow)
	e.GET("/api/v1/pods", s.listPods, quick, listed)
	e.GET("/api/v1/findings", s.listFindings, quick, listed)
	e.GET("/api/v1/stories", s.listStories, quick, listed)
	e.GET("/api/v1/tuning", s.getTuning, quick, listed)
	e.GET("/api/v1/status", s.getStatus, quick, listed)
	e.GET("/api/v1/incidents", s.listIncidents, quick, listed)
	e.POST("/api/v1/incidents", s.postIncident, quick)
	e.GET("/api/v1/incidents/:id", s.getIncident, slow)
	e.PATCH("/api/v1/incidents/:id", s.patchIncident, quick)
	e.DELETE("/api/v1/incidents/:id", s.deleteIncident, quick)
	e.POST("/mcp", s.answerAgent, limited(pageDeadline, maxMCPBytes), s.limits.agents.untilAnswered)
	e.GET("/api/v1/openapi.json", serveContract(openAPI))
	e.GET("/api/v1/timeline.schema.json", serveContract(timelineSchema))
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Health checks and link previews ask for headers alone. The HTTP server drops the body.
	if r.Method == http.MethodHead {
		r = r.Clone(r.Context())
		r.Method = http.MethodGet
	}
	s.echo.ServeHTTP(w, r)
}

// Routes returns every route, so that a test can walk them.
func (s *Server) Routes() []*echo.Route { return s.echo.Routes() }

func (s *Server) readiness(c echo.Context) error {
	if !s.Ready() {
		return c.String(http.StatusServiceUnavailable, "the first lists are not stored yet\n")
	}
	return c.String(http.StatusOK, "ok\n")
}

// view returns the history as the request's user may see it.
func (s *Server) view(c echo.Context) (context.Context, *backend.View) {
	ctx := c.Request().Context()
	return ctx, s.Backend.As(auth.ViewerOf(ctx))
}

// status returns the status as the request's user may see it.
func (s *Server) status(c echo.Context) (*status.Status, error) {
	ctx, view := s.view(c)
	report, err := view.Status(ctx)
	if err != nil {
		return nil, err
	}
	report.Hidden = auth.HiddenFrom(ctx)
	if s.Receivers != nil {
		report.Receivers, err = s.Receivers(ctx)
	}
	for i, receiver := range report.Receivers {
		if receiver.Reason != "" && auth.ViewerOf(ctx).IsAdministrator() {
			report.Receivers[i].Problem += ": “" + receiver.Reason + "”"
		}
	}
	return report, err
}

func logPanic(c echo.Context, err error, stack []byte) error {
	slog.Error("a request panicked", "route", c.Path(), "error", err, "stack", string(stack))
	return err
}
