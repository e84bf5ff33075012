package server_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/importer/demo"
)

var (
	anchor     = regexp.MustCompile(`<a [^>]*href="([^"]*)"[^>]*>([^<]*)`)
	chartRange = regexp.MustCompile(`id="chart"[^>]* data-from="(\d+)"[^>]* data-to="(\d+)"`)
	exportLink = regexp.MustCompile(`href="(/api/v1/timeline[^"]*format=json[^"]*)"`)
)

func TestTheWholeDemo(t *testing.T) {
	observations, now, err := demo.ReadAll(t.Context())
	must(t, err)
	s := serve(t, observations, now)
	t.Run("EveryLinkLeadsToAPageThatShowsWhatItSays", func(t *testing.T) { everyLinkLeadsToAPageThatShowsWhatItSays(t, s) })
	t.Run("WhatKubectlAndAlertsShowIsFound", func(t *testing.T) { whatKubectlAndAlertsShowIsFound(t, s) })
	t.Run("NoAddressThatIsOfferedIsADeadEnd", func(t *testing.T) { noAddressThatIsOfferedIsADeadEnd(t, s) })
	t.Run("APostmortemHasTheTriggerAndTheRecovery", func(t *testing.T) { aPostmortemHasTheTriggerAndTheRecovery(t, s) })
}

// crawl follows the links from some pages. It opens each page once, and once more for each "Show on the timeline".
func crawl(s *site, visit func(address *url.URL, page answer), starts ...string) {
	seen := map[string]bool{}
	for queue := starts; len(queue) > 0; queue = queue[1:] {
		address, _ := url.Parse(queue[0])
		page := s.get(queue[0])
		if page.status == http.StatusFound {
			queue = append(queue, page.header.Get("Location"))
			continue
		}
		if visit(address, page); address.Fragment != "" {
			continue
		}
		for _, link := range anchor.FindAllStringSubmatch(page.body, -1) {
			next, err := address.Parse(html.UnescapeString(link[1]))
			must(s.t, err)
			next.Fragment = ""
			key := next.Path + next.Query().Get("uid")
			if link[2] == "Show on the timeline" {
				key, next.Fragment = key+next.Query().Get("sel"), "shown"
			}
			if next.Host == "" && !seen[key] && !strings.HasPrefix(next.Path, "/api/") {
				seen[key], queue = true, append(queue, next.String())
			}
		}
	}
}

func everyLinkLeadsToAPageThatShowsWhatItSays(t *testing.T, s *site) {
	for _, query := range []string{"", "?from=now-4m&to=now"} {
		pages := 0
		crawl(s, func(address *url.URL, page answer) {
			pages++
			drawn := chartRange.FindStringSubmatch(page.body)
			switch {
			case page.status != http.StatusOK:
				t.Errorf("%s answers %d", address, page.status)
			case address.Fragment == "shown":
				if !strings.Contains(page.body, "Clear the selection") || strings.Contains(page.body, `"m available selected`) {
					t.Errorf("%s selects no trouble", address)
				}
			case drawn != nil && !address.Query().Has("from") && exportLink.MatchString(page.body):
				wantLeadInView(t, s, address, page, drawn[1:])
			}
		}, "/"+query, "/pods"+query, "/week"+query)
		if pages < 100 {
			t.Errorf("only %d pages were reached", pages)
		}
	}
}

func wantLeadInView(t *testing.T, s *site, address *url.URL, page answer, drawn []string) {
	t.Helper()
	source, _ := url.Parse(html.UnescapeString(exportLink.FindStringSubmatch(page.body)[1]))
	query := source.Query()
	for _, name := range []string{"from", "to", "observations"} {
		query.Del(name)
	}
	d := decode[document.Document](t, s.get(source.Path+"?"+query.Encode()))
	if d.Verdict.State != document.Failing || d.IsOnlyPods() {
		return
	}
	from, _ := strconv.ParseInt(drawn[0], 10, 64)
	to, _ := strconv.ParseInt(drawn[1], 10, 64)
	if lead := d.Lead().Episodes[len(d.Lead().Episodes)-1]; lead.From.UnixMilli() < from || lead.End(d.Now).UnixMilli() > to {
		t.Errorf("%s draws %s to %s, and its lead held for %v", address, time.UnixMilli(from).UTC(), time.UnixMilli(to).UTC(), lead)
	}
}

func whatKubectlAndAlertsShowIsFound(t *testing.T, s *site) {
	pods := decode[struct{ Items []document.Subject }](t, s.get("/api/v1/pods?q="+wrongPort)).Items
	for search, want := range map[string]string{
		"OOMKilled": "sessions", "memory": "sessions", "CrashLoopBackOff": "payments", "crashloop": "payments",
		"cases/wrong-port": "wrong-port", "pod/" + wrongPort: "wrong-port", "deployment.apps/wrong-port": "wrong-port", pods[0].UID: "wrong-port",
	} {
		for _, path := range []string{"/?from=now-14d&q=", "/pods?q="} {
			if !strings.Contains(s.get(path+url.QueryEscape(search)).body, ">"+want) {
				t.Errorf("%s%s does not find %s", path, search, want)
			}
		}
	}
}

func noAddressThatIsOfferedIsADeadEnd(t *testing.T, s *site) {
	s.get("/workloads/cases/ReplicaSet/wrong-port-59b4d945c").expect(t, http.StatusOK, wrongPort)
	s.get("/week?from=now%2B1d").expect(t, http.StatusBadRequest, "What hurt most", "begins in the future")
	s.get("/week?from=now%2B1d&to=now%2B2d").expect(t, http.StatusOK)
	for _, named := range []string{"workload=deploy/nothing", "workload=nothing", "service=nothing"} {
		found := s.get("/go?namespace=cases&"+named).expect(t, http.StatusFound)
		s.get(found.header.Get("Location")).expect(t, http.StatusOK, "so this is its namespace")
	}
	s.submit("/incidents/0123456789abcdef", url.Values{"title": {"mine"}}).expect(t, http.StatusNotFound, "mine").lacks(t, "Save the incident")
}

func aPostmortemHasTheTriggerAndTheRecovery(t *testing.T, s *site) {
	chronology := func(query string) answer {
		a := s.get("/api/v1/timeline?format=markdown&" + query)
		_, a.body, _ = strings.Cut(a.body, "## What ended it")
		return a
	}
	chronology("namespace=night-shop&workload=deploy/cart").
		expect(t, http.StatusOK, "| StatefulSet cache was scaled from 1 to 0.", "sent it traffic again", "12 s after this: StatefulSet cache was scaled from 0 to 1.")
	chronology("namespace=night-data&workload=sts/cache").expect(t, http.StatusOK, "| Service cart |", "| Service orders |")
	s.get("/api/v1/timeline?format=markdown&namespace=night-shop&workload=deploy/mailer").expect(t, http.StatusOK, ", because of cache\n")
}

func TestTheOverviewCountsChanges(t *testing.T) {
	serveScript(t, "pod web-a deployment=web revision=a configmap=conf\n0s rollout web\n0s start\n0s object cm/conf data.a=1\n10m object cm/conf data.a=2\n20m now").
		get("/").expect(t, http.StatusOK, "<b>1 change</b>")
}
