package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os/exec"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"podline/internal/store"
	"podline/test/bench/standin"
)

// A site is Podline, recording a world whose past it holds.
type site struct {
	*podline
	world    *standin.World
	table    *table
	database string
	schema   *schema // nil on SQLite
}

func (b *bench) pages(ctx context.Context, t *table) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t.add("", "Median", "95th percentile", "Podline's CPU each")
	if err := b.smallPages(ctx, t); err != nil {
		return err
	}
	world, database, err := b.past(ctx, "limit", b.cluster(b.pods), b.days)
	if err != nil {
		return err
	}
	api := world.Serve(ctx)
	if err := b.steadyPages(ctx, &site{world: world, table: t}, database, api); err != nil {
		return err
	}
	return b.disturbedPages(ctx, &site{world: world, table: t}, database, api)
}

// keepAll is a retention under which none of the history is pruned.
const keepAll = "--retention=1y"

func (b *bench) smallPages(ctx context.Context, t *table) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	world, database, err := b.past(ctx, "small", standin.Scaled(1500), b.days)
	if err != nil {
		return err
	}
	s := &site{world: world, table: t}
	if s.podline, err = b.serve(database, world.Serve(ctx), keepAll); err != nil {
		return err
	}
	defer s.stop()
	if err := errors.Join(s.awaitPage(ctx, "/readyz"), pause(ctx, 3*time.Second)); err != nil {
		return err
	}
	return s.time(ctx, "A pod page, among 1,500 pods", 300, s.anyPod)
}

func (b *bench) steadyPages(ctx context.Context, s *site, database string, api *standin.Server) (err error) {
	if s.podline, err = b.serve(database, api, keepAll); err != nil {
		return err
	}
	defer s.stop()
	if err := s.awaitPage(ctx, "/"); err != nil {
		return err
	}
	s.table.add("The first page after a restart", seconds(time.Since(s.began)), "", "")
	if err := errors.Join(s.awaitPage(ctx, "/readyz"), s.awaitSummaries(ctx)); err != nil {
		return err
	}
	s.table.add("Listed again", seconds(time.Since(s.began)), "peak memory "+mebibytes(s.usage().peak), seconds(s.usage().cpu))
	err = s.awaitSteady(ctx, api, b.pods, !b.noVitals)
	const calm = 20 * time.Second
	before, serverBefore := s.usage().cpu, s.schema.serverCPU()
	if err := errors.Join(err, pause(ctx, calm)); err != nil {
		return err
	}
	s.table.add("Recording, with no page asked for", cores(s.usage().cpu-before, calm), "PostgreSQL "+cores(s.schema.serverCPU()-serverBefore, calm), "")

	stories, err := s.stories(ctx, "")
	if err != nil {
		return err
	}
	whole := fmt.Sprintf("from=now-%dd", b.days)
	largest := s.world.Workload(0)
	fixed := func(path string) func(int) string { return func(int) string { return path } }
	for _, page := range []struct {
		name string
		n    int
		path func(int) string
	}{
		{fmt.Sprintf("A pod page, among %d pods", b.pods), 300, s.anyPod},
		{"A pod page, of the largest workload", 100, func(i int) string { return podPage(s.world.OfLargest(i * 7)) }},
		{fmt.Sprintf("A crash loop of %d days, after each change", b.days), 20, s.changedLoop(whole)},
		{"The same, unchanged", 40, fixed(podPage(s.world.Endless()) + "?" + whole)},
		{"The same, zoomed to an hour", 40, fixed(podPage(s.world.Endless()) + "?from=now-1h")},
		{"The overview", 40, fixed("/")},
		{fmt.Sprintf("The overview of %d days", b.days), 20, fixed("/?" + whole)},
		{"Search, as it is typed", 40, func(i int) string { return "/?q=" + url.QueryEscape(typed(i)) }},
		{fmt.Sprintf("Search of %d days", b.days), 20, func(i int) string { return "/?" + whole + "&q=" + url.QueryEscape(typed(i*2)) }},
		{"The pod list", 20, fixed("/pods")},
		{"Week", 20, fixed("/week")},
		{"A story's page", 20, func(i int) string { return "/stories/" + stories.Items[i%len(stories.Items)].ID }},
		{"A workload's page, with tuning", 20, func(i int) string {
			return "/workloads/" + s.world.Workload(i*977+5).Namespace + "/deploy/" + s.world.Workload(i*977+5).Name
		}},
		{"A namespace's page", 20, func(i int) string { return "/namespaces/" + s.world.Workload(i*977+5).Namespace }},
		{"The page of the largest workload", 20, fixed("/workloads/" + largest.Namespace + "/deploy/" + largest.Name)},
		{"That of its Service", 20, fixed("/services/" + largest.Namespace + "/" + largest.Name)},
	} {
		if err := s.time(ctx, page.name, page.n, page.path); err != nil {
			return err
		}
	}
	if err := s.timeChanges(ctx, "A change reaches an open page, of 200"); err != nil {
		return err
	}
	s.table.add("Peak memory after all that", mebibytes(s.usage().peak), "", "")
	return nil
}

// awaitSteady waits out the first reading of every node, which follows a start. It
// takes no less without vitals, so that both are measured at the same age.
func (s *site) awaitSteady(ctx context.Context, api *standin.Server, pods int, withVitals bool) error {
	const leastForEachNode = 36 * time.Millisecond
	nodes := standin.Scaled(pods).Nodes
	return s.await(ctx, time.Second, func() bool {
		isOldEnough := time.Since(s.began) > time.Duration(nodes)*leastForEachNode
		isMeasured := !withVitals || api.NodesMeasured() >= nodes*99/100
		return isOldEnough && isMeasured && s.metrics(ctx)["podline_probe_scrapes_total"] > 1.3*float64(nodes)
	})
}

// changedLoop changes the longest crash loop before each look at it, so that nothing derived can be reused.
func (s *site) changedLoop(query string) func(int) string {
	return func(int) string {
		s.world.Nag()
		time.Sleep(time.Second)
		return podPage(s.world.Endless()) + "?" + query
	}
}

// typed returns what a search box holds after some keystrokes.
func typed(keystrokes int) string {
	for {
		for _, search := range []string{"checkout-web", "liveness 503", "team-7", "gateway-api-21"} {
			if keystrokes < len(search) {
				return search[:keystrokes+1]
			}
			keystrokes -= len(search)
		}
	}
}

// disturbedPages measures while Podline prunes, is backed up and rebuilds its summaries.
func (b *bench) disturbedPages(ctx context.Context, s *site, database string, api *standin.Server) error {
	outdated, err := store.Open(ctx, database, store.Options{})
	if err != nil {
		return err
	}
	if err := errors.Join(outdated.UseRules(ctx, "other"), outdated.Close()); err != nil {
		return err
	}
	if s.podline, err = b.serve(database, api, fmt.Sprintf("--retention=%dh", b.days*24-12)); err != nil {
		return err
	}
	defer s.stop()
	if err := errors.Join(s.awaitPage(ctx, "/readyz"), pause(ctx, 5*time.Second)); err != nil {
		return err
	}
	var (
		backup errgroup.Group
		took   time.Duration
	)
	backup.Go(func() error {
		defer func(began time.Time) { took = time.Since(began) }(time.Now())
		return run(exec.CommandContext(ctx, b.podline, "backup", "--db", database, b.fresh("backup.db")))
	})
	const during = ", during pruning, a backup and a rebuild"
	err = errors.Join(s.time(ctx, "A pod page"+during, 300, s.anyPod), s.time(ctx, "The overview"+during, 20, func(int) string { return "/" }),
		s.timeChanges(ctx, "A change reaches an open page"+during), backup.Wait())
	s.table.add("That backup", seconds(took), "Podline's peak memory "+mebibytes(s.usage().peak), "")
	return err
}

func podPage(pod standin.Name) string { return "/pods/" + pod.Namespace + "/" + pod.Name }

func (s *site) anyPod(i int) string {
	return podPage(s.world.Sample(rand.New(rand.NewPCG(1, uint64(i))).IntN(1 << 30)))
}

func (s *site) time(ctx context.Context, name string, n int, path func(int) string) error {
	before := s.usage()
	times, err := timeEach(ctx, n, func(i int) string { return s.url + path(i) })
	if err != nil {
		return err
	}
	s.table.add(name, millisecs(times.percentile(50)), millisecs(times.percentile(95)), millisecs((s.usage().cpu-before.cpu)/time.Duration(n)))
	return nil
}

// timeChanges opens 200 pod pages that fetch themselves again when told to, as a
// browser's do, and times each from a crash in the cluster to having its new page.
func (s *site) timeChanges(ctx context.Context, name string) error {
	const pages = 200
	ctx, cancel := context.WithCancel(ctx)
	var browsers sync.WaitGroup
	defer browsers.Wait()
	defer cancel()
	pods, redrawn := make([]standin.Name, pages), make([]chan time.Time, pages)
	for i := range pods {
		pods[i], redrawn[i] = s.world.Sample(rand.IntN(1<<30)), make(chan time.Time, 100)
		stream, err := open(ctx, s.url+"/live?namespace="+pods[i].Namespace+"&pod="+pods[i].Name)
		if err != nil {
			return err
		}
		browsers.Go(func() { s.follow(ctx, stream, pods[i], redrawn[i]) })
	}
	var times timings
	for i := 0; i < pages && len(times) < 30; i++ {
		crashed := time.Now()
		if !s.world.Crash(pods[i]) {
			continue
		}
		for at := (time.Time{}); at.Before(crashed); {
			select {
			case at = <-redrawn[i]:
			case <-time.After(time.Minute):
				return fmt.Errorf("the page of %s was never told of its crash", pods[i].Name)
			}
		}
		times = append(times, time.Since(crashed))
	}
	slices.Sort(times)
	s.table.add(name, millisecs(times.percentile(50)), millisecs(times.percentile(95)), "")
	return nil
}

// follow sends the time of each signal once the page has been fetched again.
func (s *site) follow(ctx context.Context, stream io.ReadCloser, pod standin.Name, redrawn chan<- time.Time) {
	defer stream.Close()
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		if told := time.Now(); lines.Text() == "data: changed" && get(ctx, s.url+podPage(pod), io.Discard) == nil {
			select {
			case redrawn <- told:
			default:
			}
		}
	}
}
