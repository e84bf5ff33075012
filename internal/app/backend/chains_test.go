package backend

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/query/overview"
)

// cacheGoesAway has a cache in "infra" scaled to zero, and two apps in "shop" crash for want of it.
// They are summarised before it is, so that the links have to be made afterwards.
func cacheGoesAway(t *testing.T) (c *cluster, apps []*pod) {
	c = open(t).cluster(t)
	c.scale("infra", "redis", 1, 1)
	c.expose("infra", "redis")
	cache := c.start("infra", "redis", 0)
	cache.endpoint("redis", observation.EndpointReady)
	c.start("infra", "bystander", 0)
	apps = []*pod{c.start("shop", "cart", 0), c.start("shop", "checkout", 0)}
	c.wait(30 * time.Minute)
	c.summarise()

	c.scale("infra", "redis", 0, 0)
	cache.endpoint("redis", observation.EndpointAbsent)
	cache.remove()
	for range 4 {
		c.wait(20 * time.Second)
		for _, app := range apps {
			app.crash("fatal: hunter2: dial tcp redis.infra.svc:6379: connect: connection refused")
		}
		c.summarise()
	}
	return c, apps
}

func TestAChainAcrossNamespacesIsOneEntry(t *testing.T) {
	c, _ := cacheGoesAway(t)
	for _, filter := range []overview.Filter{{}, {Namespace: "shop"}} {
		o := readOverview(t, c.admin, filter)
		if len(o.Entries) != 1 {
			t.Fatalf("%+v: the entries are %s", filter, pretty(t, listFindings(t, c.admin, filter)))
		}
		e := o.Entries[0]
		if e.Subject.Name != "redis" || e.Lead.Code != "scaled-to-zero" || e.AffectedCount != 2 || e.Effect == nil || !e.Open {
			t.Errorf("%+v: the entry is %+v", filter, e)
		}
	}
	page := c.load(t, asking(document.Subject{Kind: observation.StatefulSetKind, Namespace: "infra", Name: "redis"}))
	if page.Verdict.State != document.Failing || !slices.Contains(codesOf(page.Findings), "app-crash") {
		t.Errorf("the cache's page says %+v, with %v", page.Verdict, codesOf(page.Findings))
	}
}

func TestALinkRevealsNoNamespaceAndNoLog(t *testing.T) {
	c, apps := cacheGoesAway(t)
	everything := func(v *View) string {
		pods, err := v.Overview.Pods(t.Context(), overview.Filter{}, paging.Range{})
		must(t, err)
		told := pretty(t, []any{readOverview(t, v, overview.Filter{}), listFindings(t, v, overview.Filter{}), pods})
		for _, subject := range []document.Subject{apps[0].subject(), {Namespace: "shop"}} {
			for _, observations := range []bool{false, true} {
				page, err := v.History.Load(t.Context(), history.Query{Request: asking(subject).Request, Logs: true, Observations: observations})
				must(t, err)
				told += pretty(t, page)
			}
		}
		return told
	}
	cause := readOverview(t, c.admin, overview.Filter{}).Entries[0].Lead.ID
	all, own := everything(c.admin), everything(c.As(member{namespace: "shop"}))
	for _, secret := range []string{"infra", "redis", "hunter2", cause} {
		if !strings.Contains(all, secret) || strings.Contains(own, secret) {
			t.Errorf("%q is for the administrator alone", secret)
		}
	}
	if !strings.Contains(own, "cannot-connect") {
		t.Error("the reason is for everyone")
	}
	if reader := everything(c.As(member{namespace: "shop", logs: true})); !strings.Contains(reader, "hunter2") {
		t.Error("the last words are for whoever may read the log")
	}
	if found := readOverview(t, c.As(member{namespace: "shop"}), overview.Filter{Search: "hunter2"}); found.Total > 0 {
		t.Error("a search finds a log's text")
	}
}

func TestAnExportCarriesItsChainAndNoMore(t *testing.T) {
	c, _ := cacheGoesAway(t)
	q := asking(document.Subject{Kind: observation.StatefulSetKind, Namespace: "shop", Name: "cart"})
	q.Observations, q.Logs = true, true
	exported := c.export(t, q)
	in := read(t, importer.Stream("export.json", bytes.NewReader(exported)))
	if history := pretty(t, in.observations); strings.Contains(history, "bystander") || strings.Contains(history, "checkout") {
		t.Error("it carries workloads that are no part of its chain")
	}
	same(t, "the codes of its import", codesOf(open(t).with(t, in).load(t, q).Findings), codesOf(c.load(t, q).Findings))
}

func TestAnOpenOutageGrowsWithoutANewSummary(t *testing.T) {
	c := open(t).cluster(t)
	c.expose("shop", "cart")
	p := c.start("shop", "cart", 0)
	p.endpoint("cart", observation.EndpointReady)
	c.wait(time.Hour)
	p.endpoint("cart", observation.EndpointNotReady)
	c.wait(8*time.Minute + 35*time.Second)
	c.summarise()

	page := asking(document.Subject{Kind: observation.ServiceKind, Namespace: "shop", Name: "cart"})
	wantSame := func(length string) {
		t.Helper()
		listed, own := readOverview(t, c.admin, overview.Filter{}).Entries[0].Lead.Summary, c.load(t, page).Findings[0].Summary
		if listed != own || !strings.Contains(own, length) {
			t.Errorf("the overview says %q and the page %q; want %s in both", listed, own, length)
		}
	}
	c.wait(7*time.Minute + 25*time.Second)
	wantSame("16 min")
	c.set(c.now().Add(10 * time.Minute)) // out of contact
	wantSame("16 min")
}
