package server

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"podline/internal/analysis/document"
	"podline/internal/base/refusal"
	"podline/internal/importer"
	"podline/internal/render/export"
	"podline/web/templates"
)

// pasteView returns the Explain page with its form as it was sent.
func pasteView(site *templates.Site, fields url.Values) templates.PasteView {
	const longestReturned = 1 << 20
	v := templates.PasteView{Site: site, Examples: examples, MaxBytes: maxPasteBytes, TakenAt: fields.Get("taken-at")}
	// The text may hold secrets, so it goes back only to a browser that would otherwise lose it.
	if text := fields.Get("text"); fields.Has("return-text") && len(text) <= longestReturned {
		v.Text = text
	}
	return v
}

func (s *Server) pastePage(c echo.Context) error {
	v := pasteView(s.site(c), nil)
	name := c.QueryParam("example")
	if name == "" {
		return show(c, v.Site, templates.PastePage(v))
	}
	text, err := exampleTexts.ReadFile("examples/" + name + ".txt")
	if err != nil {
		return &refusal.Error{Kind: refusal.ErrNotFound, Field: "example", Message: "there is no example named " + name}
	}
	v.Text = string(text)
	return showPaste(c, v, []importer.Input{importer.Stream("The example", strings.NewReader(v.Text))})
}

// explainPaste shows what the form's text and files say. It stores nothing.
func (s *Server) explainPaste(c echo.Context) error {
	var inputs []importer.Input
	if form := c.Request().MultipartForm; form != nil {
		for _, file := range form.File["files"] {
			open := func() (io.ReadCloser, error) { return file.Open() }
			inputs = append(inputs, importer.Input{Name: file.Filename, Size: file.Size, Open: open})
		}
	}
	fields := c.Request().PostForm
	if text := fields.Get("text"); strings.TrimSpace(text) != "" {
		inputs = append(inputs, importer.Stream("The text", strings.NewReader(text)))
	}
	release, err := s.limits.analyses.take(c.Request().Context())
	if err != nil {
		return err
	}
	defer release()
	c.Response().Before(release)
	return showPaste(c, pasteView(s.site(c), fields), inputs)
}

func showPaste(c echo.Context, v templates.PasteView, inputs []importer.Input) error {
	// A date that cannot be read, such as one half typed, costs only the dating and not the answer.
	takenAt, err := parseTime(url.Values{"taken-at": {v.TakenAt}}, "taken-at", time.Now(), v.Site.Zone)
	if err == nil && time.Until(takenAt) > time.Minute {
		err = invalid("taken-at", "%q is in the future", v.TakenAt)
	}
	if err != nil {
		takenAt = time.Time{}
		v.Site.Problems["taken-at"] = asSentence(strings.TrimPrefix(err.Error(), "taken-at: "))
	}
	if len(inputs) == 0 {
		return show(c, v.Site, templates.PastePage(v))
	}
	ctx := c.Request().Context()
	doc, report, err := readPaste(ctx, inputs, takenAt)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		v.Site.Problems["text"] = asSentence(err.Error())
		return show(c, v.Site, templates.PastePage(v))
	}
	v.Read, v.Result = report.Summary(), templates.NewStill(doc, v.Site.Zone)
	if v.Kept, err = pack(doc); err != nil {
		return err
	}
	return show(c, v.Site, templates.PastePage(v))
}

func readPaste(ctx context.Context, inputs []importer.Input, takenAt time.Time) (*document.Document, *importer.Report, error) {
	options := importer.Options{Cluster: "paste", TakenAt: takenAt, MaxBytes: maxPasteBytes, MaxItems: maxPasteItems}
	observations, report, err := importer.ReadAll(ctx, inputs, options)
	if errors.Is(err, importer.ErrTooLarge) {
		return nil, nil, fmt.Errorf("%w. The command podline explain takes more", err)
	}
	if err != nil {
		return nil, nil, err
	}
	doc := report.Request.Derive(observations, report.Now)
	doc.Observations = observations
	return doc, report, nil
}

// pack returns the part of a document that an import reads, as a form's value.
func pack(doc *document.Document) (string, error) {
	essence := &document.Document{Format: doc.Format, Request: doc.Request, Observations: doc.Observations}
	essence.Now = doc.Now

	var packed strings.Builder
	text := base64.NewEncoder(base64.StdEncoding, &packed)
	zipped := gzip.NewWriter(text)
	err := errors.Join(export.JSON(zipped, essence), zipped.Close(), text.Close())
	return packed.String(), err
}

// keepPaste exports the result that a page was given, or saves it as an incident.
func (s *Server) keepPaste(c echo.Context) error {
	ctx, view := s.view(c)
	fields := c.Request().PostForm
	format := fields.Get("format")
	if fields.Has("redact") {
		format = export.JSONFormat.Name
	}
	waitsIn := s.limits.analyses
	if format != "" {
		waitsIn = s.limits.downloads
	}
	release, err := waitsIn.take(ctx)
	if err != nil {
		return err
	}
	defer release()

	kept := base64.NewDecoder(base64.StdEncoding, strings.NewReader(fields.Get("kept")))
	doc, _, err := readPaste(ctx, []importer.Input{importer.Stream("kept", kept)}, time.Time{})
	if err != nil {
		return invalid("kept", "the result to keep cannot be read; paste the text again (%v)", err)
	}
	if format != "" {
		wanted, err := parseDownload(url.Values{
			"format": {format}, "redact": fields["redact"], "logs": fields["logs"], "download": {"true"}, "tz": {s.site(c).Zone.String()},
		})
		if err != nil {
			return err
		}
		from, to, err := parseRange(fields, doc.Now, wanted.zone)
		if err != nil {
			return err
		}
		if !from.IsZero() {
			observations := doc.Observations
			doc.From, doc.To = from, to
			doc = doc.Derive(observations, doc.Now)
			doc.Observations = observations
		}
		if !wanted.logs {
			doc.DropLogs()
		}
		return wanted.send(c, doc, "", "")
	}
	c.Response().Before(release)
	saved, err := view.Incidents.SavePaste(ctx, draftOf(fields, doc.Request), doc.Observations, doc.Now)
	if err != nil {
		return s.returnForm(c, err, nil)
	}
	return s.goToIncident(c, saved.ID)
}
