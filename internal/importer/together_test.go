package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/observation"
	"podline/internal/render/export"
)

// writeFiles returns the folder in which it wrote each text under its path.
func writeFiles(t *testing.T, texts map[string]string) string {
	folder := t.TempDir()
	for path, text := range texts {
		path = filepath.Join(folder, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func explainFiles(t *testing.T, paths ...string) *document.Document {
	t.Helper()
	inputs, err := Files(paths, nil)
	if err != nil {
		t.Fatal(err)
	}
	observations, report, err := ReadAll(t.Context(), inputs, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return report.Request.Derive(observations, report.Now)
}

func TestRecordingsOfOneNameStayApart(t *testing.T) {
	for name, want := range map[string][]string{"recording.jsonl.gz": {"eu", "us"}, "night.jsonl": {"eu-night", "us-night"}} {
		folder := writeFiles(t, map[string]string{"eu/" + name: shortRecording, "us/" + name: shortRecording})
		var clusters []string
		for _, pod := range explainFiles(t, filepath.Join(folder, "eu", name), filepath.Join(folder, "us", name)).Pods {
			clusters = append(clusters, pod.Cluster)
		}
		if !slices.Equal(clusters, want) {
			t.Errorf("two files named %s give the clusters %v, want %v", name, clusters, want)
		}
	}
}

// alarms returns the findings above info, each as its subject and code.
func alarms(d *document.Document) []string {
	var found []string
	for _, finding := range d.Findings {
		if finding.Severity != "info" && !slices.Contains(notes, finding.Code) {
			found = append(found, finding.Subject.Name+" "+finding.Code)
		}
	}
	return found
}

func TestMoreEvidenceLosesNoFinding(t *testing.T) {
	describe, events := cases+"describe-pods.txt", cases+"get-events.txt"
	var grepped []string
	for line := range strings.Lines(contents(t, describe)) {
		if strings.Contains(line, "Readiness") || strings.Contains(line, "Restart Count") {
			grepped = append(grepped, line)
		}
	}
	fragment := filepath.Join(writeFiles(t, map[string]string{"grep.txt": strings.Join(grepped, "")}), "grep.txt")

	for base, additions := range map[string][]string{
		describe:                     {events, fragment, describe, cases + "describe-services.txt"},
		cases + "objects.yaml":       {events, describe},
		cases + "recording.jsonl.gz": {events, describe, cases + "objects.yaml"},
	} {
		alone := explainFiles(t, base)
		for _, addition := range additions {
			together := explainFiles(t, base, addition)
			name := filepath.Base(base) + " with " + filepath.Base(addition)
			if moved := together.Now.Sub(alone.Now); moved.Abs() > time.Minute {
				t.Errorf("%s: the time moves by %v", name, moved)
			}
			kept := alarms(together)
			for _, alarm := range alarms(alone) {
				if !slices.Contains(kept, alarm) {
					t.Errorf("%s: lost %s", name, alarm)
				}
			}
		}
	}
}

func TestTheJSONOfAnUndatedPasteCountsBackFromItsImport(t *testing.T) {
	observations, report := mustRead(t, "NAME READY STATUS RESTARTS AGE\nweb-0 0/1 CrashLoopBackOff 7 (5m ago) 1h", Options{})
	explained := report.Request.Derive(observations, report.Now)
	explained.Observations = observations
	text := exported(t, explained)
	if again := explain(t, text, Options{}); !again.Relative {
		t.Error("explained again, it claims a date")
	}

	imported := clock("10:00:00")
	observations, report = mustRead(t, text, Options{Undated: imported})
	restart := ofKind(observations, observation.KindPodStatus)[0].PodStatus.Listing.LastRestart
	if !report.Now.Equal(imported) || !restart.Latest.Equal(clock("09:55:00")) {
		t.Errorf("imported at %v, its time is %v and the restart at %v", imported, report.Now, restart)
	}
}

func written(t *testing.T, d *document.Document, name string) string {
	t.Helper()
	format, err := export.ParseFormat(name)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := format.Write(t.Context(), &text, d, export.Options{Zone: time.UTC}); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestOwnHTMLExportIsRefusedByName(t *testing.T) {
	page := written(t, explain(t, contents(t, "../../test/pastes/case1.txt"), Options{}), "html")
	_, _, err := readText(t, page, Options{})
	wantError(t, "the page", err, "Podline's own HTML export")
}

func TestADumpsLogsAreReadFromTheirEnd(t *testing.T) {
	const name = "logs for container app of pod shop/web-0 ====\n"
	folder := writeFiles(t, map[string]string{
		"shop/pods.txt": "$ kubectl get pods -n shop\nNAME READY STATUS RESTARTS AGE\nweb-0 0/1 CrashLoopBackOff 3 1h",
		"shop/web-0/logs.txt": "==== START " + name + repeated(5000, "request %d\n") +
			"\nNAME READY STATUS RESTARTS AGE\ndb-0 0/1 Error 3 1h\npanic: no ledger\n==== END " + name,
	})
	inputs, err := Files([]string{folder}, nil)
	if err != nil {
		t.Fatal(err)
	}
	observations, _, err := ReadAll(t.Context(), inputs, Options{MaxBytes: 30 << 10})
	if err != nil {
		t.Fatal(err)
	}
	logs := ofKind(observations, observation.KindLog)
	if len(logs) != 1 || logs[0].Subject.Name != "web-0" || !strings.HasSuffix(logs[0].Log.Text, "panic: no ledger") {
		t.Errorf("got the logs %+v", logs)
	}
	if pods := ofKind(observations, observation.KindPodStatus); len(pods) != 1 {
		t.Errorf("a table in a log was taken for the cluster's: %d pods", len(pods))
	}
}

// scrapes is a recording of one pod whose liveness probe passes every ten seconds.
func scrapes(from, to int) string {
	stamp := func(second int) string {
		return clock("10:00:00").Add(time.Duration(second) * time.Second).Format(time.RFC3339)
	}
	text := `{"time":"` + stamp(from) + `","type":"ADDED","object":{"kind":"Pod","metadata":{"name":"p","uid":"p","creationTimestamp":"` +
		stamp(-100) + `"},"spec":{"nodeName":"n","containers":[{"name":"app","livenessProbe":{"tcpSocket":{"port":80}}}]}}}` + "\n"
	for second := from; second <= to; second += 10 {
		counters := fmt.Sprintf(`prober_probe_total{container="app",pod_uid="p",probe_type="Liveness",result="successful"} %d`+
			"\nprocess_start_time_seconds 1\n", 10+second/10)
		text += fmt.Sprintf(`{"time":%q,"type":"PROBES","node":"n","text":%q}`+"\n", stamp(second), counters)
	}
	return text
}

func TestOverlappingRecordingsCountEachProbeOnce(t *testing.T) {
	for _, second := range [][2]int{{0, 600}, {300, 1000}, {300, 500}, {600, 1000}} {
		inputs := []Input{Stream("a", strings.NewReader(scrapes(0, 600))), Stream("b", strings.NewReader(scrapes(second[0], second[1])))}
		observations, report, err := ReadAll(t.Context(), inputs, Options{Cluster: "c"})
		if err != nil {
			t.Fatal(err)
		}
		container := document.Derive(observations, report.Now).Pods[0].Containers[0]
		var counted int64
		for _, span := range container.Probes {
			counted += span.Count
		}
		if want := int64(max(600, second[1]) / 10); counted != want || container.EarlierProbes[0].Successes != 10 {
			t.Errorf("with %v: counted %d, want %d; and before them %+v", second, counted, want, container.EarlierProbes)
		}
	}
}

func TestADumpBesideARecordingShowsNoEdit(t *testing.T) {
	const (
		configMap  = `{"kind":"ConfigMap","metadata":{"name":"c","namespace":"n","uid":"c","resourceVersion":"%d"},"data":{"a":"b"}}`
		deployment = `{"kind":"Deployment","metadata":{"name":"d","namespace":"n","uid":"d","resourceVersion":"%d"},"spec":{"template":` +
			`{"spec":{"containers":[{"name":"app","env":[{"name":"A","value":"b"}],"envFrom":[{"configMapRef":{"name":"c"}}]}]}}}}`
		line = `{"time":"2026-03-03T10:00:00Z","type":"ADDED","object":%s}` + "\n"
	)
	folder := writeFiles(t, map[string]string{
		"recording.jsonl": fmt.Sprintf(line+line, fmt.Sprintf(deployment, 1), fmt.Sprintf(configMap, 2)),
		"dump.json":       fmt.Sprintf(deployment+"\n"+configMap, 8, 9),
	})
	if d := explainFiles(t, folder); len(d.Changes) > 0 || len(d.Resources) != 1 {
		t.Errorf("of %d ConfigMaps, the changes are %+v", len(d.Resources), d.Changes)
	}
}
