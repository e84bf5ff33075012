package backend

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/query/overview"
	"podline/test/script"
)

func listFindings(t tester, v *View, f overview.Filter) []overview.Finding {
	t.Helper()
	list, err := v.Overview.Findings(t.Context(), f, paging.Range{Limit: paging.MaxLimit})
	must(t, err)
	return list.Items
}

// wantAgreement fails unless the list and the overview tell what a document derived in one piece does.
func wantAgreement(t tester, f *fixture, whole *document.Document) {
	t.Helper()
	var got, want []string
	for _, finding := range whole.Findings {
		if !finding.IsNote() {
			want = append(want, fmt.Sprintln(finding.Code, finding.Subject.Name, finding.ID, finding.Severity, finding.Reason, finding.CausedBy, finding.Summary))
		}
	}
	for _, finding := range listFindings(t, f.admin, overview.Filter{}) {
		got = append(got, fmt.Sprintln(finding.Code, finding.Subject.Name, finding.ID, finding.Severity, finding.Reason, finding.CausedBy, finding.Summary))
	}
	same(t, "the findings", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))

	pods, err := f.admin.Overview.Pods(t.Context(), overview.Filter{}, paging.Range{Limit: paging.MaxLimit})
	must(t, err)
	for _, row := range pods.Items {
		if page := f.load(t, asking(row.Subject)); (row.Verdict == document.Failing) != (page.Verdict.State == document.Failing) {
			t.Fatalf("pod %s is %s in the list, and its page says %+v", row.Name, row.Verdict, page.Verdict)
		}
	}

	o := readOverview(t, f.admin, overview.Filter{From: whole.Now.Add(-30 * 24 * time.Hour)})
	for _, finding := range whole.Findings {
		isTold := slices.ContainsFunc(o.Entries, func(e overview.Entry) bool { return slices.Contains(e.Codes, finding.Code) })
		if finding.Severity != diagnose.Info && !isTold && !finding.SpansWorkloads() {
			t.Fatalf("no entry tells of %s", finding.Code)
		}
	}
}

func TestEveryRuleScriptGivesTheSameThroughTheStore(t *testing.T) {
	paths, err := filepath.Glob("../../analysis/diagnose/testdata/*.txt")
	if must(t, err); len(paths) == 0 {
		t.Fatal("there are no scripts")
	}
	for _, path := range append(paths, "../../analysis/story/testdata/needs.txt") {
		for _, s := range script.Load(t, path) {
			t.Run(filepath.Base(path)+"/"+s.Name, func(t *testing.T) {
				t.Parallel()
				wantAgreement(t, open(t).with(t, input{s.Observations, s.Now}), document.Derive(s.Observations, s.Now))
			})
		}
	}
}
