package server_test

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/server"
	"podline/test/script"
)

func between(from, to time.Duration) string {
	millis := func(d time.Duration) string { return strconv.FormatInt(script.Start.Add(d).UnixMilli(), 10) }
	return "from=" + millis(from) + "&to=" + millis(to)
}

func TestAZoomedIncidentIsJudgedByWhatItShows(t *testing.T) {
	s := serveScript(t, "0s start\n1s ready\n30m exit 137 OOMKilled\n30m1s start\n30m2s ready\n60m now")
	page := s.submit("/incidents", url.Values{"title": {"x"}, "namespace": {"shop"}, "pod": {"web"}}).header.Get("Location")
	for zoom, want := range map[string]document.State{between(time.Minute, 10*time.Minute): document.Healthy, between(25*time.Minute, 35*time.Minute): document.Failing} {
		if got := decode[document.Document](t, s.get("/api/v1"+page+"?"+zoom)).Verdict; got.State != want {
			t.Errorf("the JSON says %+v, want %s", got, want)
		}
		if isHealthy := strings.Contains(s.get(page+"?"+zoom).body, "1 of 1 ready"); isHealthy != (want == document.Healthy) {
			t.Errorf("the page is not %s", want)
		}
	}
}

func TestANameMeansThePodThatHadItInTheRange(t *testing.T) {
	s := serveDemo(t)
	pods := decode[document.Document](t, s.get("/api/v1/timeline?namespace=cases&pod=same-name")).Pods
	first := pods[0].Life
	query := url.Values{"from": {first.From.Format(time.RFC3339)}, "to": {first.From.Add(first.Length(cases.now) / 2).Format(time.RFC3339)}}
	s.get("/pods/cases/same-name?"+query.Encode()).expect(t, http.StatusOK, `name="uid" value="`+pods[0].UID).lacks(t, "was not watched")
}

func TestATimeOfDayInAnImportIsOnTheRecordingsDay(t *testing.T) {
	recorded := script.Run(t, "0s start\n30m now")
	s := serve(t, recorded.Observations, recorded.Now, func(c *server.Config) {
		c.Now = func() time.Time { return recorded.Now.Add(72 * time.Hour) }
	})
	if got := s.get("/pods/shop/web?from=12:07&to=12:20").header.Get("Location"); !strings.HasSuffix(got, between(7*time.Minute, 20*time.Minute)) {
		t.Errorf("it leads to %q", got)
	}
}

func TestEmptyingAProbesFieldsReplaysWithoutIt(t *testing.T) {
	serveScript(t, "pod web-0 deployment=web\ncontainer app port=8080 liveness=8080\n0s workload deploy/web\n0s start\n10m now").
		get("/workloads/shop/Deployment/web?app:liveness.periodSeconds=&app:liveness.failureThreshold=").
		expect(t, http.StatusOK, "there is no liveness probe")
}
