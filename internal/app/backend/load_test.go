package backend

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/store"
)

// TestRecordings imports each once, for checks that only read.
func TestRecordings(t *testing.T) {
	checks := map[string]func(*testing.T, *fixture, *document.Document){
		"TheOverviewAgreesWithExplain":           func(t *testing.T, f *fixture, whole *document.Document) { wantAgreement(t, f, whole) },
		"AStoredRecordingGivesWhatExplainDoes":   aStoredRecordingGivesWhatExplainDoes,
		"AFindingDoesNotDependOnWhatWasAskedFor": aFindingDoesNotDependOnWhatWasAskedFor,
		"AStreamedDocumentHoldsTheSame":          aStreamedDocumentHoldsTheSame,
		"ExportImportExportGivesEqualDocuments":  exportImportExportGivesEqualDocuments,
		"TheOverviewOfARecordingOpensOnItsTime":  theOverviewOfARecordingOpensOnItsTime,
		"TheOverviewCountsRestartsAsPagesDo":     theOverviewCountsRestartsAsPagesDo,
	}
	for _, name := range recordingNames {
		t.Run(name, func(t *testing.T) {
			in := recording(t, name)
			f := open(t).with(t, in)
			for what, check := range checks {
				t.Run(what, func(t *testing.T) { check(t, f, document.Derive(in.observations, in.now)) })
			}
		})
	}
}

func named(o *timeline.Object) document.Subject {
	return document.Subject{Cluster: o.Cluster, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, UID: o.UID}
}

func findingsAbout(doc *document.Document, o *timeline.Object) []diagnose.Finding {
	return slices.DeleteFunc(slices.Clone(doc.Findings), func(f diagnose.Finding) bool {
		return f.Subject.Identity() != o.Identity()
	})
}

func aStoredRecordingGivesWhatExplainDoes(t *testing.T, f *fixture, want *document.Document) {
	same(t, "the document", f.load(t, history.Query{Logs: true}).Document, want)
}

func aFindingDoesNotDependOnWhatWasAskedFor(t *testing.T, f *fixture, whole *document.Document) {
	for _, pod := range whole.Pods {
		page := f.load(t, asking(named(&pod.Object)))
		same(t, pod.Name, page.Pods, []*timeline.Pod{pod})
		same(t, "findings of "+pod.Name, findingsAbout(page.Document, &pod.Object), findingsAbout(whole, &pod.Object))
	}
	var objects []*timeline.Object
	for _, w := range whole.Workloads {
		objects = append(objects, &w.Object)
	}
	for _, s := range whole.Services {
		objects = append(objects, &s.Object)
	}
	for _, o := range objects {
		q := asking(named(o))
		q.Paging.Limit = 1
		same(t, "findings of "+o.Name, findingsAbout(f.load(t, q).Document, o), findingsAbout(whole, o))
	}
}

func TestAPodPageHasTheFindingsAboveIt(t *testing.T) {
	told := map[string]bool{}
	for _, name := range recordingNames {
		in := recording(t, name)
		f, whole := open(t).with(t, in), document.Derive(in.observations, in.now)
		for _, finding := range whole.Findings {
			i := slices.IndexFunc(whole.Pods, func(p *timeline.Pod) bool {
				return slices.ContainsFunc(finding.Related, func(s diagnose.Subject) bool { return s.UID == p.UID }) ||
					slices.ContainsFunc(finding.Evidence, func(e timeline.Evidence) bool { return e.Pod == p.UID })
			})
			if finding.Subject.Kind == observation.PodKind || observation.IsGeneral(finding.Subject.Kind) || i < 0 {
				continue
			}
			told[finding.Code] = true
			page := f.load(t, asking(named(&whole.Pods[i].Object)))
			if !slices.ContainsFunc(page.Findings, func(got diagnose.Finding) bool { return got.ID == finding.ID && got.Summary == finding.Summary }) {
				t.Errorf("the page of %s has %v, and lacks %s", whole.Pods[i].Name, codesOf(page.Findings), finding.Summary)
			}
		}
	}
	for _, code := range []string{"rollout-without-readiness", "service-outage", "shared-onset"} {
		if !told[code] {
			t.Errorf("no recording has %s to test with", code)
		}
	}
}

func TestStoredPastesGiveWhatExplainDoes(t *testing.T) {
	paths, err := filepath.Glob("../../../test/pastes/*.txt")
	must(t, err)
	for _, path := range paths {
		in := readFile(t, path)
		f, want := open(t).with(t, in), document.Derive(in.observations, in.now)
		same(t, path, f.load(t, history.Query{Logs: true}).Findings, want.Findings)
	}
}

func TestPagesOfPodsAreDisjointAndTroubledFirst(t *testing.T) {
	in := recording(t, "cases")
	f, whole := open(t).with(t, in), document.Derive(in.observations, in.now)
	namespace := document.Subject{Namespace: whole.Pods[0].Namespace}
	whole = asking(namespace).Derive(in.observations, in.now)

	var pods []*timeline.Pod
	for q := asking(namespace); q.Paging.Offset < len(whole.Pods); q.Paging.Offset += q.Paging.Limit {
		q.Paging.Limit = 7
		page := f.load(t, q)
		if page.Total != len(whole.Pods) {
			t.Fatalf("%d pods, want %d", page.Total, len(whole.Pods))
		}
		for _, pod := range page.Pods {
			own := findingsAbout(page.Document, &pod.Object)
			if same(t, pod.Name, own, findingsAbout(whole, &pod.Object)); q.Paging.Offset == 0 && (len(own) == 0 || own[0].Severity == diagnose.Info) {
				t.Errorf("%s is on the first page, and has nothing wrong", pod.Name)
			}
		}
		pods = append(pods, page.Pods...)
	}
	if distinct := slices.Compact(slices.Sorted(strings.FieldsSeq(uidsOf(pods)))); len(pods) != len(whole.Pods) || len(distinct) != len(pods) {
		t.Errorf("the pages hold %d pods, %d distinct; want %d", len(pods), len(distinct), len(whole.Pods))
	}
}

func uidsOf(pods []*timeline.Pod) string {
	var uids []string
	for _, pod := range pods {
		uids = append(uids, pod.UID)
	}
	return strings.Join(uids, " ")
}

func aStreamedDocumentHoldsTheSame(t *testing.T, f *fixture, _ *document.Document) {
	q := history.Query{Observations: true, Logs: true}
	want := f.load(t, q).Document
	var out bytes.Buffer
	must(t, f.admin.History.Stream(t.Context(), &out, q))

	var got document.Document
	must(t, json.Unmarshal(out.Bytes(), &got))
	lines := func(d *document.Document) []string {
		all := slices.Concat(each(t, d.Pods), each(t, d.Findings), each(t, d.Workloads), each(t, d.Services), each(t, d.Nodes), each(t, d.Gaps),
			each(t, d.Changes), each(t, d.Resources), []string{string(d.Verdict.State)})
		slices.Sort(all)
		return strings.Split(strings.Join(all, "\n"), "\n")
	}
	same(t, "the streamed document", lines(&got), lines(want))

	again := read(t, importer.Stream("export.json", &out))
	want.Observations = nil
	same(t, "what its observations give", document.Derive(again.observations, again.now), want)
}

func each[T any](t tester, items []T) []string {
	var encoded []string
	for _, item := range items {
		encoded = append(encoded, pretty(t, item))
	}
	return encoded
}

func exportImportExportGivesEqualDocuments(t *testing.T, f *fixture, whole *document.Document) {
	subjects := []document.Subject{{Namespace: whole.Pods[0].Namespace}}
	for _, pod := range whole.Pods {
		subjects = append(subjects, named(&pod.Object))
	}
	for _, w := range whole.Workloads {
		subjects = append(subjects, named(&w.Object))
	}
	for _, s := range whole.Services {
		subjects = append(subjects, named(&s.Object))
	}
	for _, n := range whole.Nodes {
		subjects = append(subjects, named(&n.Object))
	}
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		q := asking(rapid.SliceOfN(rapid.SampledFrom(subjects), 1, 3).Draw(t, "subjects")...)
		if q.Observations = true; rapid.Bool().Draw(t, "ranged") {
			q.From = whole.Now.Add(-time.Duration(rapid.IntRange(1, 1800).Draw(t, "ago")) * time.Second)
			q.To = q.From.Add(time.Duration(rapid.IntRange(1, 900).Draw(t, "length")) * time.Second)
		}
		first := f.export(t, q)
		in := read(t, importer.Stream("export.json", bytes.NewReader(first)))
		other := openAt(t, filepath.Join(folder, rand.Text()), store.Options{})
		for _, times := range []string{"once", "twice"} {
			same(t, "imported "+times+", the export", json.RawMessage(other.with(t, in).export(t, q)), json.RawMessage(first))
		}
	})
}

func TestEachPodOfOneNameKeepsItsOwnFindings(t *testing.T) {
	c := open(t).cluster(t)
	var killed []string
	for i := range 20 {
		p := c.start("shop", "db", 0)
		c.wait(time.Minute)
		if i%5 == 0 {
			p.runOutOfMemory()
			killed = append(killed, p.ref.UID)
		}
		p.remove()
	}
	var got []string
	for _, f := range c.load(t, asking(document.Subject{Kind: observation.StatefulSetKind, Namespace: "shop", Name: "db"})).Findings {
		if f.Code == "oom-killed" {
			got = append(got, f.Subject.UID)
		}
	}
	same(t, "the pods that were killed", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(killed)))
}

// BenchmarkExplain shows whether the cost of a dump grows faster than its size.
func BenchmarkExplain(b *testing.B) {
	for _, n := range []int{200, 2000} {
		var observations []observation.Observation
		for i := range n {
			name := strconv.Itoa(i)
			labels := map[string]string{"app": name}
			observations = append(observations,
				observation.Observation{Subject: ref(observation.ServiceKind, "shop", name), Service: &observation.Service{Selector: labels}},
				observation.Observation{Subject: ref(observation.PodKind, "shop", name), PodSpec: &observation.PodSpec{Labels: labels}},
				observation.Observation{
					Subject: observation.Ref{Kind: observation.PodKind, Namespace: "shop", Name: "db-0", UID: name}, PodSpec: &observation.PodSpec{},
				})
		}
		b.Run(fmt.Sprint(n, " Services and namesakes"), func(b *testing.B) {
			for b.Loop() {
				document.Derive(observations, epoch)
			}
		})
	}
}
