package importer

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
)

func codes(d *document.Document, of func(name string) bool) []string {
	var found []string
	for _, finding := range d.Findings {
		if of(finding.Subject.Name) {
			found = append(found, finding.Code)
		}
	}
	return found
}

// The expected findings of both folders are model-labelled.
func TestPastesGiveTheirFindings(t *testing.T) {
	for _, folder := range []string{"../../test/pastes/", "testdata/pastes/"} {
		var expected []struct {
			File          string
			Must, MustNot []string
		}
		if err := json.Unmarshal([]byte(contents(t, folder+"expected.json")), &expected); err != nil || len(expected) == 0 {
			t.Fatal(folder, err)
		}
		for _, want := range expected {
			got := codes(explain(t, contents(t, folder+want.File), Options{}), func(string) bool { return true })
			found := func(code string) bool { return slices.Contains(got, code) }
			if slices.ContainsFunc(want.Must, func(code string) bool { return !found(code) }) || slices.ContainsFunc(want.MustNot, found) {
				t.Errorf("%s gives %v; want %v, and none of %v", want.File, got, want.Must, want.MustNot)
			}
		}
	}
}

// notes are findings about the input, which a fuller one need not share.
var notes = []string{"insufficient-evidence", "events-throttled", "backoff-count-not-restarts"}

func TestSnapshotsAgreeWithTheRecording(t *testing.T) {
	takenAt, err := time.Parse(time.RFC3339, strings.TrimSpace(contents(t, cases+"taken-at")))
	if err != nil {
		t.Fatal(err)
	}
	recorded := explain(t, contents(t, cases+"recording.jsonl.gz"), Options{})
	for _, file := range []string{"describe-pods.txt", "objects.yaml", "get-events.txt"} {
		for _, options := range []Options{{TakenAt: takenAt}, {}} {
			snapshot := explain(t, contents(t, cases+file), options)
			if len(snapshot.Pods) < 25 {
				t.Errorf("%s shows %d pods", file, len(snapshot.Pods))
			}
			for _, pod := range snapshot.Pods {
				// A finding that replicas share is told of their workload.
				related := func(name string) bool { return strings.HasPrefix(pod.Name+"-", name+"-") }
				known := codes(recorded, related)
				for _, code := range codes(snapshot, func(name string) bool { return name == pod.Name }) {
					if !slices.Contains(known, code) && !slices.Contains(notes, code) {
						t.Errorf("%s: %s has %s, where the recording has %v", file, pod.Name, code, known)
					}
				}
				checkRuns(t, file, pod, recorded)
			}
		}
	}
}

func checkRuns(t *testing.T, file string, pod *timeline.Pod, recorded *document.Document) {
	t.Helper()
	for _, c := range pod.Containers {
		var truth []timeline.Run
		for _, namesake := range recorded.Pods {
			if same := namesake.Container(c.Name); namesake.Name == pod.Name && same != nil {
				truth = append(truth, same.Runs...)
			}
		}
		for _, run := range c.Runs {
			if run.StartedAt.IsZero() {
				continue
			}
			i := slices.IndexFunc(truth, func(r timeline.Run) bool { return r.StartedAt.Equal(run.StartedAt) })
			switch {
			case i < 0:
				t.Errorf("%s: %s/%s never started at %v", file, pod.Name, c.Name, run.StartedAt)
			case !run.Open && run.Cause != timeline.CauseUnknown && run.Cause != truth[i].Cause:
				t.Errorf("%s: the run of %s/%s at %v ended by %s, not %s", file, pod.Name, c.Name, run.StartedAt, truth[i].Cause, run.Cause)
			}
		}
	}
}
