package server

import (
	"embed"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"podline/internal/document"
	"podline/internal/history"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/web/templates"
)

//go:embed examples
var exampleTexts embed.FS

var examples = []templates.Example{
	{Name: "case1", Question: "Liveness always fails, so why is the pod 1/1 Running now and then?"},
	{Name: "case2", Question: "My Job's liveness probe fails as it finishes. Did that restart it?"},
	{Name: "case3", Question: "Why did Unhealthy stop updating, and why 135 BackOffs for 15 restarts?"},
	{Name: "case4", Question: "Readiness has errored for half an hour. Why is the pod still an endpoint?"},
	{Name: "case5", Question: "Why did my rolling update take the Service down?"},
}

// A paste is what was read from the form, and what it shows.
type paste struct {
	observations []observation.Observation
	document     *document.Document
}

func (s *Server) pastePage(c echo.Context) error {
	v := templates.PasteView{Site: s.site(c), Examples: examples}
	if example := c.QueryParam("example"); example != "" {
		text, err := exampleTexts.ReadFile("examples/" + example + ".txt")
		if err != nil {
			return &history.Error{Kind: history.ErrNotFound, Field: "example", Message: "there is no example named " + example}
		}
		v.Text = string(text)
		if _, err := s.readPaste(c, &v, nil); err != nil {
			return err
		}
	}
	return show(c, v.Site, templates.PastePage(v))
}

// explainPaste shows, exports or saves what the form holds. Only saving stores anything.
func (s *Server) explainPaste(c echo.Context) error {
	release, err := occupy(s.pastes, "other pastes are being read; try again in a moment")
	if err != nil {
		return err
	}
	defer release()
	// With room for all of it in memory, no part is written to a temporary file.
	if err := c.Request().ParseMultipartForm(maxPasteBytes); err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return unreadable(err)
	}
	v := templates.PasteView{Site: s.site(c), Examples: examples, Text: c.FormValue("text"), TakenAt: c.FormValue("taken-at")}
	read, err := s.readPaste(c, &v, uploads(c.Request()))
	switch {
	case err != nil:
		return err
	case read == nil:
	case c.FormValue("save") != "":
		ctx, view := s.view(c)
		draft := history.Draft{Title: c.FormValue("title"), Request: read.document.Request}
		incident, err := view.SavePaste(ctx, draft, read.observations, read.document.Now)
		if err != nil {
			return err
		}
		return s.goToIncident(c, incident.ID)
	case c.FormValue("format") != "":
		wanted, err := parseDownload(url.Values{"format": {c.FormValue("format")}, "download": {"true"}, "tz": {v.Site.Zone.String()}})
		if err != nil {
			return err
		}
		read.document.Observations = read.observations
		return wanted.send(c, read.document, "", "")
	}
	return show(c, v.Site, templates.PastePage(v))
}

func uploads(r *http.Request) []importer.Input {
	if r.MultipartForm == nil {
		return nil
	}
	var inputs []importer.Input
	for _, file := range r.MultipartForm.File["files"] {
		inputs = append(inputs, importer.Input{Name: file.Filename, Size: file.Size, Open: func() (io.ReadCloser, error) { return file.Open() }})
	}
	return inputs
}

// readPaste fills in the page's result. It returns nil if there is nothing to
// read, or if it has put a problem beside a field.
func (s *Server) readPaste(c echo.Context, v *templates.PasteView, inputs []importer.Input) (*paste, error) {
	if strings.TrimSpace(v.Text) != "" {
		inputs = append(inputs, importer.Stream("the text", strings.NewReader(v.Text)))
	}
	takenAt, err := parseTime(url.Values{"taken-at": {v.TakenAt}}, "taken-at", time.Now(), v.Site.Zone)
	if err != nil {
		v.Site.Problems["taken-at"] = asSentence(strings.TrimPrefix(err.Error(), "taken-at: "))
	}
	if len(inputs) == 0 || len(v.Site.Problems) > 0 {
		return nil, nil
	}
	ctx := c.Request().Context()
	observations, report, err := importer.ReadAll(ctx, inputs, importer.Options{Cluster: "paste", TakenAt: takenAt, MaxBytes: maxPasteBytes})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		v.Site.Problems["text"] = asSentence(err.Error())
		return nil, nil
	}
	doc := report.Request.Derive(observations, report.Now)
	v.Read, v.Result = report.Summary(), templates.NewStill(doc, v.Site.Zone)
	return &paste{observations, doc}, nil
}
