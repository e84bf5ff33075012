package diagnose_test

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/test/script"
)

var update = flag.Bool("update", false, "note each script's findings under the present Version")

// Stored summaries are made again only when Version changes. Each line of the file has a digest of
// a script and one of its findings, so a script that is new or edited asks for nothing.
func TestVersionChangesWithTheFindings(t *testing.T) {
	const path = "testdata/findings.sum"
	noted, err := os.ReadFile(path)
	if err != nil && !*update {
		t.Fatal(err)
	}
	var now strings.Builder
	fmt.Fprintln(&now, "version", diagnose.Version)
	if !*update && !strings.HasPrefix(string(noted), now.String()) {
		t.Fatal("Version has changed: run this test with -update")
	}
	everyScript(t, func(t *testing.T, s *script.Script, whole *document.Document) {
		input, _ := json.Marshal([]any{s.Now, s.Observations})
		in, out := sha256.Sum256(input), sha256.Sum256([]byte(outline(whole)))
		key, line := fmt.Sprintf("%x ", in[:5]), fmt.Sprintf("%x %x\n", in[:5], out[:3])
		now.WriteString(line)
		if !*update && strings.Contains(string(noted), key) && !strings.Contains(string(noted), line) {
			t.Error("its findings have changed: raise diagnose.Version, unless it has been since the last release, and run this test with -update")
		}
	})
	if *update {
		if err := os.WriteFile(path, []byte(now.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
