package server_test

import (
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/server"
	"podline/test/script"
)

// saveIncident saves one about something in the script's namespace, and returns the path of its page.
func (s *site) saveIncident(form url.Values) string {
	s.t.Helper()
	sent := url.Values{"title": {"An incident"}, "namespace": {script.Namespace}}
	maps.Copy(sent, form)
	return s.submit("/incidents", sent).expect(s.t, http.StatusSeeOther).header.Get("Location")
}

// field returns the value of a page's first input with the name.
func (a answer) field(name string) string {
	return html.UnescapeString(regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(a.body)[1])
}

func TestAFormThatIsRefusedComesBackFilledIn(t *testing.T) {
	s := serveScript(t, "0s start")
	s.submit("/incidents", url.Values{"title": {"  "}, "note": {"an hour's work"}, "namespace": {"shop"}, "pod": {"web"}}).
		expect(t, http.StatusBadRequest, `id="problem-title"`, "an hour&#39;s work", `name="pod" value="web"`)
	s.submit("/incidents", url.Values{"title": {"Mine"}, "namespace": {"shop"}, "pod": {"nobody"}}).
		expect(t, http.StatusNotFound, `id="problem-form"`, "Mine")
}

func TestAFormSentTwiceSavesOneIncident(t *testing.T) {
	s := serveScript(t, "0s start")
	form := url.Values{"pod": {"web"}, "token": {s.get("/pods/shop/web").field("token")}}
	if first, second := s.saveIncident(form), s.saveIncident(form); first != second {
		t.Errorf("it was saved as %s and as %s", first, second)
	}
	form.Set("token", s.get("/pods/shop/web").field("token"))
	s.saveIncident(form)
	s.get("/api/v1/incidents").expect(t, http.StatusOK, `"total":2`)
}

func TestAStaleEditLosesNeitherNote(t *testing.T) {
	s := serveScript(t, "0s start")
	page := s.saveIncident(nil)
	opened := s.get(page).field("revision")
	s.submit(page, url.Values{"title": {"T"}, "note": {"by the first"}, "revision": {opened}}).expect(t, http.StatusSeeOther)

	stale := s.submit(page, url.Values{"title": {"T"}, "note": {"by the second"}, "revision": {opened}}).
		expect(t, http.StatusConflict, "by the first", "by the second")
	s.get(page).expect(t, http.StatusOK, "by the first").lacks(t, "by the second")
	s.send(http.MethodPatch, "/api/v1"+page, `{"title":"U","revision":"`+opened+`"}`).expect(t, http.StatusConflict)

	s.submit(page, url.Values{"title": {"T"}, "note": {"by both"}, "revision": {stale.field("revision")}}).expect(t, http.StatusSeeOther)
}

func TestAnIncidentsExportsFollowItsZoom(t *testing.T) {
	s := serveScript(t, script.CrashLoop(20))
	at := func(d time.Duration) string { return script.Start.Add(d).Format(time.RFC3339) }
	page := s.saveIncident(url.Values{"pod": {"web"}, "from": {at(0)}, "to": {at(30 * time.Minute)}, "note": {"- one\n- two"}})
	zoom := "?from=" + at(10*time.Minute) + "&to=" + at(20*time.Minute)

	link := regexp.MustCompile(`href="([^"]*format=json[^"]*)"`).FindStringSubmatch(s.get(page + zoom).body)[1]
	exported := s.get(html.UnescapeString(link)).expect(t, http.StatusOK, `"title":"An incident"`, `"note":"- one\n- two"`)
	file := decode[document.Document](t, exported)
	whole := decode[document.Document](t, s.get("/api/v1"+page))
	if file.To.Sub(file.From) != 10*time.Minute {
		t.Errorf("the file runs from %s to %s", file.From, file.To)
	}
	if zoomed, all := len(file.Pods[0].Containers[0].Runs), len(whole.Pods[0].Containers[0].Runs); zoomed >= all {
		t.Errorf("the zoomed file has %d runs of %d", zoomed, all)
	}
	s.get("/api/v1"+page+zoom+"&format=markdown").expect(t, http.StatusOK, "\n- one\n- two\n").lacks(t, "for the first time")

	outside := "?from=" + at(-2*time.Hour) + "&to=" + at(-time.Hour)
	s.get(page+outside).expect(t, http.StatusBadRequest, `id="problem-from"`, "outside the incident")
	s.get("/api/v1"+page+outside+"&format=svg").expect(t, http.StatusBadRequest, "outside the incident")
	s.get(page+"?from="+at(-time.Hour)).expect(t, http.StatusOK, "holds only part of the range")
}

func TestTheDemoDoesNotPromiseToKeepIncidents(t *testing.T) {
	played := script.Run(t, "0s start")
	s := serve(t, played.Observations, played.Now, func(c *server.Config) { c.Demo = true })
	s.get("/incidents").expect(t, http.StatusOK, "forgets its incidents")
	for _, path := range []string{"/pods/shop/web", s.saveIncident(nil)} {
		s.get(path).expect(t, http.StatusOK, "forgets its incidents").lacks(t, "outlives")
	}
}
