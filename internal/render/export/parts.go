package export

import (
	"cmp"
	"io"
	"net/url"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/web/templates"
)

// Stories writes only the findings of what Text writes.
func Stories(w io.Writer, d *document.Document, options TextOptions) error {
	options.Width = min(max(cmp.Or(options.Width, 100), 60), 160)
	t := &terminal{TextOptions: options, doc: d}
	t.findings()
	_, err := io.WriteString(w, t.String()+"\n")
	return err
}

// MarkdownText returns text that Markdown shows as it is.
func MarkdownText(text string) string { return plain(text) }

// Link returns the address of a subject's page for a range. Either end of the range may be zero, for no bound.
func Link(base *url.URL, subject document.Subject, span timeline.Span) string {
	var query []string
	if !span.From.IsZero() {
		query = append(query, "from", templates.Instant(span.From))
	}
	if !span.To.IsZero() {
		query = append(query, "to", templates.Instant(span.To))
	}
	site := templates.Site{Base: base.Path}
	return base.Scheme + "://" + base.Host + string(site.Link(subject, query...))
}
