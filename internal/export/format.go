// Package export writes a timeline document as JSON, Markdown, HTML, SVG or terminal text.
package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"podline/internal/document"
	"podline/web/templates"
)

// Options are what an export says besides the document.
type Options struct {
	Title, Note string         // an incident's, if it is one
	Zone        *time.Location // UTC if nil
}

// A Format is a kind of file that a document can be written as.
type Format struct {
	Name, Extension, ContentType string

	write func(context.Context, io.Writer, *document.Document, Options) error
}

// JSONFormat is the timeline document itself.
var JSONFormat = &Format{"json", ".json", "application/json",
	func(_ context.Context, w io.Writer, d *document.Document, _ Options) error { return JSON(w, d) }}

var formats = []*Format{
	JSONFormat,
	{"html", ".html", "text/html; charset=utf-8", writeHTML},
	{"svg", ".svg", "image/svg+xml", writeSVG},
	{"markdown", ".md", "text/markdown; charset=utf-8", writeMarkdown},
}

// ParseFormat returns the format with a name or extension, and JSON for none.
func ParseFormat(name string) (*Format, error) {
	for _, format := range formats {
		if name == "" || strings.EqualFold(name, format.Name) || strings.EqualFold("."+name, format.Extension) {
			return format, nil
		}
	}
	return nil, fmt.Errorf("is %q; it takes json, html, svg or markdown", name)
}

// Write writes the document in the format.
func (f *Format) Write(ctx context.Context, w io.Writer, d *document.Document, options Options) error {
	options.Title, options.Zone = cmp.Or(options.Title, d.Title()), cmp.Or(options.Zone, time.UTC)
	return f.write(ctx, w, d, options)
}

var unsafeInName = regexp.MustCompile(`[^a-zA-Z0-9.]+`)

// FileName returns a name for an export about the request's subjects.
func (f *Format) FileName(about document.Request) string {
	const longest = 100
	name := "podline"
	if len(about.Subjects) > 0 {
		name += "-" + about.Subjects[0].Namespace + "-" + about.Subjects[0].Name
	}
	name = unsafeInName.ReplaceAllString(name, "-")
	return strings.Trim(name[:min(len(name), longest)], "-.") + f.Extension
}

func writeHTML(ctx context.Context, w io.Writer, d *document.Document, options Options) error {
	return templates.StandalonePage(templates.NewStill(d, options.Zone), options.Title, options.Note).Render(ctx, w)
}

func writeSVG(ctx context.Context, w io.Writer, d *document.Document, options Options) error {
	drawn := templates.NewTimeline(d, options.Zone, templates.DefaultWidth)
	return templates.StandaloneSVG(drawn, options.Title).Render(ctx, xmlWriter{w})
}

// xmlWriter drops the control characters that a cluster's text may hold and XML may not.
type xmlWriter struct{ io.Writer }

func (w xmlWriter) Write(p []byte) (int, error) {
	kept := make([]byte, 0, len(p))
	for _, b := range p {
		if b >= ' ' || b == '\n' || b == '\t' {
			kept = append(kept, b)
		}
	}
	_, err := w.Writer.Write(kept)
	return len(p), err
}
