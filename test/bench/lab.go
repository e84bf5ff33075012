package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/timeline"
	"podline/internal/app/backend"
	"podline/internal/base/paging"
	"podline/internal/query/history"
	"podline/internal/query/overview"
	"podline/internal/store"
)

// A watcher is a program that watches the lab, from inside it.
type watcher struct {
	name    string
	command []string
	data    string // the prefix of its files

	// The addresses, if it has them, of one pod's history, of what happened in a
	// namespace, and of that namespace's pods drawn one by one.
	pod, namespace, timeline string

	*process
}

func (b *bench) podlineInLab(name, binary, address string) *watcher {
	database, url := b.fresh("lab-"+name+".db"), "http://"+address
	return &watcher{
		name: name, command: []string{binary, "serve", "--probe-counters=off", "--db", database, "--listen", address}, data: database,
		pod: url + "/pods/load-1/pod-991", namespace: url + "/?namespace=load-1", timeline: url + "/namespaces/load-1",
	}
}

func (b *bench) watchers(floor string) []*watcher {
	kubeconfig := b.path("lab/kubeconfig.inside")
	watchers := []*watcher{{name: "Floor", command: []string{floor}}, b.podlineInLab("Podline", b.podline, "127.0.0.1:18090")}
	if b.baseline != "" {
		watchers = append(watchers, b.podlineInLab("Baseline", b.baseline, "127.0.0.1:18091"))
	}
	if b.radar != "" {
		data := b.fresh("radar.db")
		watchers = append(watchers, &watcher{
			name: "Radar", data: data,
			command:   []string{b.radar, "--kubeconfig=" + kubeconfig, "--port=19280", "--no-browser", "--timeline-storage=sqlite", "--timeline-db=" + data},
			namespace: "http://127.0.0.1:19280/api/changes?kind=Pod&filter=all&include_managed=true&limit=10000&namespace=load-1",
		})
	}
	if b.sloop != "" {
		const query = "http://127.0.0.1:18080/bench/data?query=EventHeatMap&kind=Pod&lookback=1h&namespace=load-1"
		data := b.fresh("sloop-data")
		watchers = append(watchers, &watcher{
			name: "Sloop", data: data, pod: query + "&namematch=pod-991", namespace: query,
			command: []string{b.sloop, "--bind-address=127.0.0.1", "--port=18080", "--store-root=" + data, "--context=lab", "--display-context=bench", "--watch-crds=false"},
		})
	}
	return watchers
}

func (b *bench) labCommand(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "test/lab/lab", args...)
	command.Env = append(os.Environ(), "LAB_DIR="+b.path("lab"), "LAB_PORT="+strconv.Itoa(b.labPort))
	return command
}

// lab starts a lab of its own, and has every watcher watch the same load.
func (b *bench) lab(ctx context.Context, t *table) (err error) {
	floor, floorErr := b.build(ctx, "./test/lab/floor", "floor")
	load, loadErr := b.build(ctx, "./test/lab/load", "load")
	if err := errors.Join(floorErr, loadErr); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run(b.labCommand(context.WithoutCancel(ctx), "down"))) }()
	for _, step := range []string{"up", "stop kube-controller-manager", "stop kube-scheduler"} {
		if err := run(b.labCommand(ctx, strings.Fields(step)...)); err != nil {
			return err
		}
	}
	watchers := b.watchers(floor)
	for _, w := range watchers {
		inside := append([]string{"exec", "env", "KUBECONFIG=" + b.path("lab/kubeconfig.inside"), "HOME=" + b.folder}, w.command...)
		if w.process, err = b.start(w.name, b.labCommand(context.WithoutCancel(ctx), inside...)); err != nil {
			return err
		}
		defer w.stop()
	}
	if err := pause(ctx, 10*time.Second); err != nil {
		return err
	}
	if err := run(exec.CommandContext(ctx, load, "-lab", b.path("lab"), "-port", strconv.Itoa(b.labPort))); err != nil {
		return err
	}
	if err := pause(ctx, 10*time.Second); err != nil {
		return err
	}
	return b.compare(ctx, t, watchers)
}

func (b *bench) compare(ctx context.Context, t *table, watchers []*watcher) error {
	rows := [][]any{{""}, {"CPU"}, {"Peak memory"}, {"Disk"}, {"One pod's history, median"}, {"A namespace of 500 pods, median"}, {"Its timeline page, median"}}
	for _, w := range watchers {
		used, disk := w.usage(), ""
		if w.data != "" {
			disk = mebibytes(diskUsed(w.data))
		}
		for i, cell := range []string{w.name, seconds(used.cpu), mebibytes(used.peak), disk} {
			rows[i] = append(rows[i], cell)
		}
	}
	var urls []string
	for _, w := range watchers {
		urls = append(urls, w.pod, w.namespace, w.timeline)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	medians, err := b.labCommand(ctx, append([]string{"exec", self, timeCommand}, urls...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("timing the pages: %w: %s", err, medians)
	}
	for i, median := range strings.Split(string(medians), "\n")[:len(urls)] {
		rows[4+i%3] = append(rows[4+i%3], median)
	}
	kept, err := b.keptRestarts(ctx, watchers[1].data)
	rows = append(rows, append([]any{"Restarts kept", "", kept}, slices.Repeat([]any{""}, len(watchers)-2)...))
	for _, row := range rows {
		t.add(row...)
	}
	return err
}

// keptRestarts counts the runs that the database puts down to liveness, and the
// restarts in its summaries.
func (b *bench) keptRestarts(ctx context.Context, database string) (string, error) {
	opened, err := store.Open(ctx, database, store.Options{MustExist: true})
	if err != nil {
		return "", err
	}
	defer opened.Close()
	view := backend.New(opened, backend.Options{}).As(access.Unrestricted(""))
	overview, err := view.Overview.Read(ctx, overview.Filter{}, paging.Range{})
	if err != nil {
		return "", err
	}
	page, err := view.History.Load(ctx, history.Query{})
	if err != nil {
		return "", err
	}
	killed := 0
	for _, pod := range page.Pods {
		for _, c := range pod.Containers {
			for _, run := range c.Runs {
				if run.Cause == timeline.CauseLiveness {
					killed++
				}
			}
		}
	}
	return fmt.Sprintf("%d with their cause, %d in the summaries", killed, overview.Histogram.Total().Restarts), nil
}

// timeCommand has the benchmark time some addresses, which it does from inside the lab.
const timeCommand = "time"

// printMedians prints a line for each address, which is empty if the address is.
// They take turns, so that the load on the machine weighs on all alike.
func printMedians(ctx context.Context, urls []string) error {
	const turns, each = 7, 15
	times := make([]timings, len(urls))
	for turn := range turns * len(urls) {
		if i := turn % len(urls); urls[i] != "" {
			more, err := timeEach(ctx, each, func(int) string { return urls[i] })
			if err != nil {
				return err
			}
			times[i] = append(times[i], more...)
		}
	}
	for _, t := range times {
		if slices.Sort(t); len(t) > 0 {
			fmt.Print(millisecs(t.percentile(50)))
		}
		fmt.Println()
	}
	return nil
}
