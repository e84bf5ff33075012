package answers

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/importer"
	"podline/test/harness"
	"podline/test/script"
)

var (
	quotation = regexp.MustCompile(`“([^”]*)”`)
	// A quotation leaves words out at an ellipsis, and joins a log record's message and error with a colon.
	joints = regexp.MustCompile(`…|: `)
)

func TestWhatIsQuotedWasObserved(t *testing.T) {
	quoted := 0
	for _, pattern := range []string{"recordings/*/recording.jsonl.gz", "pastes*/*", "edge-cases/*", "controllers/*"} {
		paths, _ := filepath.Glob(harness.Root("test", pattern))
		for _, path := range paths {
			if filepath.Base(path) == "expected.json" {
				continue
			}
			file, err := os.Open(path)
			harness.Must(t, err)
			observations, report, err := importer.ReadAll(t.Context(), []importer.Input{importer.Stream(path, file)}, importer.Options{Cluster: "test"})
			harness.Must(t, errors.Join(err, file.Close()))
			quoted += checkQuotations(t, path, observations, document.Derive(observations, report.Now))
		}
	}
	paths, _ := filepath.Glob(harness.Root("internal", "analysis", "diagnose", "testdata", "*.txt"))
	for _, path := range paths {
		for _, s := range script.Load(t, path) {
			quoted += checkQuotations(t, s.Name, s.Observations, document.Derive(s.Observations, s.Now))
		}
	}
	if quoted < 100 {
		t.Errorf("only %d quotations were checked", quoted)
	}
}

// checkQuotations returns how many there are.
func checkQuotations(t *testing.T, name string, observations any, doc *document.Document) int {
	t.Helper()
	texts := map[string]bool{}
	collectTexts(reflect.ValueOf(observations), texts)
	observed := plain(strings.Join(slices.Collect(maps.Keys(texts)), " "))
	count := 0
	for _, f := range doc.Findings {
		for _, match := range quotation.FindAllStringSubmatch(f.Summary+f.Fix, -1) {
			count++
			for _, piece := range joints.Split(match[1], -1) {
				if match[1] == "" || !strings.Contains(observed, plain(piece)) {
					t.Errorf("%s: nothing said %q, as %s has it: %s", name, piece, f.Code, f.Summary)
				}
			}
		}
	}
	return count
}

// plain leaves out what a log's format adds to a message: spacing and escapes.
func plain(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, `\`, "")), " ")
}

func collectTexts(value reflect.Value, texts map[string]bool) {
	switch value = reflect.Indirect(value); {
	case value.Kind() == reflect.String:
		texts[value.String()] = true
	case value.Kind() == reflect.Slice || value.Kind() == reflect.Map:
		for _, item := range value.Seq2() {
			collectTexts(item, texts)
		}
	case value.Kind() == reflect.Struct && value.Type() != reflect.TypeFor[time.Time]():
		for _, field := range value.Fields() {
			collectTexts(field, texts)
		}
	}
}
