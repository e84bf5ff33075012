// Package export writes a timeline document as JSON, Markdown, HTML, SVG or terminal text.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"podline/internal/analysis/document"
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
var JSONFormat = &Format{"json", ".json", "application/json", writeJSON}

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
	if f == JSONFormat {
		return f.write(ctx, w, d, options)
	}
	options.Title = cmp.Or(options.Title, d.Title())
	options.Zone = cmp.Or(options.Zone, time.UTC)
	text := transform.NewWriter(w, runes.Map(harmless))
	return errors.Join(f.write(ctx, text, d, options), text.Close())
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
	return templates.StandaloneSVG(drawn, options.Title).Render(ctx, w)
}

// harmless replaces what a cluster's text may hold, but XML may not and a terminal would obey.
func harmless(r rune) rune {
	isControl := unicode.IsControl(r) && r != '\n' && r != '\t'
	if isControl || unicode.In(r, unicode.Noncharacter_Code_Point, unicode.Bidi_Control) {
		return unicode.ReplacementChar
	}
	return r
}
