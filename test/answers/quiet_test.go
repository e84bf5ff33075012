package answers

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podline/internal/analysis/diagnose"
	"podline/test/harness"
)

func TestOrdinaryLifeIsOneStory(t *testing.T) {
	recording := harness.Root("test", "recordings", "ordinary", "recording.jsonl.gz")
	doc := explain(t, "recordings", "ordinary", "recording.jsonl.gz")

	lead := doc.Findings[0]
	if lead.Code != "shared-onset" || lead.Subject.Name != "database" {
		t.Fatalf("the first finding is %+v, want the shared onset", lead)
	}
	for _, f := range doc.Findings[1:] {
		partOfIt := slices.ContainsFunc(lead.Related, func(s diagnose.Subject) bool { return strings.HasPrefix(f.Subject.Name, s.Name) })
		if f.Severity != diagnose.Info && !partOfIt {
			t.Errorf("a false alarm about %s: %s", f.Subject.Name, f.Summary)
		}
	}

	database := filepath.Join(t.TempDir(), "podline.db")
	harness.Run(t, "import", "--db", database, recording)
	if overview := string(harness.Serve(t, "--no-cluster", "--db", database).Get("/")); strings.Count(overview, `id="entry-`) != 1 {
		t.Errorf("the overview has %d entries, want one", strings.Count(overview, `id="entry-`))
	}
}
