package backend

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/notify"
	"podline/internal/observation"
	"podline/internal/query/overview"
	"podline/test/script"
)

// day holds the failures of test/lab/day in order: each story's root and those it reached, its code, and what its summary or fix says.
var day = []struct{ who, code, words, withLogs string }{
	{"rollouts", "app-crash", "crashed once", "429"}, // not staged: a new API server turned its first request away
	{"ledger", "drain-blocked", "lab-node-2 .* budget ledger", ""},
	{"shop", "route-broken", "web-v2 and port 8443 of Service checkout", ""},
	{"thumbs", "autoscaler-limited", "no metric since revision 2", ""},
	{"checkout", "change-broke", "PAYMENTS_URL removed", "the failure names it"},
	{"worker", "autoscaler-limited", "maximum of 4", ""},
	{"reports", "recurring", "whenever CronJob batch/backup runs", ""},
	{"billing", "change-broke", "Helm release billing.*settings.json.*image.*memory limit.*LOG_LEVEL", `one part \(ConfigMap billing`},
	{"redis cart mailer", "change-broke", "--maxmemory", ""},
	{"rollouts", "app-crash", "crashed 4 times", `cannot get resource "leases"`},
	{"billing-migrate", "app-crash", "exit code 1", `relation "invoice" does not exist`},
	{"policy web", "app-crash", "crashed", "key values mismatch"},
	{"postgres orders reports", "service-outage", "liveness probe of orders restarted its replicas", ""},
	{"lab-node-3 cart orders", "node-faulty", "only on node lab-node-3", ""},
	{"coredns cart mailer orders reports", "change-broke", "Corefile", ""},
	{"lab-node-2 agent cart ledger orders web", "node-lost", "stopped reporting", ""},
}

func withoutLogs(in input) input {
	in.observations = slices.DeleteFunc(slices.Clone(in.observations), func(o observation.Observation) bool { return o.Log != nil })
	return in
}

func wantTheDay(t *testing.T, f *fixture, hasLogs bool) {
	t.Helper()
	entries := readOverview(t, f.admin, overview.Filter{From: f.store.Now().Add(-time.Hour), Severity: "warning"}).Entries
	slices.SortFunc(entries, func(a, b overview.Entry) int { return a.From.Compare(b.From) })
	var got, want []string
	for i, e := range entries {
		var affected []string
		for _, s := range e.Affected {
			affected = append(affected, s.Name)
		}
		got = append(got, strings.Join(slices.Concat([]string{e.Subject.Name}, slices.Sorted(slices.Values(affected)), []string{e.Code}), " "))
		words := day[min(i, len(day)-1)].words
		if hasLogs && day[min(i, len(day)-1)].withLogs != "" {
			words = day[min(i, len(day)-1)].withLogs
		}
		if text := e.Summary + " " + e.Fix; !regexp.MustCompile(words).MatchString(text) {
			t.Errorf("%q lacks %q", text, words)
		}
	}
	for _, failure := range day {
		want = append(want, failure.who+" "+failure.code)
	}
	same(t, "the stories", got, want)
}

func TestEachFailureOfTheDayIsOneStory(t *testing.T) {
	in := recording(t, "day")
	for hasLogs, in := range map[bool]input{true: in, false: withoutLogs(in)} {
		f := open(t)
		f.set(in.now)
		wantTheDay(t, f.with(t, in), hasLogs)
		if stories := document.Derive(in.observations, in.now).Stories; len(stories) != len(day) {
			t.Errorf("explained in one piece, it has %d stories", len(stories))
		}
	}
}

// replay stores observations as they arrived, and does at each step what a running Podline does.
func (l *listener) replay(in input) {
	var coverage, rest []observation.Observation
	for _, o := range in.observations {
		if o.Coverage != nil {
			coverage = append(coverage, o)
		} else {
			rest = append(rest, o)
		}
	}
	slices.SortStableFunc(rest, func(a, b observation.Observation) int { return a.Seen.Latest.Compare(b.Seen.Latest) })
	ctx, began, changed := l.t.Context(), l.now(), l.now()
	for l.now().Before(in.now) {
		// Steps lengthen while nothing happens.
		step := l.now().Sub(changed) / 2
		if len(rest) > 0 {
			step = min(step, rest[0].Seen.Latest.Sub(l.now()))
		}
		step = max(step, 15*time.Second)
		now := l.now().Add(step)
		l.set(now)
		var batch []observation.Observation
		for ; len(rest) > 0 && !rest[0].Seen.Latest.After(now); rest = rest[1:] {
			batch, changed = append(batch, rest[0]), now
		}
		for _, o := range coverage {
			if so := *o.Coverage; so.From.Before(now) && so.To.After(now.Add(-step)) {
				so.To = slices.MinFunc([]time.Time{so.To, now}, time.Time.Compare)
				o.Coverage, o.Seen = &so, observation.At(so.To)
				batch = append(batch, o)
			}
		}
		cursor := &observation.Cursor{Cluster: coverage[0].Cluster, Resource: observation.PodsResource, CoveredFrom: began, Contact: now}
		must(l.t, l.store.Append(ctx, observation.Batch{Observations: batch, Cursor: cursor}))
		must(l.t, l.store.Flush(ctx))
		l.summarise()
		_, _, err := l.summariser.Step(ctx, nil)
		must(l.t, err)
		must(l.t, l.summariser.Link(ctx))
		must(l.t, l.notifier.Review(ctx))
	}
}

func TestEachFailureOfTheDayIsOneNotification(t *testing.T) {
	in := withoutLogs(recording(t, "day"))
	f := open(t)
	f.set(in.observations[0].Seen.Latest)
	l := f.cluster(t).listen(nil)
	l.replay(in)
	wantTheDay(t, f, false)

	var got, want []string
	for _, m := range l.sent(t) {
		if m.Type == notify.Opened {
			got = append(got, m.Data.Subject.Name)
		}
	}
	for _, failure := range day {
		want = append(want, strings.Fields(failure.who)[0])
	}
	same(t, "the notifications", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func TestAHealthyWeekSendsNothing(t *testing.T) {
	week := script.Run(t, script.HealthyWeek(1))
	f := open(t)
	f.set(script.Start)
	l := f.cluster(t).listen(func(o *notify.Options) { o.Clusters = []string{script.Cluster} })
	l.replay(input{week.Observations, week.Now})
	for _, m := range l.sent(t) {
		t.Errorf("%s %s: %s", m.Type, m.Data.Subject.Name, m.Data.Finding.Summary)
	}
	if judged := listFindings(t, f.admin, overview.Filter{From: script.Start}); len(judged) < 20 {
		t.Errorf("the week has only %d findings, so it was not judged", len(judged))
	}
}

func TestWhoNeedsWhom(t *testing.T) {
	f := open(t).with(t, recording(t, "day"))
	names := func(v *View, kind, namespace, name string) string {
		needs, err := v.History.Needs(t.Context(), document.Subject{Cluster: "lab", Kind: kind, Namespace: namespace, Name: name})
		must(t, err)
		var words []string
		for _, s := range slices.Concat(needs.Services, []document.Subject{{Name: "|"}}, needs.Clients) {
			words = append(words, s.Name)
		}
		return strings.Join(words, " ")
	}
	inShop, inData := f.As(member{name: "ann", namespace: "shop"}), f.As(member{name: "bob", namespace: "data"})
	same(t, "the needs", []string{
		names(f.admin, "Deployment", "shop", "cart"), names(f.admin, "StatefulSet", "data", "postgres"), names(f.admin, "Service", "data", "redis"),
		names(f.admin, "Deployment", "shop", "web"), names(inShop, "Deployment", "shop", "cart"), names(inData, "Deployment", "data", "redis"),
	}, []string{"redis |", "| backup cleanup orders reports", "| cart mailer", "|", "|", "|"})

	for _, view := range []*View{inShop, inData} {
		text := pretty(t, readOverview(t, view, overview.Filter{From: f.store.Now().Add(-100 * 24 * time.Hour)}))
		others := map[*View]string{inShop: "redis|postgres|coredns|kube-dns", inData: "orders|cart|mailer"}[view]
		if found := regexp.MustCompile(others).FindString(text); found != "" || !strings.Contains(text, "change-broke") {
			t.Errorf("an overview of one namespace is empty, or names %q", found)
		}
	}
}
