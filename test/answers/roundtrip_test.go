package answers

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"podline/internal/analysis/document"
	"podline/test/harness"
)

func TestAnExportIsExplainedAsItWasExported(t *testing.T) {
	database, file := filepath.Join(t.TempDir(), "podline.db"), filepath.Join(t.TempDir(), "export.json")
	harness.Run(t, "import", "--db", database, harness.Root("test", "recordings", "ordinary", "recording.jsonl.gz"))
	withoutObservations := func(text []byte) []byte {
		var doc document.Document
		harness.Must(t, json.Unmarshal(text, &doc))
		doc.Observations = nil
		text, err := json.Marshal(doc)
		harness.Must(t, err)
		return text
	}
	for _, subject := range []string{"deploy/database", "deploy/orders", "svc/abrupt", "node/lab-node"} {
		exported := harness.Run(t, "export", "--db", database, "-n", "ordinary", subject)
		harness.Must(t, os.WriteFile(file, exported, 0o600))
		if explained := harness.Run(t, "explain", "-o", "json", file); !bytes.Equal(withoutObservations(explained), withoutObservations(exported)) {
			t.Errorf("the export of %s is explained differently", subject)
		}
	}
}
