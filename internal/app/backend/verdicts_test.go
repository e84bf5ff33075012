package backend

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/observation"
	"podline/internal/query/overview"
	"podline/internal/store/retention"
	"podline/internal/store/stored"
)

func listPods(t *testing.T, v *View, f overview.Filter) []overview.Pod {
	t.Helper()
	list, err := v.Overview.Pods(t.Context(), f, paging.Range{})
	must(t, err)
	return list.Items
}

func reasonsOf(o *overview.Overview) []string {
	var reasons []string
	for _, gap := range o.Gaps {
		reasons = append(reasons, gap.Reason)
	}
	return reasons
}

func TestTimeThatWasNotWatchedIsNotKnown(t *testing.T) {
	c := open(t).cluster(t)
	c.start("shop", "cart", 0)
	c.wait(2 * time.Hour)
	c.summarise()
	check := func(f overview.Filter, healthy, unknown int, reasons ...string) {
		t.Helper()
		o := readOverview(t, c.admin, f)
		if o.Healthy != healthy || o.Unknown != unknown || !slices.Equal(reasonsOf(o), reasons) {
			t.Errorf("%d healthy, %d not known, and the gaps %q", o.Healthy, o.Unknown, reasonsOf(o))
		}
	}
	check(overview.Filter{}, 1, 0)
	check(overview.Filter{From: epoch.Add(-time.Hour)}, 1, 0, "before the recording began")
	check(overview.Filter{To: epoch.Add(-time.Minute)}, 0, 0, "before the recording began")
	if got := listPods(t, c.admin, overview.Filter{})[0].Verdict; got != document.Healthy {
		t.Errorf("the pod is %s", got)
	}

	c.set(c.now().Add(10 * time.Minute))
	check(overview.Filter{}, 0, 1, "not being recorded")
	if got := listPods(t, c.admin, overview.Filter{})[0].Verdict; got != document.Unknown {
		t.Errorf("out of contact, the pod is %s", got)
	}
}

func TestTheTimeAfterAnImportIsNotKnown(t *testing.T) {
	in := recording(t, "faults")
	o := readOverview(t, open(t).with(t, in).admin, overview.Filter{From: in.now.Add(time.Hour), To: in.now.Add(2 * time.Hour)})
	if o.Total+o.Healthy > 0 || !slices.Equal(reasonsOf(o), []string{"after the import ends"}) {
		t.Errorf("%d entries, %d healthy, and the gaps %q", o.Total, o.Healthy, reasonsOf(o))
	}
}

func TestPrunedTimeIsNotKnown(t *testing.T) {
	c := open(t).cluster(t)
	c.start("shop", "catalogue", 0)
	p := c.start("shop", "cart", 0)
	c.wait(30 * time.Minute)
	p.runOutOfMemory()
	p.remove()
	c.wait(5 * time.Hour)
	c.summarise()
	must(t, retention.NewPruner(c.store, 2*time.Hour).Prune(t.Context()))

	q := asking(document.Subject{Namespace: "shop"})
	q.From, q.To = epoch, epoch.Add(20*time.Minute)
	o := readOverview(t, c.admin, overview.Filter{From: q.From, To: q.To})
	if o.Healthy > 0 || !slices.Equal(reasonsOf(o), []string{stored.PrunedReason}) {
		t.Errorf("%d healthy, and the gaps %q", o.Healthy, reasonsOf(o))
	}
	if page := c.load(t, q); page.Verdict.State != document.Unknown || page.Gaps[0].Reason != stored.PrunedReason {
		t.Errorf("the page says %+v, with the gaps %+v", page.Verdict, page.Gaps)
	}
	if o := readOverview(t, c.admin, overview.Filter{}); o.Healthy != 1 || len(o.Gaps) > 0 {
		t.Errorf("of the last hour: %d healthy, and the gaps %q", o.Healthy, reasonsOf(o))
	}
}

func TestAWorkloadWithNoPodsIsListedAndFound(t *testing.T) {
	c := open(t).cluster(t)
	c.scale("shop", "idle", 0, 0)
	c.scale("shop", "starved", 2, 0)
	c.summarise()
	c.wait(5 * time.Minute)
	c.tick()
	o := readOverview(t, c.admin, overview.Filter{})
	if !slices.Equal(namesOf(o), []string{"starved"}) || o.Healthy > 0 || o.Unknown != 1 {
		t.Errorf("got %v, %d healthy and %d not known", namesOf(o), o.Healthy, o.Unknown)
	}
	if found := readOverview(t, c.admin, overview.Filter{Search: "idl"}); found.Unknown != 1 || found.Total > 0 {
		t.Errorf("a search finds %+v", found.SomeUnknown)
	}
}

func TestAWorkloadWithNoReadyPodIsNotKnown(t *testing.T) {
	c := open(t).cluster(t)
	c.start("shop", "catalogue", 0)
	spare, only := c.start("shop", "catalogue", 1), c.start("shop", "cart", 0)
	c.wait(10 * time.Minute)
	c.tell(spare.status(false), only.status(false))
	c.wait(10 * time.Second)
	c.summarise()
	o := readOverview(t, c.admin, overview.Filter{})
	if o.Total > 0 || o.Healthy != 1 || o.Unknown != 1 || o.SomeUnknown[0].Subject.Name != "cart" {
		t.Errorf("got %v, the healthy %+v and the unknown %+v", namesOf(o), o.SomeHealthy, o.SomeUnknown)
	}
	listed := listPods(t, c.admin, overview.Filter{Workload: "sts/cart"})[0].Verdict
	if page := c.load(t, asking(only.subject())).Verdict.State; listed != document.Unknown || page != listed {
		t.Errorf("its pod is %s in the list, and %s on its page", listed, page)
	}
	if earlier := readOverview(t, c.admin, overview.Filter{To: epoch.Add(5 * time.Minute)}); earlier.Healthy != 2 {
		t.Errorf("before that, the healthy were %+v", earlier.SomeHealthy)
	}
}

func TestAMutedFailureIsNotHealthy(t *testing.T) {
	c := troubledShop(t, stored.Mute{Code: "oom-killed", Selector: labels.Everything()})
	if o := readOverview(t, c.admin, overview.Filter{}); o.Total > 0 || o.Healthy != 1 {
		t.Errorf("got %v and %+v", namesOf(o), o.SomeHealthy)
	}
	if pod := listPods(t, c.admin, overview.Filter{Workload: "sts/cart"})[0]; pod.Verdict != document.Failing || pod.Lead != nil {
		t.Errorf("got %+v", pod)
	}
}

func TestANodesClockAheadHidesNoKill(t *testing.T) {
	c := open(t).cluster(t)
	p := c.start("shop", "cart", 0)
	for range 3 {
		c.wait(20 * time.Second)
		now := c.now()
		c.set(now.Add(10 * time.Minute))
		status := p.outOfMemory()
		c.set(now)
		c.tell(status)
	}
	c.summarise()
	c.wait(time.Second)
	if o := readOverview(t, c.admin, overview.Filter{}); o.Total != 1 || o.Histogram.Total().Restarts != 3 {
		t.Errorf("got %v, with %d restarts", namesOf(o), o.Histogram.Total().Restarts)
	}
}

func TestABarOpensARangeWithItsOwnCount(t *testing.T) {
	c := troubledShop(t)
	h := readOverview(t, c.admin, overview.Filter{}).Histogram
	for i, bucket := range h.Buckets {
		from := h.From.Add(time.Duration(i) * h.Step)
		if got := readOverview(t, c.admin, overview.Filter{From: from, To: from.Add(h.Step)}).Histogram; got.Total() != bucket {
			t.Errorf("a bar of %+v opens %+v", bucket, got.Total())
		}
	}
}

func theOverviewCountsRestartsAsPagesDo(t *testing.T, f *fixture, whole *document.Document) {
	want := 0
	for _, pod := range whole.Pods {
		want += pod.Restarts()
	}
	if got := readOverview(t, f.admin, overview.Filter{}).Histogram; got.Total().Restarts != int64(want) {
		t.Errorf("%d restarts, and the pods have %d", got.Total().Restarts, want)
	}
}

func TestPodsAreFilteredByStatusAndRange(t *testing.T) {
	c := open(t).cluster(t)
	c.start("shop", "old", 0).remove()
	c.wait(time.Hour)
	c.start("shop", "cart", 0)
	stuck := c.start("shop", "stuck", 0)
	status := stuck.status(false)
	status.PodStatus.Containers[0].Running = nil
	status.PodStatus.Containers[0].Waiting = &observation.Waiting{Reason: "CrashLoopBackOff"}
	c.tell(status)
	c.summarise()
	for want, filters := range map[string][]overview.Filter{
		"stuck-0": {{Status: "CrashLoopBackOff"}, {Status: "crashloopbackoff"}, {Search: "CrashLoopBackOff"}, {Search: "stu"}},
		"cart-0":  {{Status: "Running"}, {Workload: "cart"}},
		"old-0":   {{Status: "Deleted"}, {To: epoch.Add(time.Minute)}},
	} {
		for _, filter := range filters {
			if got := listPods(t, c.admin, filter); len(got) != 1 || got[0].Name != want {
				t.Errorf("%+v: got %+v, want %s", filter, got, want)
			}
		}
	}
}

func TestASharedOnsetObeysFiltersAndMutes(t *testing.T) {
	c, own, _ := sharedNode(t)
	isListed := func(v *View, f overview.Filter) bool {
		return slices.ContainsFunc(listFindings(t, v, f), func(f overview.Finding) bool { return f.Code == "shared-onset" })
	}
	for filter, want := range map[overview.Filter]bool{
		{}: true, {Namespace: "shop"}: true, {Workload: "cart"}: true, {Selector: "app=vault"}: true, {Code: "shared-onset"}: true,
		{Selector: "app=other"}: false, {Node: "node-2"}: false, {Search: "unheard"}: false, {Code: "app-crash"}: false,
		{Workload: "deploy/cart"}: false, {To: epoch.Add(time.Minute)}: false,
	} {
		if isListed(c.admin, filter) != want {
			t.Errorf("%+v: want %t", filter, want)
		}
	}
	for text, want := range map[string]bool{"shared-onset": false, "shared-onset:app": false, "shared-onset:app=cart": true} {
		mute, err := overview.ParseMute(text)
		if must(t, err); isListed(New(c.store, Options{Mutes: []stored.Mute{mute}}).As(c.admin.viewer), overview.Filter{}) != want {
			t.Errorf("with the mute %s: want %t", text, want)
		}
	}
	listed := listFindings(t, c.admin, overview.Filter{})[0]
	for _, subject := range []document.Subject{own.subject(), {Namespace: "shop"}} {
		told := diagnose.IndexOf(c.load(t, asking(subject)).Findings)[listed.ID]
		if told == nil || told.Summary != listed.Summary {
			t.Errorf("%+v says %+v, and the list %q", subject, told, listed.Summary)
		}
	}
}
