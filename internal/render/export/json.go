package export

import (
	"context"
	"encoding/json"
	"io"

	"podline/internal/analysis/document"
)

// JSON writes the document as it is served and stored.
func JSON(w io.Writer, d *document.Document) error {
	return json.NewEncoder(w).Encode(d)
}

// File is a document as it is exported.
type File struct {
	*document.Document

	// Title and Note are those of the incident that it was exported from, if it was.
	Title string `json:"title,omitempty"`
	Note  string `json:"note,omitempty"`
}

func writeJSON(_ context.Context, w io.Writer, d *document.Document, options Options) error {
	return json.NewEncoder(w).Encode(File{Document: d, Title: options.Title, Note: options.Note})
}
