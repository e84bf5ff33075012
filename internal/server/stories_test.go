package server_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/render/export"
	"podline/test/script"
)

// badRollout crashes, takes its Service down for 100 s, and is rolled back. Its ConfigMap is edited harmlessly.
const badRollout = `
service web
pod web-a deployment=web revision=a configmap=conf
container app port=8080 readiness=8080 env=DB_POOL:1
0s object cm/conf data.app.conf=1
0s rollout web
0s start
2s ready
2s endpoint web ready
10m20s delete
10m20s endpoint web terminating
10m21s gone
pod web-b deployment=web revision=b configmap=conf
container app port=8080 readiness=8080 env=DB_POOL:2
10m rollout web
10m start
10m1s exit 1
10m11s start
10m12s exit 1
10m13s backoff 20
12m delete
12m1s gone
pod web-c deployment=web revision=a configmap=conf
container app port=8080 readiness=8080 env=DB_POOL:1
11m55s rollout web
11m58s start
12m ready
12m endpoint web ready
18m object cm/conf data.app.conf=2
20m now`

// part returns the text of a page from one marker to the next.
func (a answer) part(from, to string) answer {
	_, a.body, _ = strings.Cut(a.body, from)
	a.body, _, _ = strings.Cut(a.body, to)
	return a
}

func TestAChainIsToldOnceAsOneStory(t *testing.T) {
	s := serveScript(t, badRollout)
	const source = "/api/v1/timeline?namespace=shop&workload=web&from=now-20m&format="
	for _, path := range []string{"/workloads/shop/Deployment/web", source + "html"} {
		page := s.get(path)
		page.part(`id="lead"`, `id="proof"`).
			expect(t, http.StatusOK, "<b>Failed</b>", "Revision 2 broke", "crashed twice", "no ready endpoint")
		page.part(`id="findings"`, `id="facts"`).lacks(t, "app-crash", "service-outage", "change-broke")
	}
	postmortem := s.get(source + "markdown")
	for section, texts := range map[string][]string{
		"Summary":       {"**Failed.** Revision 2 broke", "**Range of this export:** from 2026-03-02"},
		"Impact":        {"**shop/web:**", "100 s"},
		"Trigger":       {"2026-03-02 12:10:00 UTC: Deployment web rolled out revision 2", "DB\\_POOL"},
		"Cause":         {"1. **Deployment shop/web:**", "2. **Pod shop/web-b:**", "**Service shop/web:**"},
		"What ended it": {"12:11:55 UTC: Deployment web was rolled back"},
		"Chronology":    {"| 2026-03-02 12:18:00 | ConfigMap conf |"},
	} {
		postmortem.part("## "+section+"\n", "\n## ").expect(t, http.StatusOK, texts...)
	}
}

func TestAConsequenceDoesNotRepeatItsRoot(t *testing.T) {
	page := serveScript(t, script.CrashLoop(5)).get("/pods/shop/web").expect(t, http.StatusOK, "liveness-kill")
	if n := strings.Count(page.part("<main", "</main>").body, "was killed 5 times"); n != 1 {
		t.Errorf("the page says it %d times", n)
	}
}

func TestChangesHaveALaneOnEveryPageThatTheyBearOn(t *testing.T) {
	s := serveScript(t, badRollout)
	const wholeRange = "?from=now-20m"
	for _, path := range []string{"/workloads/shop/Deployment/web", "/pods/shop/web-c", "/services/shop/web", "/namespaces/shop"} {
		s.get(path+wholeRange).part(`id="lane-changes"`, "</svg>").
			expect(t, http.StatusOK, "rolled out revision 2: app env DB_POOL changed. It was rolled back after 115 s",
				"ConfigMap conf was edited")
	}
}

func TestAWorkloadShowsItsReplicasClaimsAndQuotas(t *testing.T) {
	serveScript(t, `
pod db-0 statefulset=db unscheduled claim=data-db-0
container app port=5432
0s workload sts/db replicas=3 existing=1 available=0
0s object pvc/data-db-0 status.phase=Pending spec.resources.requests.storage=5Gi spec.storageClassName=fast
0s object quota/team status.hard.limits.memory=4Gi status.used.limits.memory=1Gi
0s event FailedScheduling 0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.
5s on pvc/data-db-0 ProvisioningFailed storageclass.storage.k8s.io "fast" not found
5m now`).get("/workloads/shop/StatefulSet/db").expect(t, http.StatusOK,
		"0 available, of 3 wanted", "Claim data-db-0", "<dd>Pending</dd>", "Quota team", "1Gi of 4Gi", `<meter value="0.25"`,
		"ProvisioningFailed")
}

func TestEveryTellingGivesTheVerdict(t *testing.T) {
	for _, c := range []struct {
		text, query string
		state       document.State
		says        string
	}{
		{"0s start\n0s ready\n10m now", "", document.Healthy, "1 of 1 ready, no restarts"},
		{script.CrashLoop(5), "", document.Failing, "asks port 9090"},
		{"0s start\n0s ready\n1m cut\n9m heal\n10m now", "from=now-8m&to=now-2m", document.Unknown, "not watched"},
		{"0s start\n0s ready\n10m now", "from=now-3h&to=now-2h", document.Unknown, "range"},
		{"0s start\n0s ready\n10m now", "from=now%2B1h&to=now%2B2h", document.Unknown, "range"},
	} {
		s := serveScript(t, c.text)
		source := "/api/v1/timeline?namespace=shop&pod=web&" + c.query
		for _, path := range []string{"/pods/shop/web?" + c.query, source + "&format=html"} {
			s.get(path).part(`id="lead"`, `id="proof"`).expect(t, http.StatusOK, `data-verdict="`+string(c.state), c.state.Name(), c.says)
		}
		s.get(source+"&format=svg").expect(t, http.StatusOK, c.state.Name()+". ", c.says)
		s.get(source+"&format=markdown").expect(t, http.StatusOK, "**"+c.state.Name()+".**", c.says)

		var terminal strings.Builder
		must(t, export.Text(&terminal, new(decode[document.Document](t, s.get(source))), export.TextOptions{Width: 160}))
		answer{status: http.StatusOK, body: terminal.String()}.expect(t, http.StatusOK, c.state.Name()+".", c.says)
	}
}

func TestTheOverviewDoesNotCallAStartingWorkloadHealthy(t *testing.T) {
	serveScript(t, "container app startup=8080 threshold=60\n0s phase Running\n0s start\n5m now").get("/").
		expect(t, http.StatusOK, "no workload here is known to be well", "1 workload not known").lacks(t, "healthy workload")
}

func TestARangeBeforeTheFirstKillIsNotGreen(t *testing.T) {
	at := func(d time.Duration) string { return script.Start.Add(d).Format(time.RFC3339) }
	serveScript(t, script.CrashLoop(5)).get("/pods/shop/web?from="+at(2*time.Second)+"&to="+at(22*time.Second)).
		expect(t, http.StatusOK, "m failed").lacks(t, `data-verdict="healthy"`)
}

func TestAnIncidentLeadsWithItsOwnSubject(t *testing.T) {
	s := serveScript(t, "pod other\n"+script.CrashLoop(5)+"pod mine deployment=mine revision=a\n0s node True\n0s start\n9m exit 7\n9m1s start")
	for _, form := range []url.Values{
		{"own-kind": {"Pod"}, "pod": {"mine"}, "node": {script.Node}},
		{"own-kind": {"Deployment"}, "workload": {"Deployment/mine"}, "node": {script.Node}},
	} {
		s.get(s.saveIncident(form)).part(`id="lead"`, `id="proof"`).expect(t, http.StatusOK, "exit code 7").lacks(t, "9090")
	}
}

func TestEachBarOpensAPageWithItsOwnNumber(t *testing.T) {
	s := serveDemo(t)
	bars := regexp.MustCompile(`<a class="m (?:killed|warned)" href="([^"]*)"[^>]*><title>[^<]*\n([^<]*)</title>`).FindAllStringSubmatch(s.get("/").body, -1)
	if len(bars) < 10 {
		t.Fatalf("the overview has %d bars", len(bars))
	}
	for _, bar := range bars {
		s.get("/"+html.UnescapeString(bar[1])).expect(t, http.StatusOK, "<b>"+bar[2]+"</b>")
	}
}

func TestThePodListIsFilteredByStatusAndRange(t *testing.T) {
	s := serveScript(t, "pod early\n0s phase Running\n0s start\n1m gone\npod stuck\n5m phase Pending\n5m wait ImagePullBackOff no\n10m now")
	s.get("/pods?status=imagepullbackoff").expect(t, http.StatusOK, "<option selected>ImagePullBackOff", ">stuck<").lacks(t, ">early<")
	s.get("/pods?q=ImagePullBackOff").expect(t, http.StatusOK, ">stuck<").lacks(t, ">early<")
	s.get("/pods?from=now-10m&to=now-8m").expect(t, http.StatusOK, ">early<").lacks(t, ">stuck<")
}

func TestHelpLeadsToFindingsAboutAnyKind(t *testing.T) {
	s := serveScript(t, badRollout)
	link := regexp.MustCompile(`href="([^"]*)">Where it was found`).FindStringSubmatch(s.get("/help/service-outage").body)
	s.get(html.UnescapeString(link[1])).part(`id="entries"`, "</ol>").expect(t, http.StatusOK, "service-outage")
}
