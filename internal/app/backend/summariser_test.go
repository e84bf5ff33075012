package backend

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/query/overview"
	"podline/internal/query/status"
	"podline/internal/store"
	"podline/internal/store/stored"
	"podline/internal/store/storetest"
	"podline/internal/summary"
)

// tick does the work that the background loop would find due.
func (c *cluster) tick() {
	var at []stored.Waiting
	for pause := time.Duration(0); pause == 0; {
		var err error
		at, pause, err = c.summariser.Step(c.t.Context(), at)
		must(c.t, err)
	}
	must(c.t, c.summariser.Link(c.t.Context()))
}

func (c *cluster) codes() []string {
	list, err := c.admin.Overview.Findings(c.t.Context(), overview.Filter{Severity: diagnose.Warning}, paging.Range{})
	must(c.t, err)
	var codes []string
	for _, finding := range list.Items {
		codes = append(codes, finding.Code)
	}
	return codes
}

func TestTimeAloneBringsAFinding(t *testing.T) {
	c := open(t).cluster(t)
	c.tell(observation.Observation{
		Subject: observation.Ref{Kind: observation.ServiceKind, Namespace: "shop", Name: "cart"},
		Service: &observation.Service{Created: observation.At(epoch), Selector: map[string]string{"app": "kart"}},
	})
	c.start("shop", "cart", 0)
	c.summarise()
	if got := c.codes(); len(got) > 0 {
		t.Fatalf("at once: %v", got)
	}
	c.wait(10 * time.Minute)
	if c.tick(); !slices.Equal(c.codes(), []string{"selector-mismatch"}) {
		t.Fatalf("after a while: %v", c.codes())
	}
	c.start("shop", "kart", 0)
	c.wait(15 * time.Minute)
	if c.tick(); len(c.codes()) > 0 {
		t.Errorf("with a pod that matches: %v", c.codes())
	}
}

func TestScalingToZeroIsFoundThoughItWasJudgedAtOnce(t *testing.T) {
	c := open(t).cluster(t)
	c.expose("shop", "cart")
	c.scale("shop", "cart", 1, 1)
	c.wait(time.Hour)
	c.scale("shop", "cart", 0, 0)
	c.summarise()
	c.wait(10 * time.Second)
	c.tick()
	page := c.load(t, asking(document.Subject{Kind: observation.StatefulSetKind, Namespace: "shop", Name: "cart"}))
	if got := codesOf(page.Findings); !slices.Contains(got, "scaled-to-zero") {
		t.Errorf("the findings are %v", got)
	}
}

func TestALostNodeReachesItsPodsSummaries(t *testing.T) {
	c := open(t).cluster(t)
	c.report("True")
	c.start("shop", "cart", 0)
	c.wait(time.Hour)
	c.summarise()
	c.report("Unknown")
	c.summarise()
	c.wait(time.Minute)
	c.tick()
	c.wait(time.Minute)
	c.tick()
	entries := readOverview(t, c.admin, overview.Filter{}).Entries
	if len(entries) != 1 || entries[0].Subject.Name != "node-1" || entries[0].Affected[0].Name != "cart" {
		t.Errorf("want one story, of the node and its pod; got %+v", entries)
	}
	own := readOverview(t, c.As(member{namespace: "shop"}), overview.Filter{}).Entries
	if len(own) != 1 || own[0].Lead.Subject.Name != "node-1" || own[0].Answer.Name != "cart-0" {
		t.Errorf("want the node's story, with a link to a page that its viewer may open; got %+v", own)
	}
}

func TestAJobThatArrivesAfterItsPodMovesItUnderItsCronJob(t *testing.T) {
	c := open(t).cluster(t)
	for i, phase := range []string{"Succeeded", "Failed", "Succeeded"} {
		job := observation.Ref{Kind: observation.JobKind, Namespace: "shop", Name: "report-" + string(rune('a'+i))}
		pod := observation.Ref{Kind: observation.PodKind, Namespace: "shop", Name: job.Name + "-x", UID: job.Name}
		c.tell(observation.Observation{Subject: pod, PodSpec: &observation.PodSpec{Created: observation.At(c.now()), Owner: &job}},
			observation.Observation{Subject: pod, PodStatus: &observation.PodStatus{Phase: phase}})
		c.summarise()
		c.tell(observation.Observation{Subject: job, Workload: &observation.Workload{Owner: &observation.Ref{Kind: observation.CronJobKind, Name: "report"}}})
		c.wait(time.Minute)
	}
	c.summarise()
	o := readOverview(t, c.admin, overview.Filter{})
	if len(o.Entries) != 1 || o.Healthy+o.Unknown > 0 {
		t.Fatalf("got %v, %+v and %+v", namesOf(o), o.SomeHealthy, o.SomeUnknown)
	}
	same(t, "the workload", o.Entries[0].Home, overview.Workload{
		Subject: document.Subject{Cluster: "lab", Kind: observation.CronJobKind, Namespace: "shop", Name: "report"}, Pods: 3, Succeeded: 2, Failed: 1,
	})
}

func TestAnOrphanedWorkloadsSummarySettles(t *testing.T) {
	c := open(t).cluster(t)
	set := observation.Ref{Kind: observation.StatefulSetKind, Namespace: "shop", Name: "cart"}
	c.tell(observation.Observation{Subject: set, Workload: &observation.Workload{Owner: &observation.Ref{Kind: "Shop", Name: "main"}}},
		observation.Observation{Subject: set, Workload: &observation.Workload{}})
	c.start("shop", "cart", 0)
	c.summarise()
	if figures, err := c.store.Figures(t.Context()); err != nil || figures.Unsummarised > 0 {
		t.Errorf("%d subjects are left to summarise, %v", figures.Unsummarised, err)
	}
}

func TestOtherRulesRebuildTheSummaries(t *testing.T) {
	c := troubledShop(t)
	if c.tick(); len(c.codes()) != 3 {
		t.Fatalf("got %v", c.codes())
	}
	stale, err := c.store.Named(t.Context(), "", observation.Ref{Kind: observation.PodKind, Namespace: "bank", Name: "ledger-0"})
	must(t, err)
	must(t, c.store.SaveSummaries(t.Context(), []stored.Summary{{Work: stored.Work{Subject: stale[0]}, Workload: stale[0].Ref}}, c.now()))
	if c.tick(); len(c.codes()) != 2 {
		t.Fatalf("with one summary emptied: %v", c.codes())
	}
	must(t, c.store.UseRules(t.Context(), "other"))
	if c.tick(); len(c.codes()) != 3 {
		t.Errorf("after the rebuild: %v", c.codes())
	}
}

func (c *cluster) restartsByCause() map[string]float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(c.Metrics())
	families, err := registry.Gather()
	must(c.t, err)
	counts := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if n := metric.GetCounter().GetValue(); family.GetName() == "podline_restarts_total" && n > 0 {
				counts[metric.GetLabel()[0].GetValue()] = n
			}
		}
	}
	return counts
}

func TestEachRestartIsCountedOnce(t *testing.T) {
	c := open(t).cluster(t)
	p := c.start("shop", "cart", 0)
	for range 3 {
		c.wait(time.Minute)
		p.runOutOfMemory()
		c.summarise()
		p.warn("Other", "something else")
		c.summarise()
	}
	same(t, "the counts", c.restartsByCause(), map[string]float64{"oom": 3})
}

func TestSubscribersHearOfTheirSubjects(t *testing.T) {
	c := open(t).cluster(t)
	cart, ledger := c.start("shop", "cart", 0), c.start("bank", "ledger", 0)
	c.summarise()
	ctx, cancel := context.WithCancel(t.Context())
	subscribe := func(v *View, subjects ...document.Subject) <-chan struct{} {
		signals, err := v.Subscribe(ctx, subjects...)
		must(t, err)
		return signals
	}
	unconcerned := []<-chan struct{}{subscribe(c.admin, ledger.subject()), subscribe(c.As(member{namespace: "bank"}))}
	concerned := []<-chan struct{}{
		subscribe(c.admin, cart.subject()), subscribe(c.admin), subscribe(c.admin, document.Subject{Namespace: "shop"}),
		subscribe(c.admin, document.Subject{Kind: observation.StatefulSetKind, Namespace: "shop", Name: "cart"}),
		subscribe(c.admin, document.Subject{Kind: observation.NodeKind, Name: "node-1"}),
	}
	// Nobody reads while these are written.
	for range 5 {
		cart.runOutOfMemory()
		c.summarise()
	}
	for _, signals := range concerned {
		<-signals
	}
	cancel()
	for i, signals := range unconcerned {
		if _, signalled := <-signals; signalled {
			t.Errorf("subscription %d heard of another's pod", i)
		}
	}
}

func TestResolveForgivesAPodThatIsGone(t *testing.T) {
	c := open(t).cluster(t)
	first := c.start("shop", "cart", 0)
	c.wait(time.Hour)
	first.remove()
	second := c.start("shop", "cart", 0)
	subject := func(kind, name string) document.Subject {
		return document.Subject{Kind: kind, Namespace: "shop", Name: name}
	}
	for _, test := range []struct {
		asked document.Subject
		at    time.Time
		want  string
	}{
		{first.subject(), epoch.Add(time.Minute), "Pod cart-0 " + first.ref.UID},
		{first.subject(), time.Time{}, "Pod cart-0 " + second.ref.UID},
		{subject(observation.PodKind, "cart-7"), epoch, "StatefulSet cart "},
		{subject(history.AnyWorkload, "cart"), epoch, "StatefulSet cart "},
		{subject(observation.PodKind, "unheard-of"), epoch, "  "},
	} {
		got, err := c.admin.History.Resolve(t.Context(), test.asked, test.at)
		if must(t, err); got.Kind+" "+got.Name+" "+got.UID != test.want || got.Namespace != "shop" {
			t.Errorf("%s: got %+v, want %q", test.asked.Name, got, test.want)
		}
	}

	q := asking(first.subject())
	if all := c.load(t, q); len(all.Pods) != 2 {
		t.Errorf("the API has %d pods of that name", len(all.Pods))
	}
	if q.Newest = true; uidsOf(c.load(t, q).Pods) != second.ref.UID || len(c.load(t, q).Namesakes) != 2 {
		t.Errorf("the page has %s", uidsOf(c.load(t, q).Pods))
	}
}

func TestStatusTellsGapsAndProblems(t *testing.T) {
	c := open(t).cluster(t)
	c.start("shop", "cart", 0)
	c.wait(time.Hour)
	stretch := func(subject observation.Ref, resource observation.Resource, from, to int, problem string) observation.Observation {
		return observation.Observation{Subject: subject, Coverage: &observation.Coverage{Resource: resource, From: epoch.Add(time.Duration(from) * time.Minute), To: epoch.Add(time.Duration(to) * time.Minute), Problem: problem}}
	}
	cluster, node := observation.Ref{Kind: observation.ClusterKind}, observation.Ref{Kind: observation.NodeKind, Name: "node-1"}
	c.tell(stretch(cluster, observation.JobsResource, 0, 10, ""), stretch(cluster, observation.JobsResource, 20, 30, ""),
		stretch(cluster, observation.JobsResource, 30, 60, "missing permission"), stretch(node, observation.ProbesResource, 0, 60, "no route"))
	report, err := c.admin.Status(t.Context())
	must(t, err)
	jobs := report.Clusters[0].Watches[2]
	if jobs.GapCount != 1 || jobs.Gaps[0].Length(c.now()) != 10*time.Minute || jobs.Lag != 30*time.Minute || jobs.Problem != "missing permission" {
		t.Errorf("the watch is %+v", jobs)
	}
	same(t, "the counters' problems", report.Clusters[0].Probes.Problems, []status.NodeProblem{{Problem: "no route", Nodes: 1, Example: "node-1"}})
	if report.Database.Size == 0 || !report.Database.Oldest.Equal(epoch) {
		t.Errorf("the database is %+v", report.Database)
	}
}

func TestAContainersRestartIsCountedThoughAnothersWasLater(t *testing.T) {
	c := open(t).cluster(t)
	p := c.start("shop", "cart", 0)
	c.wait(time.Minute)
	early := p.outOfMemory().PodStatus.Containers[0]
	early.Name = "sidecar"
	c.wait(time.Minute)
	p.restarts, p.started = 0, epoch
	status := p.outOfMemory()
	c.tell(status)
	c.summarise()

	both := p.status(true)
	both.PodStatus.Containers = append(both.PodStatus.Containers, early)
	c.tell(both)
	c.summarise()
	same(t, "the counts", c.restartsByCause(), map[string]float64{"oom": 2})
}

// A faultyStore panics when it is asked about one pod, as a rule with a bug would.
type faultyStore struct {
	*store.Store
	pod string
}

func (s faultyStore) Observations(ctx context.Context, subjects []stored.Subject, visit stored.Visitor) error {
	if slices.ContainsFunc(subjects, func(subject stored.Subject) bool { return subject.Name == s.pod }) {
		panic("a bug")
	}
	return s.Store.Observations(ctx, subjects, visit)
}

func TestAPanicOverOnePodSparesTheOthers(t *testing.T) {
	c := open(t).cluster(t)
	for _, p := range []*pod{c.start("shop", "cart", 0), c.start("shop", "cursed", 0)} {
		c.wait(time.Minute)
		p.runOutOfMemory()
	}
	var log strings.Builder
	must(t, summary.New(faultyStore{c.store, "cursed-0"}, slog.New(slog.NewTextHandler(&log, nil))).CatchUp(t.Context()))
	same(t, "the entries", namesOf(readOverview(t, c.admin, overview.Filter{})), []string{"cart"})
	if !strings.Contains(log.String(), "faultyStore.Observations") {
		t.Errorf("the log lacks the panic's stack: %s", &log)
	}
}

func TestBrowsingPrunesNothing(t *testing.T) {
	for keep, want := range map[time.Duration]int{0: 1, time.Hour: 0} {
		synctest.Test(t, func(t *testing.T) {
			// A socket keeps this clock from moving, so the store is a file.
			c := openAt(t, storetest.File(t), store.Options{}).cluster(t)
			c.start("shop", "cart", 0).remove()
			c.wait(2 * time.Hour)
			ctx, stop := context.WithTimeout(t.Context(), time.Minute)
			defer stop()
			must(t, New(c.store, Options{Retention: keep}).Run(ctx))
			left, err := c.store.Named(t.Context(), "", ref(observation.PodKind, "shop", "cart-0"))
			if must(t, err); len(left) != want {
				t.Errorf("with a retention of %s, %d pods are left", keep, len(left))
			}
		})
	}
}

func (c *cluster) hurry() {
	c.t.Helper()
	_, err := c.summariser.Hurry(c.t.Context())
	must(c.t, err)
}

func TestInAWideLapseOnePodOfEachWorkloadGoesFirst(t *testing.T) {
	c := open(t).cluster(t)
	var pods []*pod
	for i := range 6 {
		pods = append(pods, c.start("shop", []string{"cart", "search"}[i%2], i/2))
	}
	c.wait(time.Hour)
	c.summarise()
	for _, p := range pods {
		c.tell(p.status(false))
	}
	leftWaiting := func() (names []string) {
		c.hurry()
		c.hurry()
		waiting, err := c.store.Due(t.Context(), stored.Pass{By: c.now()}, 100)
		must(t, err)
		for _, work := range waiting {
			if work.IsPod() {
				names = append(names, work.Name)
			}
		}
		slices.Sort(names)
		return names
	}
	same(t, "the pods that wait at first", len(leftWaiting()), len(pods))

	c.summarise() // too soon to find anything, so the alarms stay set
	c.wait(observation.LapsePatience + time.Second)
	same(t, "the pods that wait later", leftWaiting(), []string{"cart-0", "cart-1", "search-0", "search-1"})
}

func TestANewFailureIsSummarisedAheadOfTheQueue(t *testing.T) {
	c := open(t).cluster(t)
	calm, old, fresh := c.start("shop", "calm", 0), c.start("shop", "old", 0), c.start("shop", "fresh", 0)
	c.wait(time.Hour)
	for range 4 {
		c.wait(time.Minute)
		c.tell(old.outOfMemory(), old.status(false))
	}
	c.summarise()
	c.hurry()

	c.wait(time.Minute)
	c.tell(calm.status(true), old.outOfMemory(), fresh.outOfMemory())
	c.hurry()
	same(t, "the findings", c.codes(), []string{"oom-killed", "oom-killed"})
	waiting, err := c.store.Due(t.Context(), stored.Pass{}, 100)
	must(t, err)
	var names []string
	for _, work := range waiting {
		if work.IsPod() {
			names = append(names, work.Name)
		}
	}
	same(t, "the pods that wait their turn", names, []string{"calm-0", "old-0"})
}

func TestAFailingReplicaDoesNotHoldBackItsSibling(t *testing.T) {
	c := open(t).cluster(t)
	fresh, old := c.start("shop", "cart", 0), c.start("shop", "cart", 1)
	c.wait(time.Hour)
	for range 4 {
		c.wait(time.Minute)
		c.tell(old.outOfMemory(), old.status(false))
	}
	c.summarise()

	c.wait(time.Minute)
	c.tell(fresh.outOfMemory())
	c.tell(old.outOfMemory())
	c.hurry()
	same(t, "the findings", c.codes(), []string{"oom-killed", "oom-killed"})
}

func TestAFalseAlarmDoesNotHoldBackItsSibling(t *testing.T) {
	c := open(t).cluster(t)
	failing, warned := c.start("shop", "cart", 0), c.start("shop", "cart", 1)
	c.wait(time.Hour)
	c.summarise()

	c.tell(failing.outOfMemory())
	c.tell(warned.status(false))
	for range 2 {
		c.hurry()
	}
	same(t, "the findings", c.codes(), []string{"oom-killed"})
}

func TestABacklogIsClearedInOnePass(t *testing.T) {
	c := open(t).cluster(t)
	for i := range 300 {
		owner := observation.Ref{Kind: observation.StatefulSetKind, Namespace: "team-" + strconv.Itoa(i%7), Name: "app" + strconv.Itoa(i)}
		c.tell(observation.Observation{Subject: owner, Workload: &observation.Workload{Created: observation.At(c.now())}})
		c.start(owner.Namespace, owner.Name, 0)
	}
	c.wait(time.Minute)
	for left, isFirst := []stored.Waiting(nil), true; isFirst || len(left) > 0; isFirst = false {
		var err error
		left, _, err = c.summariser.Step(t.Context(), left)
		must(t, err)
	}
	again, err := c.store.Due(t.Context(), stored.Pass{}, 1000)
	if must(t, err); len(again) > 0 {
		t.Errorf("%d subjects are to be judged a second time, such as %v", len(again), again[0].Ref)
	}
}

func TestWhatIsStillDownGoesBeforeWhatHasRecovered(t *testing.T) {
	c := open(t).cluster(t)
	var pods []*pod
	for i := range 300 {
		pods = append(pods, c.start("shop", "app"+strconv.Itoa(i), 0))
	}
	c.wait(time.Hour)
	c.summarise()
	var changes []observation.Observation
	for _, p := range pods[:299] {
		changes = append(changes, p.restart("Error", 1))
	}
	c.tell(append(changes, pods[299].outOfMemory())...)
	c.wait(time.Second)
	c.tell(pods[299].status(false))
	c.hurry()
	waiting, err := c.store.Due(t.Context(), stored.Pass{}, 1000)
	must(t, err)
	if len(waiting) < 200 || slices.ContainsFunc(waiting, func(w stored.Work) bool { return w.Ref == pods[299].ref }) {
		t.Errorf("%d wait their turn, want most of those that are up again and not the one that is down", len(waiting))
	}
}

func TestANewFailureEndsARest(t *testing.T) {
	c := open(t).cluster(t)
	p := c.start("shop", "cart", 0)
	c.wait(time.Hour)
	work, err := c.store.Due(t.Context(), stored.Pass{}, 100)
	must(t, err)
	for _, w := range work {
		must(t, c.store.SaveSummaries(t.Context(), []stored.Summary{{Work: w, Workload: w.Ref, Rest: c.now().Add(time.Hour)}}, c.now()))
	}
	c.tell(p.outOfMemory())
	if c.tick(); !slices.Equal(c.codes(), []string{"oom-killed"}) {
		t.Errorf("the findings are %v", c.codes())
	}
}

func TestAPodsFailureDoesNotEndItsWorkloadsRest(t *testing.T) {
	c := open(t).cluster(t)
	c.tell(observation.Observation{Subject: ref(observation.StatefulSetKind, "shop", "cart"), Workload: &observation.Workload{Created: observation.At(c.now())}})
	p := c.start("shop", "cart", 0)
	c.wait(time.Hour)
	work, err := c.store.Due(t.Context(), stored.Pass{}, 100)
	must(t, err)
	w := work[slices.IndexFunc(work, func(w stored.Work) bool { return w.Kind == observation.StatefulSetKind })]
	must(t, c.store.SaveSummaries(t.Context(), []stored.Summary{{Work: w, Workload: w.Ref, Rest: c.now().Add(time.Minute)}}, c.now()))
	c.tell(p.outOfMemory(), p.status(false))
	c.hurry()
	for _, want := range []int{0, 1} {
		alarmed, err := c.store.Alarmed(t.Context(), stored.Pass{By: c.now(), Among: []stored.ID{w.ID}}, observation.Failing, 1)
		must(t, err)
		same(t, "the workloads that are hurried", len(alarmed), want)
		c.wait(time.Minute)
	}
}

func TestAnAlarmIsOverOnceTheFailureIsKnown(t *testing.T) {
	c := open(t).cluster(t)
	p := c.start("shop", "cart", 0)
	c.wait(time.Hour)
	c.summarise()
	c.tell(p.outOfMemory())
	work, err := c.store.Due(t.Context(), stored.Pass{}, 1)
	must(t, err)

	c.tell(p.outOfMemory()) // while it is being judged
	episode := stored.WholeEpisode{Episode: stored.Episode{Key: "k", Code: "oom-killed", Open: true}, Rated: diagnose.Warning.Rank()}
	episode.From, episode.Clues, episode.Words, episode.Details = c.now(), []byte{}, []byte{}, []byte{}
	summary := stored.Summary{Work: work[0], Workload: work[0].Ref, Episodes: []stored.WholeEpisode{episode}, Rest: c.now().Add(time.Hour)}
	must(t, c.store.SaveSummaries(t.Context(), []stored.Summary{summary}, c.now()))
	due, err := c.store.Due(t.Context(), stored.Pass{By: c.now().Add(time.Minute), Among: []stored.ID{work[0].ID}}, 1)
	if must(t, err); len(due) > 0 {
		t.Error("it does not rest")
	}
}
