package server_test

import (
	"bufio"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/importer/demo"
	"podline/internal/observation"
	"podline/internal/server"
	"podline/test/script"
	"podline/web/static"
)

var link = regexp.MustCompile(`(?:href|src|action)="(/[^"]*)"`)

func TestEveryLinkLeadsSomewhereUnderTheBasePath(t *testing.T) {
	s := serveDemo(t, func(c *server.Config) {
		c.BaseURL = &url.URL{Scheme: "http", Host: "127.0.0.1", Path: "/tools/podline"}
	})
	queue, seen := []string{"/tools/podline/"}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		page := s.get(queue[0])
		if page.status != http.StatusOK {
			t.Errorf("%s answers %d", queue[0], page.status)
		}
		for _, match := range link.FindAllStringSubmatch(page.body, -1) {
			address := html.UnescapeString(match[1])
			path, _, _ := strings.Cut(address, "?")
			if !strings.HasPrefix(path, "/tools/podline/") {
				t.Errorf("%s links to %s", queue[0], address)
			} else if !seen[path] && !strings.HasSuffix(path, "/keep") {
				seen[path], queue = true, append(queue, address)
			}
		}
	}
	if len(seen) < 50+len(diagnose.Rules) {
		t.Errorf("only %d pages were reached", len(seen))
	}
}

func TestTheFiveCasesAreAnsweredFirst(t *testing.T) {
	s := serveDemo(t)
	for workload, want := range map[string]string{
		"Deployment/running-unhealthy": "because it has no readiness probe",
		"Job/job-finishes":             "finished work ran again",
		"Deployment/wrong-port":        "asks port 9090 while the container declares 8080",
		"Deployment/errored-ready":     "Errored is not failed",
		"Deployment/rollout-blind":     "before anything had checked the new ones",
		"Deployment/healthy":           "Healthy.",
	} {
		page := s.get("/workloads/cases/"+workload).expect(t, http.StatusOK)
		page.body, _, _ = strings.Cut(page.body, `id="chart"`)
		page.expect(t, http.StatusOK, want)
	}
}

func TestTheDemosTourLeadsToAnswers(t *testing.T) {
	observations, now, err := demo.ReadAll(t.Context())
	must(t, err)
	s := serve(t, observations, now, func(c *server.Config) { c.Demo = true })
	stops := link.FindAllStringSubmatch(s.get("/").part(`id="tour"`, "</section>").body, -1)
	if len(stops) != 12 {
		t.Fatalf("the tour has %d stops", len(stops))
	}
	for _, stop := range stops {
		s.get(html.UnescapeString(stop[1])).expect(t, http.StatusOK).lacks(t, `data-verdict="unknown"`, `class="empty"`)
	}
}

func TestABadFieldIsNamedAndTheFormKept(t *testing.T) {
	s := serveDemo(t)
	s.get("/?q=wrong&selector=a+in+(&namespace=cases").
		expect(t, http.StatusBadRequest, `id="problem-selector"`, `value="wrong"`, `value="a in ("`, "wrong-port")
	s.get("/pods?severity=dire&code=nope").expect(t, http.StatusBadRequest, `id="problem-severity"`, `id="problem-code"`)
	s.get("/pods/cases/hangs?from=teatime&to=now").
		expect(t, http.StatusBadRequest, `id="problem-from"`, `value="teatime"`, `value="now"`, `id="chart"`)
	s.get("/pods/cases/hangs?from=now&to=now-1h").expect(t, http.StatusBadRequest, `id="problem-to"`, "reversed")
	s.get("/pods/cases/hangs?tz=Mars/Olympus").expect(t, http.StatusBadRequest, `id="problem-tz"`, "is not a time zone")
	s.get("/?q="+strings.Repeat("a+", 21)).expect(t, http.StatusBadRequest, `id="problem-q"`, `id="filters"`)
	s.get("/pods?page=-1").expect(t, http.StatusBadRequest, "Page is")
	s.get("/pods/cases/nobody").expect(t, http.StatusNotFound, "nobody")
	s.get("/workloads/cases/pvc/data").expect(t, http.StatusBadRequest, "is not a workload")
	s.get("/nowhere").expect(t, http.StatusNotFound, "nothing at this address")
}

func TestAReusedNameShowsTheNewestAndLinksTheOther(t *testing.T) {
	s := serveScript(t, "pod db-0 uid=first\n0s start\n5s exit 7\n60s gone\npod db-0 uid=second\n62s start")
	s.get("/pods/shop/db-0").expect(t, http.StatusOK, "uid=first").lacks(t, "exit code 7")
	s.get("/pods/shop/db-0?uid=first").expect(t, http.StatusOK, "exit code 7", "Deleted")
}

func TestAnAlertsLinkSaysWhatItCouldNotFind(t *testing.T) {
	s := serveDemo(t)
	const hangs = "/pods/cases/hangs?cluster=demo&from=2026-12-25T11%3A30%3A00Z&to=2026-12-25T12%3A15%3A00Z"
	for _, c := range []struct{ query, leadsTo, says string }{
		{"pod=hangs&time=2026-12-25T12:00:00Z", hangs, ""},
		{"pod=hangs&time=1798200000.25", hangs, ""},
		{"pod=hangs&cluster=prod-eu", "/pods/cases/hangs?cluster=demo", "names cluster <code>prod-eu</code>"},
		{"pod=wrong-port-59b4d945c-zzzzz", "/workloads/cases/Deployment/wrong-port", "no history of pod <code>wrong-port-59b4d945c-zzzzz"},
		{"pod=nobody", "/namespaces/cases", "so this is its namespace"},
		{"workload=flapping", "/workloads/cases/Deployment/flapping", ""},
		{"service=flapping", "/services/cases/flapping", ""},
	} {
		got := s.get("/go?namespace=cases&"+c.query).expect(t, http.StatusFound).header.Get("Location")
		if !strings.HasPrefix(got, c.leadsTo) {
			t.Errorf("%s leads to %s, want %s", c.query, got, c.leadsTo)
		}
		page := s.get(got).expect(t, http.StatusOK, c.says)
		if c.says == "" {
			page.lacks(t, `class="card notice"`)
		}
	}
}

func TestATypedRangeBecomesInstants(t *testing.T) {
	s := serveScript(t, "0s start\n10m now")
	want := fmt.Sprintf("?from=%d&sel=x&to=%d&tz=europe%%2Fmadrid", script.Start.Add(time.Minute).UnixMilli(),
		script.Start.Add(3*time.Minute).UnixMilli())
	for _, page := range []string{"/", "/pods", "/pods/shop/web", s.saveIncident(url.Values{"pod": {"web"}})} {
		if got := s.get(page+"?from=13:01&to=13:03&tz=europe/madrid&sel=x").
			expect(t, http.StatusSeeOther).header.Get("Location"); got != page+want {
			t.Errorf("%s leads to %s, want %s", page, got, want)
		}
		s.get(page+"?from=now-5m").expect(t, http.StatusOK)
	}
	s.get("/pods/shop/web"+want).expect(t, http.StatusOK, "2 Mar 2026 · CET", `value="2026-03-02 13:01:00"`)
}

func TestAPagePastTheEndLeadsToTheLast(t *testing.T) {
	s := serveScript(t, "0s start")
	for _, path := range []string{"/", "/pods", "/incidents", "/namespaces/shop"} {
		if got := s.get(path+"?page=9").expect(t, http.StatusSeeOther).header.Get("Location"); got != path+"?page=1" {
			t.Errorf("%s leads to %s", path, got)
		}
	}
}

func TestSteppingReachesEveryRow(t *testing.T) {
	s := serveScript(t, "0s event Scheduled a\n0s event Pulled b\n0s event Created c\n0s start\n0s ready\n5s exit 1\n5s event BackOff d\n5s backoff 10\n9s now")
	first := s.get("/pods/shop/web").expect(t, http.StatusOK)
	next := regexp.MustCompile(`data-next="([^"]+)"`)
	seen := map[string]bool{}
	for step := next.FindStringSubmatch(first.body); step != nil; {
		if seen[step[1]] {
			t.Fatalf("stepping sticks at %s", step[1])
		}
		seen[step[1]] = true
		step = next.FindStringSubmatch(s.get("/pods/shop/web" + html.UnescapeString(step[1])).body)
	}
	if rows := strings.Count(first.body, `<td class="when">`); len(seen) != rows {
		t.Errorf("stepping reaches %d of %d rows", len(seen), rows)
	}
}

func TestAPodBetweenTwoCrashesIsNotCalledRunning(t *testing.T) {
	serveScript(t, "0s phase Running\n"+script.CrashLoop(5)).get("/pods/shop/web").expect(t, http.StatusOK, ">Failing</span>").
		lacks(t, ">Running</span>")
	serveScript(t, "0s phase Running\n0s start\n0s ready\n5m now").get("/pods/shop/web").expect(t, http.StatusOK, ">Running</span>")
}

func TestHealthyReplicasAreFolded(t *testing.T) {
	text := "pod web-bad deployment=web revision=1\n0s start\n1m exit 1\n"
	for i := range 12 {
		text += fmt.Sprintf("pod web-%d deployment=web revision=1\n0s phase Running\n0s start\n2s ready\n", i)
	}
	s := serveScript(t, text+"5m now")
	s.get("/workloads/shop/Deployment/web").expect(t, http.StatusOK, "11 more healthy pods", "web-bad")
	s.get("/pods").expect(t, http.StatusOK, "11 more pods like it", "web-bad")
	s.get("/pods?workload=Deployment/web").expect(t, http.StatusOK, ">web-0<", ">web-11<")
}

func TestARunLinksToTheTeamsTools(t *testing.T) {
	logs, err := server.ParseRunLink(`Logs=https://logs.example.com/?q={pod="{pod}"}&from={from}&to={to_ms}`)
	must(t, err)
	s := script.Run(t, "pod a&b\n0s start\n9s exit 1")
	want := fmt.Sprintf(`q={pod="a%%26b"}&from=2026-03-02T12%%3A00%%3A00Z&to=%d`, script.Start.Add(10*time.Second).UnixMilli())
	serve(t, s.Observations, s.Now, func(c *server.Config) { c.Links = []server.RunLink{logs} }).
		get("/pods/shop/a&b").expect(t, http.StatusOK, html.EscapeString(want))

	for _, bad := range []string{"Logs", "Logs=javascript:alert(1)", "Logs=https://example.com/{name}"} {
		if _, err := server.ParseRunLink(bad); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestTenThousandRestartsMakeASmallPage(t *testing.T) {
	s := serveScript(t, script.CrashLoop(10_000))
	for _, hours := range []int{0, 1, 3, 6, 12, 24, 96} {
		path := "/pods/shop/web"
		if hours > 0 {
			path += fmt.Sprintf("?from=now-%dh", hours)
		}
		if page := s.get(path).expect(t, http.StatusOK, "killed 10,000 times"); len(page.body) >= 300_000 {
			t.Errorf("%s is %d bytes", path, len(page.body))
		}
	}
}

func TestAssetsAreSmallAndPagesStrict(t *testing.T) {
	if size := len(static.Script.Text) + len(static.Style.Text); size >= 100_000 {
		t.Errorf("script and style are %d bytes", size)
	}
	s := serveScript(t, "0s start")
	s.send(http.MethodHead, "/healthz", "").expect(t, http.StatusOK)
	page := s.get("/pods/shop/web").expect(t, http.StatusOK).lacks(t, ` style=`, "<style", "<script>", "https://")
	if policy := page.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy,
		"unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	if cache := s.get(static.Script.Path()).expect(t, http.StatusOK).header.Get("Cache-Control"); !strings.Contains(cache, "immutable") {
		t.Errorf("the script is sent with %q", cache)
	}
}

func TestAPageHearsOfAChange(t *testing.T) {
	s := serveScript(t, "0s start")
	stream, err := s.Client().Get(s.URL + "/live?namespace=shop&pod=web")
	must(t, err)
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	for lines.Scan() && lines.Text() != "data: hello" {
		continue
	}
	must(t, s.store.Append(t.Context(), observation.Batch{Observations: script.Run(t, "0s start\n5s exit 1").Observations}))
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "data:") {
		continue
	}
	if lines.Text() != "data: changed" {
		t.Errorf("the stream says %q (%v)", lines.Text(), lines.Err())
	}
}

func BenchmarkPodPage(b *testing.B) {
	for _, restarts := range []int{0, 3700} { // 14 days at the longest backoff
		s := serveScript(b, script.CrashLoop(restarts))
		for name, path := range map[string]string{"pod": "/pods/shop/web", "its last hour": "/pods/shop/web?from=now-1h", "Service": "/services/shop/web"} {
			b.Run(fmt.Sprint(restarts, " restarts, ", name), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					s.get(path).expect(b, http.StatusOK)
				}
			})
		}
	}
}

func TestANamespaceNamesItsClusterOnlyIfItHasOne(t *testing.T) {
	s := serveDemo(t)
	s.get("/namespaces/cases?cluster=demo").expect(t, http.StatusOK, "<span>cluster demo</span>")
	s.get("/namespaces/cases").expect(t, http.StatusOK).lacks(t, "<span>cluster </span>")
}

func TestAPageSaysThatItsWorkloadIsPaused(t *testing.T) {
	serveScript(t, "pod web-0 deployment=web\n0s workload deploy/web paused=true\n0s start").
		get("/workloads/shop/Deployment/web").expect(t, http.StatusOK, `<span class="chip">paused</span>`)
}
