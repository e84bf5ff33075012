package server

import (
	"mime"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"podline/internal/analysis/document"
	"podline/internal/analysis/redact"
	"podline/internal/observation"
	"podline/internal/render/export"
)

// A download is the form in which a document is wanted.
type download struct {
	format                     *export.Format
	zone                       *time.Location
	observations, logs, asFile bool
	redacted                   bool
}

func parseDownload(query url.Values) (d download, err error) {
	if d.format, err = export.ParseFormat(query.Get("format")); err != nil {
		return d, invalid("format", "format %v", err)
	}
	if d.zone, err = parseZone(query); err != nil {
		return d, err
	}
	for name, value := range map[string]*bool{"observations": &d.observations, "logs": &d.logs, "download": &d.asFile, "redact": &d.redacted} {
		if *value, err = parseSwitch(query, name); err != nil {
			return d, err
		}
	}
	if d.redacted {
		// It is derived again, and takes from each log only why its run ended.
		d.observations, d.logs = true, true
	}
	return d, nil
}

// isFile reports whether it is sent to be saved. All but JSON are, since an HTML
// or SVG export has its own inline style, which the pages' policy would refuse.
func (d download) isFile() bool { return d.asFile || d.format != export.JSONFormat }

// announce sets the headers of a download about the request's subjects.
func (d download) announce(c echo.Context, about document.Request) {
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, d.format.ContentType)
	if d.isFile() {
		name := map[string]string{"filename": d.format.FileName(about)}
		header.Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", name))
	}
}

func (d download) send(c echo.Context, doc *document.Document, title, note string) error {
	if d.redacted {
		doc, title, note = redact.Document(doc), "", ""
		c.Response().Header().Set(document.RedactedHeader, "true")
	}
	d.announce(c, doc.Request)
	return d.format.Write(c.Request().Context(), impatientWriter{c}, doc, export.Options{Title: title, Note: note, Zone: d.zone})
}

// downloadPlaces returns where a download about the request's subjects waits for its turn.
func (s *Server) downloadPlaces(about document.Request) *places {
	if len(about.Subjects) == 1 && about.Subjects[0].Kind == observation.PodKind {
		return s.limits.podDownloads
	}
	return s.limits.downloads
}
