package importer

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"podline/internal/analysis/document"
	"podline/internal/observation"
)

const cases = "../../test/recordings/cases/"

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func readText(t testing.TB, text string, options Options) ([]observation.Observation, *Report, error) {
	return ReadAll(t.Context(), []Input{Stream("input", strings.NewReader(text))}, options)
}

func mustRead(t testing.TB, text string, options Options) ([]observation.Observation, *Report) {
	t.Helper()
	observations, report, err := readText(t, text, options)
	if err != nil {
		t.Fatal(err)
	}
	return observations, report
}

func explain(t testing.TB, text string, options Options) *document.Document {
	t.Helper()
	observations, report := mustRead(t, text, options)
	return report.Request.Derive(observations, report.Now)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func wantError(t *testing.T, name string, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%s: got %v, want an error with %q", name, err, part)
		}
	}
}

func TestEncodingsReadAlike(t *testing.T) {
	for _, text := range []string{contents(t, "../../test/pastes/r01.txt"), shortRecording} {
		want, _ := mustRead(t, text, Options{})
		powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		for name, saved := range map[string]string{"UTF-16": powerShell, "a byte-order mark": "\ufeff" + text, "gzip": gzipped(text)} {
			if got, _ := mustRead(t, saved, Options{}); !reflect.DeepEqual(got, want) {
				t.Errorf("with %s: got %+v, want %+v", name, got, want)
			}
		}
	}
}

func TestNothingRecognised(t *testing.T) {
	for _, text := range []string{"", "My pod keeps restarting.", `{"name": "left-pad", "version": "1.0.0"}`, "kind: Secret\ndata:\n  a: b\n"} {
		if _, _, err := readText(t, text, Options{}); !errors.Is(err, ErrNothingRead) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"```json\n" + shortRecording + "```":                "line 2: this is a recording",
		"So:\n" + `{"kind":"Pod","metadata":{"name":"a",}}`: "input:2: the JSON from here on is malformed",
	} {
		_, _, err := readText(t, text, Options{})
		wantError(t, want, err, want)
	}
}

func TestSizeCountsOnceDecompressed(t *testing.T) {
	for _, text := range []string{strings.Repeat("x", 2<<20), shortRecording + strings.Repeat("\n", 2<<20)} {
		if _, _, err := readText(t, gzipped(text), Options{MaxBytes: 1 << 20}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := ReadAll(ctx, []Input{Stream("input", strings.NewReader(shortRecording))}, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestReportNamesLines(t *testing.T) {
	_, report := mustRead(t, contents(t, "../../test/pastes/case1.txt"), Options{})
	want := "input: read YAML (lines 3-25), a table of pods (lines 29-32, 36-41); not read: lines 1, 34"
	if got := report.Summary(); !slices.Equal(got, []string{want}) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFolderIsOnePaste(t *testing.T) {
	dump := filepath.Join(t.TempDir(), "prod")
	for path, text := range map[string]string{
		"shop/pods.json": `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"web-0","namespace":"shop","uid":"u1"},"status":{"phase":"Running"}}]}`,
		"shop/more.txt":  "LAST SEEN TYPE REASON OBJECT MESSAGE\n5s Warning BackOff pod/web-0 Back-off restarting failed container",
	} {
		path = filepath.Join(dump, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	inputs, err := Files([]string{dump}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var last Progress
	observations, _, err := ReadAll(t.Context(), inputs, Options{Progress: func(p Progress) { last = p }})
	if err != nil || len(observations) != 2 {
		t.Fatalf("got %+v, %v", observations, err)
	}
	for _, o := range observations {
		if o.Cluster != "prod" || o.Subject.UID != "u1" {
			t.Errorf("got %+v in cluster %s", o.Subject, o.Cluster)
		}
	}
	if last.Total == 0 || last.Bytes != last.Total {
		t.Errorf("progress ended at %+v", last)
	}
}

func exported(t *testing.T, d *document.Document) string {
	t.Helper()
	data, err := json.Marshal(d)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestExportedDocumentReadsBack(t *testing.T) {
	observations, report := mustRead(t, contents(t, cases+"recording.jsonl.gz"), Options{})
	request := document.Request{
		Subjects: []document.Subject{{Kind: "Deployment", Namespace: "cases", Name: "wrong-port"}},
		From:     report.Now.Add(-20 * time.Minute), To: report.Now.Add(-5 * time.Minute),
	}
	original := request.Derive(observations, report.Now.Add(time.Hour))
	want := exported(t, original)
	original.Observations = observations

	var reordered map[string]json.RawMessage // as jq -S leaves it
	if err := json.Unmarshal([]byte(exported(t, original)), &reordered); err != nil {
		t.Fatal(err)
	}
	sorted, _ := json.MarshalIndent(reordered, "", "  ")
	for _, text := range []string{exported(t, original), string(sorted)} {
		if again := explain(t, text, Options{}); len(again.Pods) != 1 || exported(t, again) != want {
			t.Errorf("it reads back as another document, of %d pods", len(again.Pods))
		}
	}
}

func TestBadDocuments(t *testing.T) {
	const head = `{"format":"podline.timeline/v1",`
	const seen = `"seen":{"latest":"2026-03-03T10:00:00Z"}`
	for text, want := range map[string]string{
		`{"format":"podline.timeline/v2","observations":[]}`: `"podline.timeline/v2"`,
		`{"format":"csv"}`:           "not a timeline document",
		`{"pods":[]}`:                `no "format"`,
		head + `"pods":[]}`:          "Export button",
		head + `"observations":[{"s`: "cut short",
		head + `"observations":3}`:   "not an array",
		head + `"now":"noon"}`:       `"now"`,

		head + `"observations":[{"subject":{"kind":"Node"},` + seen + `}]}`:                "observations[0]: has 0 bodies",
		head + `"observations":[{"subject":{"kind":"Node"},"node":{}}]}`:                   `no "seen"`,
		head + `"observations":[{"subject":{"kind":"Node"},"podStatus":{},` + seen + `}]}`: "not a Pod",
	} {
		_, _, err := readText(t, text, Options{})
		wantError(t, text, err, "input: ", want)
	}
}

func TestOffsetsReadAsUTC(t *testing.T) {
	observations, report := mustRead(t, contents(t, cases+"describe-pods.txt"), Options{})
	clean := document.Request{From: report.Now.Add(-time.Hour), To: report.Now}.Derive(observations, report.Now)
	clean.Observations = observations

	stamp := regexp.MustCompile(`"\d{4}-\d\d-\d\dT[\d:.]+Z"`)
	for name, text := range map[string]string{
		"a document":  exported(t, clean),
		"a recording": shortRecording + podLine("10:09:00", "MODIFIED", "a", "7", `"since":"2026-03-03T10:01:00Z",`),
	} {
		edited := stamp.ReplaceAllStringFunc(text, func(quoted string) string {
			at, _ := time.Parse(time.RFC3339, strings.Trim(quoted, `"`))
			return at.In(time.FixedZone("", 5*3600+1800)).Format(`"` + time.RFC3339Nano + `"`)
		})
		want, wantReport := mustRead(t, text, Options{})
		got, gotReport := mustRead(t, edited, Options{})
		if edited == text || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(gotReport, wantReport) {
			t.Errorf("%s reads differently with its times at +05:30; now is %v", name, gotReport.Now)
		}
	}
}
