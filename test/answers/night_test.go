package answers

import (
	"encoding/json"
	"html"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/test/harness"
)

// night is the table of test/lab/night/README.md: each story's root, its chain, and words that it must have.
var night = []struct{ subject, chain, words string }{
	{"search-", "probe-timeout liveness-kill", "no answer within its timeout"},
	{"sessions-", "oom-killed service-outage", "48Mi"},
	{"thumbnailer-", "oom-killed/child liveness-kill", "A process in container app ran out of memory"},
	{"edge", "change-broke/configmap app-crash/config", `edge-conf.*would fail if restarted.*unknown directive "retrun"`},
	{"payments", "change-broke/secret app-crash/credentials", "payments-db.*password authentication failed"},
	{"cache", "scaled-to-zero app-crash/cannot-connect liveness-kill/cannot-connect readiness-lost/cannot-connect", "was scaled to zero"},
	{"api", "pods-not-created/quota-memory rollout-stuck", "Revision 2 .* quota team allows limits.memory"},
	{"auth", "pods-not-created/pod-security service-outage", "Pod Security level, restricted"},
	{"notify", "pods-not-created/service-account", "service account notify does not exist. 0 of 1"},
	{"checkout", "change-broke/rollout app-crash/panic", "Revision 2 .*DB_POOL changed.*a rollback ended it"},
	{"pg-0", "volume-unavailable/storage-class unschedulable", "data-pg-0 is not bound: there is no StorageClass fast-ssd"},
	{"storefront", "change-broke/service service-wrong-port/port", "8080 → 8081.*declare and pass probes on 8080"},
	{"reports", "change-broke/rollout start-failed/not-found", "Revision 2 .*/app/reprots does not exist"},
	{"invoices", "deadline-exceeded", "Every Job of CronJob invoices ran past its deadline of 25 s"},
	{"migrate", "stuck-terminating/finalizer", "finalizer backup.example.com/snapshot holds it"},
	{"exporter-", "evicted/own-limit", "the node was not short of anything"},
	{"zk-0", "never-ready rollout-stuck", "zk-0 is not ready, and blocks the other 2 pods"},
	{"catalog-", "readiness-lost", "One replica went bad.*its twin passes the same probe"},
	{"search", "service-outage", "its Deployment search was deleted"},
}

func TestTheNightIsToldAsItHappened(t *testing.T) {
	doc := explain(t, "recordings", "night", "recording.jsonl.gz")
	stories := slices.DeleteFunc(doc.Chains(), func(s document.Chain) bool { return !s.IsFailure() })
	if len(stories) != len(night) {
		t.Errorf("there are %d stories, want %d", len(stories), len(night))
	}
	for _, want := range night {
		chain := strings.Fields(want.chain)
		i := slices.IndexFunc(stories, func(s document.Chain) bool {
			return strings.HasPrefix(s.Subject.Name, want.subject) && strings.HasPrefix(codeOf(s.Finding), chain[0])
		})
		if i < 0 {
			t.Errorf("no story about %s begins with %s", want.subject, chain[0])
			continue
		}
		text, codes := stories[i].Summary, []string{}
		for _, step := range stories[i].Consequences {
			text, codes = text+" "+step.Summary, append(codes, codeOf(step.Finding))
			if step.Patch != nil {
				t.Errorf("%s has a patch that does not mend its cause", step.Subject.Name)
			}
		}
		for _, code := range chain[1:] {
			if !slices.Contains(codes, code) {
				t.Errorf("%s leads to %q, and not to %s", want.subject, codes, code)
			}
		}
		if !regexp.MustCompile(want.words).MatchString(text) {
			t.Errorf("%s: %q lacks %q", want.subject, text, want.words)
		}
	}
}

func TestTheNightHasOneRowForEachStory(t *testing.T) {
	database := filepath.Join(t.TempDir(), "podline.db")
	harness.Run(t, "import", "--db", database, harness.Root("test", "recordings", "night", "recording.jsonl.gz"))
	podline := harness.Serve(t, "--no-cluster", "--db", database)
	page := html.UnescapeString(string(podline.Get("/")))
	for _, words := range []string{
		"retrun", "edge-conf", "payments-db", "password authentication failed", "scaled to zero", "quota team", "Pod Security",
		"service account notify", "DB_POOL", "fast-ssd", "8081", "/app/reprots", "deadline of 25 s", "backup.example.com/snapshot",
		"its own storage limit", "blocks the other 2", "Deployment search was deleted", "A process in container app", "48Mi", "twin",
		"would fail if restarted", "a rollback ended it", "pass probes on 8080", "within its timeout",
	} {
		if !strings.Contains(page, words) {
			t.Errorf("the overview does not say %q", words)
		}
	}
	if rows := strings.Count(page, `id="entry-`); rows > len(night) {
		t.Errorf("the overview has %d rows for %d stories", rows, len(night))
	}
	// Its Service was down for 14 s, and then for 71 s after the Deployment was deleted.
	week := string(podline.Get("/week?format=markdown"))
	if !regexp.MustCompile(`Deployment/search \| \S+ \| 85 s `).MatchString(week) {
		t.Errorf("the week is %s", week)
	}
}

func codeOf(f *diagnose.Finding) string { return strings.TrimSuffix(f.Code+"/"+f.Reason, "/") }

// explain returns the document of a file under test.
func explain(t *testing.T, path ...string) *document.Document {
	t.Helper()
	var doc document.Document
	file := harness.Root(append([]string{"test"}, path...)...)
	harness.Must(t, json.Unmarshal(harness.Run(t, "explain", "-o", "json", file), &doc))
	return &doc
}
