package backend

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/observation"
	"podline/internal/query/overview"
	"podline/internal/store/stored"
	"podline/internal/summary/gather"
)

func TestALargeStoryIsCountedWhole(t *testing.T) {
	const workloads = 450 // more than an entry reads
	c := open(t).cluster(t)
	var pods []*pod
	for i := range workloads {
		pods = append(pods, c.start("shop", "app"+strconv.Itoa(i), 0))
	}
	c.wait(time.Hour)
	var lapses []observation.Observation
	for _, p := range pods {
		lapses = append(lapses, p.status(false))
	}
	c.tell(lapses...)
	c.wait(10 * time.Minute)
	c.summarise()
	entries := readOverview(t, c.admin, overview.Filter{}).Entries
	if len(entries) != 1 || entries[0].AffectedCount != workloads || !entries[0].Open {
		t.Fatalf("got %d stories, the first of which is %+v", len(entries), entries[0].Story)
	}
}

func TestALargeGroupIsPagedWithItsTroubledPodsFirst(t *testing.T) {
	const replicas, perPage = 320, 100
	c := open(t).cluster(t)
	failing := c.start("shop", "web", 0)
	for i := 1; i < replicas; i++ {
		c.start("shop", "web", i)
	}
	c.wait(time.Hour)
	failing.runOutOfMemory()
	c.summarise()
	for _, subject := range []document.Subject{{Namespace: "shop"}, {Kind: observation.StatefulSetKind, Namespace: "shop", Name: "web"}} {
		pageOf := map[string]int{}
		for number := range 4 {
			q := asking(subject)
			q.Paging = paging.Range{Offset: number * perPage, Limit: perPage}
			page := c.load(t, q)
			if page.Total != replicas || page.AtLeast {
				t.Errorf("page %d of %v counts %d pods", number, subject, page.Total)
			}
			if number == 1 && page.Verdict.Summary != "On this page: 100 of 100 ready, no restarts." {
				t.Errorf("page %d of %v says %q", number, subject, page.Verdict.Summary)
			}
			for _, p := range page.Pods {
				pageOf[p.Name] += number + 1
			}
		}
		if len(pageOf) != replicas || pageOf[failing.ref.Name] != 1 {
			t.Errorf("the pages of %v show %d pods, and the failing one on page %d", subject, len(pageOf), pageOf[failing.ref.Name])
		}
	}
}

func TestALargeGroupsPageHasAFailureThatStillWaitsItsTurn(t *testing.T) {
	for _, subject := range []document.Subject{{Namespace: "shop"}, {Kind: observation.StatefulSetKind, Namespace: "shop", Name: "web"}} {
		c := open(t).cluster(t)
		oldest := c.start("shop", "web", 0)
		for i := 1; i < 320; i++ {
			c.start("shop", "web", i)
		}
		c.wait(time.Hour)
		c.summarise()
		c.tell(oldest.outOfMemory())
		q := asking(subject)
		q.Paging = paging.Range{Limit: 100}
		if page := c.load(t, q); !slices.Contains(codesOf(page.Findings), "oom-killed") {
			t.Errorf("%v is %+v", subject, page.Verdict)
		}
	}
}

func TestWorkloadsWhosePodsHaveLongHistoriesAreJudgedApart(t *testing.T) {
	c := open(t).cluster(t)
	var workloads []stored.Subject
	for _, name := range []string{"cart", "orders", "looping", "also-looping"} {
		workload := ref(observation.StatefulSetKind, "shop", name)
		c.tell(observation.Observation{Subject: workload, Workload: &observation.Workload{Created: observation.At(c.now())}})
		p := c.start("shop", name, 0)
		for range 60 * strings.Count(name, "looping") {
			c.wait(time.Minute)
			c.tell(p.outOfMemory())
		}
		c.summarise()
		found, err := c.store.Named(t.Context(), "lab", workload)
		must(t, err)
		workloads = append(workloads, found...)
	}
	var lengths []int
	for _, run := range gather.New(t.Context(), c.store).Divide(workloads, 100) {
		lengths = append(lengths, len(run))
	}
	same(t, "how many are judged together", lengths, []int{3, 1})
}
