package export

import (
	"encoding/json"
	"io"

	"podline/internal/document"
)

// JSON writes the document as it is served and stored.
func JSON(w io.Writer, d *document.Document) error {
	return json.NewEncoder(w).Encode(d)
}
