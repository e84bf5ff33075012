package backend

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/redact"
	"podline/internal/analysis/story"
	"podline/internal/base/paging"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/query/overview"
	"podline/internal/query/week"
	"podline/internal/store"
)

// A shop is one workload of one pod behind a Service, which is summarised as things happen to it.
type shop struct{ *pod }

func newShop(c *cluster) shop {
	c.report("True")
	c.scale("shop", "cart", 1, 1)
	c.expose("shop", "cart")
	p := c.start("shop", "cart", 0)
	p.endpoint("cart", observation.EndpointReady)
	s := shop{p}
	s.pass(time.Hour)
	return s
}

// report gives node-1's Ready condition.
func (c *cluster) report(status string) {
	c.tell(observation.Observation{
		Subject: observation.Ref{Kind: observation.NodeKind, Name: "node-1"},
		Node:    &observation.Node{Conditions: []observation.Condition{{Type: "Ready", Status: status, Since: c.now()}}},
	})
}

func (s shop) pass(d time.Duration) {
	s.summarise()
	s.wait(d)
	s.tick()
}

func (s shop) serve(ready bool) {
	s.tell(s.status(ready))
	state, available := observation.EndpointNotReady, int32(0)
	if ready {
		state, available = observation.EndpointReady, 1
	}
	s.endpoint("cart", state)
	s.scale("shop", "cart", 1, available)
}

// An outage befalls a shop for some half minutes, and leaves it well.
type outage struct {
	Kind   string
	Length int
}

var outages = rapid.Custom(func(t *rapid.T) outage {
	return outage{rapid.SampledFrom([]string{"crash", "memory", "unready", "node"}).Draw(t, "kind"), rapid.IntRange(1, 8).Draw(t, "length")}
})

func (s shop) suffer(o outage) {
	if o.Kind == "node" {
		s.report("Unknown")
	}
	for i := range o.Length {
		switch {
		case o.Kind == "crash":
			s.crash("panic: index out of range")
		case o.Kind == "memory":
			s.runOutOfMemory()
		case i == 0:
			s.serve(false)
		}
		s.pass(30 * time.Second)
	}
	if o.Kind == "node" {
		s.report("True")
	}
	s.serve(true)
}

func (s shop) stories(from time.Time) []story.Story {
	list, err := s.admin.Overview.Stories(s.t.Context(), overview.Filter{From: from}, paging.Range{})
	must(s.t, err)
	var stories []story.Story
	for _, row := range list.Items {
		stories = append(stories, row.Story)
	}
	return stories
}

func eachShop(t *testing.T, check func(t *rapid.T, open func() shop)) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		check(t, func() shop { return newShop(openAt(t, filepath.Join(folder, rand.Text()), store.Options{}).cluster(t)) })
	})
}

func TestAnEarlierIncidentChangesNoLaterStory(t *testing.T) {
	eachShop(t, func(t *rapid.T, open func() shop) {
		earlier, later := outages.Draw(t, "earlier"), outages.Draw(t, "later")
		gap := rapid.SampledFrom([]time.Duration{20 * time.Minute, 3 * time.Hour, 4 * 24 * time.Hour}).Draw(t, "gap")
		twice, once := open(), open()
		twice.suffer(earlier)
		twice.pass(gap)
		began := twice.now()
		once.pass(began.Sub(once.now()))
		for _, s := range []shop{twice, once} {
			s.suffer(later)
			s.pass(20 * time.Minute)
		}
		same(t, "the later story", twice.stories(began.Add(-time.Minute)), once.stories(began.Add(-time.Minute)))
	})
}

// answer is what every way of asking must agree on. It has no name in it, so that a redacted export has it too.
func answer(d *document.Document) string {
	if d.Verdict.State != document.Failing {
		return string(d.Verdict.State)
	}
	lead := d.Findings[0]
	return fmt.Sprint(d.Verdict.State, d.Verdict.Ended, lead.Code, lead.Reason, lead.Severity)
}

func TestEveryWayOfAskingGivesOneVerdict(t *testing.T) {
	eachShop(t, func(t *rapid.T, open func() shop) {
		s := open()
		for _, o := range rapid.SliceOfN(outages, 1, 4).Draw(t, "outages") {
			s.suffer(o)
			s.pass(time.Duration(rapid.SampledFrom([]int{1, 3, 20}).Draw(t, "well")) * time.Minute)
		}
		s.pass(20 * time.Minute)

		// What was summarised piece by piece is what a fresh derivation gives.
		everything := s.load(t, history.Query{Logs: true, Observations: true}).Observations
		wantAgreement(t, s.fixture, document.Derive(everything, s.now()))

		q := asking(s.subject())
		q.From = s.now().Add(-time.Duration(rapid.IntRange(1, 60).Draw(t, "ago")) * time.Minute)
		q.To = q.From.Add(time.Duration(rapid.IntRange(1, 30).Draw(t, "length")) * time.Minute)
		if q.To.After(s.now()) {
			q.To = s.now()
		}
		page := s.load(t, q).Document
		pods, err := s.admin.Overview.Pods(t.Context(), overview.Filter{From: q.From, To: q.To}, paging.Range{})
		must(t, err)
		same(t, "the list's verdict", pods.Items[0].Verdict, page.Verdict.State)

		q.Observations = true
		exported := s.load(t, q).Document
		for name, d := range map[string]*document.Document{"export": exported, "redacted export": redact.Document(exported)} {
			same(t, "the "+name, answer(d), answer(page))
			in := read(t, importer.Stream("export.json", strings.NewReader(pretty(t, d))))
			same(t, "explain of the "+name, answer(d.Derive(in.observations, in.now)), answer(page))
		}
		imported := openAt(t, s.path+"-imported", store.Options{}).with(t, read(t, importer.Stream("export.json", bytes.NewReader(s.export(t, q)))))
		same(t, "the import", answer(imported.load(t, q).Document), answer(page))
	})
}

func TestTwoOutagesMinutesApartAreTwoStories(t *testing.T) {
	s := newShop(open(t).cluster(t))
	s.suffer(outage{"unready", 6})
	s.pass(3 * time.Minute)
	began := s.now()
	s.report("Unknown")
	s.serve(false)
	s.pass(17 * time.Minute)
	if stories := s.stories(epoch); len(stories) != 2 || !stories[0].Open || !stories[0].From.Equal(began) || stories[1].Open {
		t.Errorf("got %s", pretty(t, stories))
	}
	lead := s.load(t, asking(document.Subject{Kind: observation.ServiceKind, Namespace: "shop", Name: "cart"})).Findings[0]
	if lead.Code != "node-lost" || !strings.Contains(lead.Summary, "17 min") {
		t.Errorf("the Service's page leads with %q", lead.Summary)
	}
}

func TestALostNodeIsNotDatedFromALoopThatEnded(t *testing.T) {
	s := newShop(open(t).cluster(t))
	s.suffer(outage{"crash", 8})
	s.pass(22 * time.Minute)
	lost := s.now()
	s.report("Unknown")
	s.serve(false)
	s.pass(32 * time.Second)
	page := s.load(t, asking(document.Subject{Kind: observation.NodeKind, Name: "node-1"}))
	if lead := page.Stories[0]; lead.Code != "node-lost" || !lead.From.Equal(lost) {
		t.Errorf("the page leads with %s", pretty(t, lead))
	}
}

func TestAStandingWarningHidesNoOutage(t *testing.T) {
	c := open(t).cluster(t)
	l := c.listen(nil)
	s := newShop(c)
	var got []string
	for _, fail := range []func(){func() { s.crash("panic") }, s.runOutOfMemory} {
		for minute := range 25 {
			s.warn("DNSConfigForming", "Nameserver limits were exceeded")
			if minute >= 4 && minute < 9 {
				fail()
			}
			l.pass(time.Minute)
		}
	}
	for _, m := range l.sent(t) {
		if m.Data.Severity == diagnose.Critical || m.Data.Finding.Code == "app-crash" || m.Data.Finding.Code == "oom-killed" {
			got = append(got, m.Type+" "+m.Data.Finding.Code)
		}
	}
	want := []string{"finding.opened app-crash", "finding.resolved app-crash", "finding.opened oom-killed", "finding.resolved oom-killed"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWeekCountsWhatItsPagesShow(t *testing.T) {
	s := newShop(open(t).cluster(t))
	for range 14 {
		s.suffer(outage{"memory", 3})
		s.suffer(outage{"unready", 4})
		s.pass(24*time.Hour - 17*time.Minute)
	}
	s.suffer(outage{"memory", 8})
	s.pass(13 * time.Minute)
	for _, length := range []time.Duration{15 * time.Minute, 25 * time.Hour, 7 * 24 * time.Hour} {
		f := overview.Filter{From: s.now().Add(-length), To: s.now()}
		review, err := week.Reader{Overview: s.admin.Overview}.Read(t.Context(), f)
		must(t, err)
		got := review.Rows[0].This
		q := asking(review.Rows[0].Workload)
		if got.WithoutEndpoints > 0 {
			q.Subjects = append(q.Subjects, got.Service)
		}
		q.From, q.To = got.Span.From, got.Span.To
		page := s.load(t, q)
		var restarts int64
		for _, run := range page.Pods[0].Containers[0].Runs {
			if *run.Number > 0 && page.Span().Contains(run.StartedAt) {
				restarts++
			}
		}
		var down time.Duration
		for _, outage := range page.Services[0].Outages {
			down += outage.Length(page.Now)
		}
		if got.Restarts != restarts || got.WithoutEndpoints != down {
			t.Errorf("in %s, Week has %+v, and the page %d restarts and %s without endpoints", length, got, restarts, down)
		}
	}
}
