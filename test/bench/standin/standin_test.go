package standin

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/app/backend"
	"podline/internal/base/paging"
	"podline/internal/collector"
	"podline/internal/query/history"
	"podline/internal/query/overview"
	"podline/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The figures mean something only if Podline makes of the stand-in what it is meant to be.
func TestPodlineSeesTheWorldAsItIs(t *testing.T) {
	config := Scaled(300)
	config.Replaced, config.Looping = 5, 3
	folder, end := t.TempDir(), time.Now()
	start, database := end.Add(-2*time.Hour), filepath.Join(folder, "podline.db")
	recorded := New(config, start)
	must(t, recorded.Record(t.Context(), database, end))

	// The history goes on in another World of the same seed, as when it is kept for a later run.
	world := New(config, start)
	if world.Advance(end); !reflect.DeepEqual(world.Sample(5), recorded.Sample(5)) || world.version != recorded.version {
		t.Fatal("the same seed gave another World")
	}
	s, err := store.Open(t.Context(), database, store.Options{})
	must(t, err)
	defer s.Close()
	past := backend.New(s, backend.Options{})
	view := past.As(access.Unrestricted(""))

	found, err := view.Overview.Findings(t.Context(), overview.Filter{From: start, Severity: diagnose.Warning}, paging.Range{Limit: 500})
	must(t, err)
	for _, finding := range found.Items {
		if finding.Code != "liveness-kill" {
			t.Errorf("only the crash loops should fail, but: %s: %s", finding.Code, finding.Summary)
		}
	}

	ctx, stop := context.WithCancel(t.Context())
	kubeconfig := filepath.Join(folder, "kubeconfig")
	must(t, WriteKubeconfig(kubeconfig, world.Serve(ctx)))
	c, err := collector.New(collector.Config{Cluster: Cluster, Sink: s, Connect: func() (*rest.Config, error) { return clientcmd.BuildConfigFromFlags("", kubeconfig) }})
	must(t, err)
	var running errgroup.Group
	running.Go(func() error { return c.Resume(ctx, s) })
	defer func() { stop(); must(t, running.Wait()) }()

	runsOf := func(pod Name) []timeline.Run {
		page, err := view.History.Load(ctx, history.Query{Request: document.Request{Subjects: []document.Subject{{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}}}})
		must(t, err)
		return page.Pods[0].Containers[0].Runs
	}
	loop := runsOf(world.Endless())
	for _, run := range loop[:len(loop)-1] {
		if run.Cause != timeline.CauseLiveness || len(loop) < 20 {
			t.Fatalf("of %d runs, one ended by %q", len(loop), run.Cause)
		}
	}

	for !c.Ready() {
		time.Sleep(10 * time.Millisecond)
	}
	must(t, s.Flush(ctx))
	for i := 0; ; i++ {
		pod := world.Sample(i)
		if !world.Crash(pod) {
			continue
		}
		for !slices.ContainsFunc(runsOf(pod), func(run timeline.Run) bool { return run.Exited(1) }) {
			time.Sleep(20 * time.Millisecond)
		}
		return
	}
}

func TestARichWorldHasTheStoriesThatItIsMeantTo(t *testing.T) {
	config := Scaled(600)
	config.Rich, config.NoVitals, config.Looping, config.Backoff = true, true, 1, 24*time.Hour
	end := time.Now()
	start, database := end.Add(-7*24*time.Hour-7*time.Hour), filepath.Join(t.TempDir(), "podline.db")
	must(t, New(config, start).Record(t.Context(), database, end))
	s, err := store.Open(t.Context(), database, store.Options{})
	must(t, err)
	defer s.Close()
	view := backend.New(s, backend.Options{}).As(access.Unrestricted(""))
	stories, err := view.Overview.Stories(t.Context(), overview.Filter{From: start, Severity: diagnose.Warning}, paging.Range{Limit: 500})
	must(t, err)

	var outages, lostNodes int
	for _, story := range stories.Items {
		switch {
		case story.Subject.Name == DNS.Name && story.AffectedCount >= config.Dependents():
			outages++
		case story.Code == "node-lost":
			lostNodes++
		case story.Code != "liveness-kill":
			t.Errorf("rollouts, drains, scaling and Jobs should be no story, but: %s of %s, with %d more: %s", story.Code, story.Subject.Name, story.AffectedCount, story.Summary)
		}
	}
	if outages != 1 || lostNodes < 5 {
		t.Errorf("got %d outages of DNS and %d lost nodes, want one and one on most days", outages, lostNodes)
	}
}
