package export_test

import (
	"strings"
	"testing"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/render/export"
	"podline/test/script"
)

func derive(t *testing.T, text string) *document.Document {
	s := script.Run(t, text)
	return document.Derive(s.Observations, s.Now)
}

func checkHolds(t *testing.T, text string, wants ...string) {
	t.Helper()
	rest := text
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, text)
		}
	}
}

func TestTextTellsFindingsThenChartThenRuns(t *testing.T) {
	var out strings.Builder
	if err := export.Text(&out, derive(t, script.CrashLoop(20)), export.TextOptions{Width: 100}); err != nil {
		t.Fatal(err)
	}
	checkHolds(t, out.String(), "critical probe-wrong-port", "port: 8080", "liveness ", "✕ killed", "Runs of web/app", "9 earlier",
		"Run 21 is running")
	if strings.Contains(out.String(), "\x1b") {
		t.Error("there is colour, which was not asked for")
	}
}

func TestARunThatNeverStartedDidNotEndByItself(t *testing.T) {
	var out strings.Builder
	doc := derive(t, "pod web\n0s start\n0s exit 128 StartError exec: no such file or directory\n5m now")
	if err := export.Text(&out, doc, export.TextOptions{Width: 100}); err != nil {
		t.Fatal(err)
	}
	checkHolds(t, out.String(), "start-failed", "Runs of web/app", "Run 1 could not be started.")
}

func TestAClustersTextCannotSteerTheTerminal(t *testing.T) {
	var out strings.Builder
	doc := derive(t, "pod a\x1b[2Jb\u202e\n0s wait ImagePullBackOff \x1b]0;owned\x07\n5m now")
	if err := export.Text(&out, doc, export.TextOptions{Colour: true}); err != nil {
		t.Fatal(err)
	}
	for _, control := range []string{"\x1b[2J", "\x1b]", "\x07", "\u202e"} {
		if strings.Contains(out.String(), control) {
			t.Errorf("%q got through in %q", control, out.String())
		}
	}
	checkHolds(t, out.String(), "\x1b[1;33mwarning", "owned")
}

func postmortem(t *testing.T, doc *document.Document) string {
	t.Helper()
	format, _ := export.ParseFormat("markdown")
	var out strings.Builder
	if err := format.Write(t.Context(), &out, doc, export.Options{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAPostmortemTellsALoopOnce(t *testing.T) {
	text := postmortem(t, derive(t, script.CrashLoop(500)))
	checkHolds(t, text, "# web: The probe asks the wrong port", "## Summary", "killed 500 times", "## Cause", "## Chronology",
		"The next 498 runs ended the same way", "## Fix", "```yaml")
	if lines := strings.Count(text, "\n"); lines > 100 {
		t.Errorf("it is %d lines long", lines)
	}
}

func TestAPostmortemDatesLastingFailuresByTheirStart(t *testing.T) {
	doc := derive(t, "counters\ncontainer app readiness=8080\n0s start\n10s event Unhealthy Readiness probe failed: 503\n"+
		"30m probes readiness since=5s fail=180")
	checkHolds(t, postmortem(t, doc), "| 2026-03-02 12:00:05 | web | The readiness probe failed for the first time: 503")
}

func TestANoteAloneIsNoTrouble(t *testing.T) {
	doc := derive(t, "pod a\n0s start\npod b\n0s start\npod c\n0s start\npod d\n0s start\n5m now")
	doc.Findings = []diagnose.Finding{{Code: "events-throttled", Severity: diagnose.Info, Summary: "Its events lag.",
		Episodes: timeline.Spans{doc.Extent()}}}
	checkHolds(t, postmortem(t, doc), "**Healthy.** 4 of 4 ready")

	var out strings.Builder
	if err := export.Text(&out, doc, export.TextOptions{}); err != nil {
		t.Fatal(err)
	}
	checkHolds(t, out.String(), "Healthy. 4 of 4 ready")
}
