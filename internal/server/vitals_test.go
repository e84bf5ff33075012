package server_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"podline/internal/analysis/tuning"
	"podline/internal/importer"
)

func serveVitals(t *testing.T) *site {
	t.Helper()
	inputs, err := importer.Files([]string{"../../test/recordings/vitals/recording.jsonl.gz"}, nil)
	must(t, err)
	observations, report, err := importer.ReadAll(t.Context(), inputs, importer.Options{})
	must(t, err)
	return serve(t, observations, report.Now)
}

const (
	leakingPod = "/pods/vitals/leaks-788554fb69-2m5kd"
	tuneStalls = "/api/v1/tuning?namespace=vitals&workload=deploy/stalls"
)

var plottedLine = regexp.MustCompile(`class="line" d="([^"]*)"`)

func TestVitalsAreDrawnAndExported(t *testing.T) {
	s := serveVitals(t)
	teeth := func(a answer) int { return strings.Count(plottedLine.FindStringSubmatch(a.body)[1], "M") }
	page := s.get(leakingPod+"?from=now-1h").expect(t, http.StatusOK, "grew steadily by 30 MiB a minute", "limit 48 MiB", "% of its limit")
	if teeth(page) != 4 {
		t.Errorf("the leak is drawn in %d strokes, want one for each of its four runs", teeth(page))
	}
	s.get("/pods/vitals/throttled-585db49ffd-m9srv").expect(t, http.StatusOK, "limit 30m", "share of time throttled")
	quiet := s.get("/pods/vitals/steady-6b9fbd844d-twvsl").expect(t, http.StatusOK, "memory up to").lacks(t, "No vitals")
	if strings.Index(quiet.body, "minor vital") < strings.Index(quiet.body, "folded vitals") {
		t.Error("a quiet pod's vitals are not folded")
	}

	const export = "/api/v1/timeline?namespace=vitals&pod=leaks-788554fb69-2m5kd"
	for _, format := range []string{"svg", "html"} {
		s.get(export+"&format="+format).expect(t, http.StatusOK, "limit 48 MiB", `class="line"`)
	}
	exported := importer.Stream("export", strings.NewReader(s.get(export+"&observations=true").body))
	observations, report, err := importer.ReadAll(t.Context(), []importer.Input{exported}, importer.Options{})
	must(t, err)
	again := serve(t, observations, report.Now).get(leakingPod+"?from=now-1h").expect(t, http.StatusOK, "grew steadily")
	if teeth(again) != teeth(page) {
		t.Errorf("once exported and imported, the leak has %d strokes", teeth(again))
	}

	serveScript(t, "pod web\n0s start\n1h now").get("/pods/shop/web").expect(t, http.StatusOK, "No vitals were read")
}

func TestTuningPredictsTheRecordedTwin(t *testing.T) {
	s := serveVitals(t)
	tune := func(path string) tuning.Report { return decode[tuning.Report](t, s.get(path).expect(t, http.StatusOK)) }
	own, stricter := tune(tuneStalls), tune(tuneStalls + "&set=livenessProbe.failureThreshold=2").Containers[0].Replay
	twin := tune(tuneStalls + "-twin").Containers[0].Replay
	if own.Containers[0].Replay.KilledRuns.AtMost != 0 || stricter.KilledRuns.AtLeast != 3 || twin.Recorded.KilledRuns == 0 {
		t.Errorf("its own settings give %+v and the twin's %+v, and the twin had %+v", own, stricter, twin.Recorded)
	}
	if own.Patch == nil || !strings.Contains(own.Patch.YAML, "failureThreshold: 13") || tune(tuneStalls+"-twin").Patch != nil {
		t.Errorf("the patch is %+v, or the twin has one though it never recovered", own.Patch)
	}

	const page = "/workloads/vitals/Deployment/stalls"
	s.get(page).expect(t, http.StatusOK, "1 tight margin", "Replay them").lacks(t, "what would have")
	s.get(page+"?from=now-1m").expect(t, http.StatusOK, "Tune its probes")
	s.get(page+"?from=now-1m&app:liveness.failureThreshold=2").expect(t, http.StatusOK, "3 of 3 (recorded: 0)", "would have been killed")
	s.get(page+"?app:liveness.failureThreshold=0").expect(t, http.StatusBadRequest, "takes a whole number from 1")
	for setting, message := range map[string]string{
		"liveness": "write a setting as", "liveness.period=5": "choose from", "liveness.periodSeconds=5s": "whole number",
		"db:liveness.periodSeconds=5": "no container", "liveness.periodSeconds=99999999999": "whole number",
	} {
		s.get(tuneStalls+"&set="+setting).expect(t, http.StatusBadRequest, message)
	}
	s.get(tuneStalls+"-nowhere").expect(t, http.StatusNotFound)
}

func TestTheWeekRanksWorkloadsBesideTheRangeBefore(t *testing.T) {
	s := serveScript(t, `
pod web-1 deployment=web app=web
container app readiness=8080
0s service web app=web
0s start
1s ready
1s endpoint web ready
20m exit 1
20m endpoint web not-ready
21m start
21m ready
21m endpoint web ready
70m exit 1
70m endpoint web not-ready
72m start
72m ready
72m endpoint web ready
80m exit 1
80m endpoint web not-ready
81m start
81m ready
81m endpoint web ready
pod worker-1 deployment=worker app=worker
0s start
10m exit 1
11m start
pod calm-1 deployment=calm app=calm
0s start
2h now`)
	const want = "| shop Deployment/web | test | 3 min (60 s) | 2 (1) | 0 (0) |\n" +
		"| shop Deployment/worker | test | 0 s (0 s) | 0 (1) | 0 (0) |\n"
	s.get("/week?from=now-1h&format=markdown").expect(t, http.StatusOK, want).lacks(t, "calm")
	s.get("/week").expect(t, http.StatusOK, "Nothing is known of the range before", "4 min").lacks(t, "<th>before")
	serveDemo(t).get("/week?format=markdown").expect(t, http.StatusOK, "/gated | demo | 38 min", "/flapping | demo | 5 min 46 s")
	s.get("/week?from=soon").expect(t, http.StatusBadRequest)
}
