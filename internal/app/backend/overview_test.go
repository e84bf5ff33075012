package backend

import (
	"slices"
	"testing"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/base/refusal"
	"podline/internal/observation"
	"podline/internal/query/overview"
	"podline/internal/store/stored"
)

func readOverview(t tester, v *View, f overview.Filter) *overview.Overview {
	t.Helper()
	o, err := v.Overview.Read(t.Context(), f, paging.Range{Limit: paging.MaxLimit})
	must(t, err)
	return o
}

func namesOf(o *overview.Overview) []string {
	var names []string
	for _, e := range o.Entries {
		names = append(names, e.Subject.Name)
	}
	return names
}

// troubledShop has a chronic and a new trouble in one namespace, one elsewhere that has ended, and a healthy workload.
func troubledShop(t *testing.T, mutes ...stored.Mute) *cluster {
	c := open(t, mutes...).cluster(t)
	chronic, fresh, elsewhere := c.start("shop", "cart", 0), c.start("shop", "checkout", 0), c.start("bank", "ledger", 0)
	c.start("shop", "checkout", 1)
	c.start("shop", "catalogue", 0)
	for range 20 {
		c.wait(5 * time.Minute)
		chronic.runOutOfMemory()
	}
	for _, p := range []*pod{elsewhere, fresh} {
		c.wait(3 * time.Minute)
		for range 4 {
			c.wait(10 * time.Second)
			p.runOutOfMemory()
		}
	}
	fresh.warn("DNSConfigForming", "Nameserver limits were exceeded")
	c.summarise()
	return c
}

func TestTheOverviewRanksNewAboveChronicAboveEnded(t *testing.T) {
	c := troubledShop(t)
	o := readOverview(t, c.admin, overview.Filter{})
	if got := namesOf(o); !slices.Equal(got, []string{"checkout", "cart", "ledger"}) || o.Healthy != 1 || !o.From.Equal(c.now().Add(-time.Hour)) {
		t.Fatalf("got %v and %d healthy from %v", got, o.Healthy, o.From)
	}
	e := o.Entries[0]
	if e.Lead.Code != "oom-killed" || !e.New || o.Entries[1].New || o.Entries[2].Open || e.Home.Pods != 2 || e.Lead.Subject.Name != "checkout-0" || len(e.Marks) == 0 {
		t.Errorf("the first entry is %+v", e)
	}
	if all := o.Histogram.Total().Restarts; all != 19 || o.Histogram.Step != time.Minute {
		t.Errorf("%d restarts by %s; want 19 by the minute", all, o.Histogram.Step)
	}
	if week := readOverview(t, c.admin, overview.Filter{From: c.now().Add(-7 * 24 * time.Hour)}); week.Histogram.Total().Restarts != 28 {
		t.Errorf("%d restarts in a week, want 28", week.Histogram.Total().Restarts)
	}
	if healthy := readOverview(t, c.admin, overview.Filter{}).SomeHealthy; len(healthy) != 1 || healthy[0].Subject.Name != "catalogue" {
		t.Errorf("the healthy are %+v", healthy)
	}
}

func TestFilters(t *testing.T) {
	c := troubledShop(t)
	all := []string{"checkout", "cart", "ledger"}
	for _, test := range []struct {
		filter        overview.Filter
		want          []string
		healthy, pods int
	}{
		{overview.Filter{Namespace: "shop"}, []string{"checkout", "cart"}, 1, 4},
		{overview.Filter{Cluster: "other"}, nil, 0, 0},
		{overview.Filter{Node: "node-1"}, all, 1, 5},
		{overview.Filter{Node: "node-2"}, nil, 0, 0},
		{overview.Filter{Selector: "app in (cart,catalogue)"}, []string{"cart"}, 1, 2},
		{overview.Filter{Selector: "app!=cart,!tier"}, []string{"checkout", "ledger"}, 1, 4},
		{overview.Filter{Code: "oom-killed"}, all, 0, 3},
		{overview.Filter{Code: "app-crash"}, nil, 0, 0},
		{overview.Filter{Search: "ca"}, []string{"cart"}, 1, 2},
		{overview.Filter{Search: "Checkout-0"}, []string{"checkout"}, 0, 1},
		{overview.Filter{Search: "checkout"}, []string{"checkout"}, 0, 2},
		{overview.Filter{Search: "checkout-1"}, nil, 0, 1}, // it is well, and its workload is not
		{overview.Filter{Search: "catalogue-0"}, nil, 1, 1},
		{overview.Filter{Search: "check nameserv"}, []string{"checkout"}, 0, 1},
		{overview.Filter{Search: `" OR * NEAR( -`}, nil, 0, 0},
		{overview.Filter{From: epoch, To: epoch.Add(30 * time.Minute)}, []string{"cart"}, 3, 5},
	} {
		o := readOverview(t, c.admin, test.filter)
		pods, err := c.admin.Overview.Pods(t.Context(), test.filter, paging.Range{})
		if must(t, err); !slices.Equal(namesOf(o), test.want) || o.Healthy != test.healthy || pods.Total != test.pods || len(pods.Items) != test.pods {
			t.Errorf("%+v: got %v, %d healthy and %d pods; want %v, %d and %d", test.filter, namesOf(o), o.Healthy, pods.Total, test.want, test.healthy, test.pods)
		}
	}
}

func TestABadFilterNamesItsField(t *testing.T) {
	f := open(t)
	for field, filter := range map[string]overview.Filter{
		"selector": {Selector: "app in ("}, "code": {Code: "bad-luck"}, "severity": {Severity: "dire"}, "to": {From: epoch, To: epoch},
	} {
		_, err := f.admin.Overview.Read(t.Context(), filter, paging.Range{})
		wantRefusal(t, err, refusal.ErrInvalid, field)
	}
	_, err := f.admin.Overview.Pods(t.Context(), overview.Filter{}, paging.Range{Limit: paging.MaxLimit + 1})
	wantRefusal(t, err, refusal.ErrInvalid, "limit")
}

func TestAMuteHidesACodeForASelector(t *testing.T) {
	mute, err := overview.ParseMute("oom-killed:app in (cart, ledger)")
	must(t, err)
	c := troubledShop(t, mute)
	findings, err := c.admin.Overview.Findings(t.Context(), overview.Filter{}, paging.Range{})
	if must(t, err); !slices.Equal(namesOf(readOverview(t, c.admin, overview.Filter{})), []string{"checkout"}) || findings.Total != 1 {
		t.Errorf("the findings are %+v", findings)
	}
	if page := c.load(t, asking(document.Subject{Kind: observation.PodKind, Namespace: "shop", Name: "cart-0"})); len(page.Findings) == 0 {
		t.Error("the pod's own page has lost its finding")
	}
	for _, bad := range []string{"oom", "oom-killed:app in ("} {
		if _, err := overview.ParseMute(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func theOverviewOfARecordingOpensOnItsTime(t *testing.T, f *fixture, whole *document.Document) {
	worstFirst := func(a, b diagnose.Finding) int { return diagnose.Compare(&a, &b) }
	o := readOverview(t, f.admin, overview.Filter{})
	if !o.To.Equal(whole.Now) || o.Total != len(o.Entries) || o.Entries[0].Severity != slices.MinFunc(whole.Findings, worstFirst).Severity {
		t.Errorf("%d of %d entries up to %v", len(o.Entries), o.Total, o.To)
	}
	for i := 1; i < len(o.Entries); i++ {
		if !o.Entries[i-1].GoesOn && o.Entries[i].GoesOn {
			t.Errorf("%s has ended, and is above %s", o.Entries[i-1].Subject.Name, o.Entries[i].Subject.Name)
		}
	}
}

func TestAnOrdinaryClustersOutageIsOneEntry(t *testing.T) {
	o := readOverview(t, open(t).with(t, recording(t, "ordinary")).admin, overview.Filter{})
	if len(o.Entries) != 1 || o.Entries[0].Lead.Code != "shared-onset" || o.Entries[0].AffectedCount < 3 || o.Entries[0].Severity == diagnose.Info {
		t.Errorf("the entries are %v", namesOf(o))
	}
}

func TestSearchFindsAPodOnceBeforeAndAfterItsTrouble(t *testing.T) {
	c := open(t).cluster(t)
	p := c.start("shop", "cart", 0)
	for _, troubled := range []int{0, 1} {
		c.summarise()
		o := readOverview(t, c.admin, overview.Filter{Search: "cart"})
		pods, err := c.admin.Overview.Pods(t.Context(), overview.Filter{Search: "cart"}, paging.Range{})
		if must(t, err); o.Total != troubled || o.Healthy != 1-troubled || pods.Total != 1 {
			t.Errorf("got %d troubled, %d healthy and %d pods; want %d troubled of one", o.Total, o.Healthy, pods.Total, troubled)
		}
		c.wait(time.Minute)
		p.runOutOfMemory()
	}
}
