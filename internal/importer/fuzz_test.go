package importer

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"podline/internal/render/export"
)

// FuzzInputToDocument follows any input to its document and that document's
// exports, and wants the JSON to read back.
func FuzzInputToDocument(f *testing.F) {
	f.Add(shortRecording)
	paths, _ := filepath.Glob("paste/testdata/*.txt")
	more, _ := filepath.Glob("testdata/pastes/*.txt")
	for _, path := range append(paths, more...) {
		if text, err := os.ReadFile(path); err == nil && len(text) < 2500 {
			f.Add(string(text))
		}
	}
	observations, _ := mustRead(f, contents(f, "../../test/pastes/r01.txt"), Options{})
	encoded, _ := json.Marshal(observations)
	f.Add(`{"format":"podline.timeline/v1","observations":` + string(encoded) + "}")

	f.Fuzz(func(t *testing.T, text string) {
		observations, report, err := readText(t, text, Options{MaxBytes: 1 << 20, MaxItems: 1000})
		if err != nil {
			return
		}
		explained := report.Request.Derive(observations, report.Now)
		if err := export.Text(io.Discard, explained, export.TextOptions{Width: 100}); err != nil {
			t.Fatal(err)
		}
		for _, format := range []string{"html", "svg", "markdown"} {
			written(t, explained, format)
		}
		explained.Observations = observations
		if _, _, err := readText(t, written(t, explained, "json"), Options{}); err != nil && len(observations) > 0 {
			t.Errorf("its JSON does not read back: %v", err)
		}
	})
}
