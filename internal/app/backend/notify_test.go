package backend

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"podline/internal/analysis/diagnose"
	"podline/internal/notify"
	"podline/internal/observation"
	"podline/internal/query/overview"
)

// A listener reads a cluster's outbox. Nothing is delivered.
type listener struct {
	*cluster
	notifier *notify.Notifier
}

func (c *cluster) listen(change func(*notify.Options)) *listener {
	receiver, err := notify.Webhook("https://receiver.example", "")
	must(c.t, err)
	options := notify.Options{
		Receivers: []notify.Receiver{receiver}, Clusters: []string{"lab"}, Severity: diagnose.Warning,
		Wait: 30 * time.Second, Quiet: 5 * time.Minute, BaseURL: &url.URL{Scheme: "https", Host: "tools.example", Path: "/podline"},
	}
	if change != nil {
		change(&options)
	}
	notifier, err := notify.New(c.t.Context(), c.store, c.Overview, options)
	must(c.t, err)
	return &listener{c, notifier}
}

// pass lets time go by, as a running Podline does.
func (l *listener) pass(d time.Duration) {
	const step = 20 * time.Second
	for range d / step {
		l.summarise()
		l.wait(step)
		_, _, err := l.summariser.Step(l.t.Context(), nil)
		must(l.t, err)
		must(l.t, l.summariser.Link(l.t.Context()))
		must(l.t, l.notifier.Review(l.t.Context()))
	}
}

func (l *listener) sent(t *testing.T) []notify.Message {
	t.Helper()
	rows, err := l.store.Outbox(t.Context(), "webhook", 100)
	must(t, err)
	messages := make([]notify.Message, len(rows))
	for i, row := range rows {
		must(t, json.Unmarshal(row.Body, &messages[i]))
	}
	return messages
}

func (l *listener) want(t *testing.T, told ...string) []notify.Message {
	t.Helper()
	messages := l.sent(t)
	var got []string
	for _, m := range messages {
		got = append(got, strings.TrimPrefix(m.Type, "finding.")+" "+m.Data.Subject.Name)
	}
	if !slices.Equal(got, told) {
		t.Fatalf("want %q, got %q: %s", told, got, pretty(t, messages))
	}
	return messages
}

func (l *listener) crashLoop(pods ...*pod) {
	for range 4 {
		for _, p := range pods {
			p.crash("fatal: hunter2: dial tcp redis.infra.svc:6379: connect: connection refused")
		}
		l.pass(20 * time.Second)
	}
}

func TestAFlappingWorkloadIsOneMessageAndItsEnd(t *testing.T) {
	c := open(t).cluster(t)
	l := c.listen(nil)
	replicas := []*pod{c.start("shop", "cart", 0), c.start("shop", "cart", 1), c.start("shop", "cart", 2)}
	c.wait(time.Hour)
	for range 3 {
		l.crashLoop(replicas...)
		l.pass(3 * time.Minute)
		l = c.listen(nil) // Podline restarts
	}
	opened := l.want(t, "opened cart")[0]
	l.pass(20 * time.Minute)
	resolved := l.want(t, "opened cart", "resolved cart")[1]

	isLinked := opened.Data.URL == "https://tools.example/podline/stories/"+opened.Data.ID
	if !isLinked || opened.Data.Finding.Reason != "cannot-connect" || opened.Data.Finding.Fix == "" || strings.Contains(pretty(t, opened), "hunter2") {
		t.Errorf("it opens with %s", pretty(t, opened))
	}
	if resolved.Data.ID != opened.Data.ID || resolved.ID == opened.ID || resolved.Data.URL != opened.Data.URL {
		t.Errorf("it ends with %s", pretty(t, resolved))
	}
	l.crashLoop(replicas[0])
	l.want(t, "opened cart", "resolved cart", "opened cart")
}

func TestAStoryThatWorsensRaisesItsAlert(t *testing.T) {
	c := open(t).cluster(t)
	alertmanager, err := notify.Alertmanager("https://alerts.example")
	must(t, err)
	l := c.listen(func(o *notify.Options) { o.Receivers, o.Wait = append(o.Receivers, alertmanager), 0 })
	c.scale("shop", "cart", 1, 1)
	c.expose("shop", "cart")
	only := c.start("shop", "cart", 0)
	only.endpoint("cart", observation.EndpointReady)
	c.wait(time.Hour)
	c.tell(only.status(false))
	only.endpoint("cart", observation.EndpointNotReady)
	l.pass(5 * time.Minute)
	l.want(t, "opened cart")

	rows, err := c.store.Outbox(t.Context(), "alertmanager", 10)
	must(t, err)
	var got []string
	for _, row := range rows {
		var m notify.Message
		must(t, json.Unmarshal(row.Body, &m))
		got = append(got, m.Type+" "+string(m.Data.Severity))
	}
	if !slices.Equal(got, []string{"finding.opened warning", "finding.resolved warning", "finding.opened critical"}) {
		t.Errorf("Alertmanager is told %q", got)
	}
}

func TestASilenceIsNoEnd(t *testing.T) {
	c := open(t).cluster(t)
	l := c.listen(nil)
	failing := c.start("shop", "cart", 0)
	c.wait(time.Hour)
	c.tell(failing.status(false))
	l.pass(10 * time.Minute)
	l.want(t, "opened cart")
	for range 60 {
		c.set(c.now().Add(time.Minute))
		_, _, err := c.summariser.Step(t.Context(), nil)
		must(t, err)
		must(t, l.notifier.Review(t.Context()))
	}
	c.tell()
	must(t, l.notifier.Review(t.Context()))
	l.pass(20 * time.Minute)
	l.want(t, "opened cart")
}

func TestAChainIsOneMessage(t *testing.T) {
	c := open(t).cluster(t)
	l := c.listen(func(o *notify.Options) { o.Logs = true })
	c.scale("infra", "redis", 1, 1)
	c.expose("infra", "redis")
	cache := c.start("infra", "redis", 0)
	cache.endpoint("redis", observation.EndpointReady)
	apps := []*pod{c.start("shop", "cart", 0), c.start("shop", "checkout", 0)}
	c.wait(time.Hour)
	c.scale("infra", "redis", 0, 0)
	cache.endpoint("redis", observation.EndpointAbsent)
	cache.remove()
	c.wait(20 * time.Second)
	l.crashLoop(apps...)
	if story := l.want(t, "opened redis")[0].Data; story.AffectedCount != 2 || !strings.Contains(pretty(t, story), "hunter2") {
		t.Errorf("it says %s", pretty(t, story))
	}
}

func TestALostNodeIsOneMessage(t *testing.T) {
	c := open(t).cluster(t)
	l := c.listen(nil)
	report := func(status, reason string) {
		ready := observation.Condition{Type: "Ready", Status: status, Reason: reason, Since: c.now()}
		c.tell(observation.Observation{Subject: ref(observation.NodeKind, "", "node-1"), Node: &observation.Node{Conditions: []observation.Condition{ready}}})
	}
	report("True", "KubeletReady")
	var pods []*pod
	for i := range 100 {
		pods = append(pods, c.start("shop", "app-"+string(rune('a'+i%25)), i))
	}
	c.wait(time.Hour)
	report("Unknown", "NodeStatusUnknown")
	for _, p := range pods {
		stale := p.status(true)
		stale.PodStatus.Conditions[0].Status = "False"
		c.tell(stale)
	}
	l.pass(4 * time.Minute)
	if story := l.want(t, "opened node-1")[0].Data; story.AffectedCount != 25 {
		t.Errorf("it says %s", pretty(t, story))
	}
}

func TestWhatIsNotNewsIsNotSent(t *testing.T) {
	mute, err := overview.ParseMute("app-crash:app=noisy")
	must(t, err)
	c := open(t, mute).cluster(t)
	old, noisy, other := c.start("shop", "old", 0), c.start("shop", "noisy", 0), c.start("test", "other", 0)
	c.wait(time.Hour)
	old.runOutOfMemory()
	c.wait(time.Minute)
	l := c.listen(func(o *notify.Options) { o.Namespaces = []string{"shop"} })
	l.crashLoop(noisy)
	l.pass(10 * time.Minute)
	l.crashLoop(other)

	// A failure that comes to light long after it ended, as from an import or a new rule.
	old.runOutOfMemory()
	c.wait(time.Hour)
	must(t, c.store.UseRules(t.Context(), "another"))
	l.pass(2 * time.Minute)
	l.want(t)

	old.runOutOfMemory()
	l.pass(time.Minute)
	l.want(t, "opened old")
}

func TestTheGaugeIsCappedAndCanLeaveOutNames(t *testing.T) {
	c := open(t).cluster(t)
	for i := range mostSeries + 3 {
		c.tell(observation.Observation{
			Subject: ref(observation.NodeKind, "", "node-"+strings.Repeat("a", i/26)+string(rune('a'+i%26))),
			Node:    &observation.Node{Conditions: []observation.Condition{{Type: "Ready", Status: "Unknown", Since: c.now()}}},
		})
	}
	c.wait(10 * time.Minute)
	c.summarise()
	for withNames, want := range map[bool][3]int{true: {mostSeries, 1, 3}, false: {1, mostSeries + 3, 0}} {
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(c.OpenFindings(withNames, func(string) bool { return false }))
		families, err := registry.Gather()
		must(t, err)
		open, omitted := families[0].Metric, families[len(families)-1].Metric
		if got := [3]int{len(open), int(open[0].Gauge.GetValue()), int(omitted[0].Gauge.GetValue())}; got != want {
			t.Errorf("with names %t: the series, the first's value and the omitted are %v", withNames, got)
		}
	}
}
