package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"

	"podline/test/bench/standin"
)

// A process is one that the benchmark started.
type process struct {
	command *exec.Cmd
	began   time.Time
	ended   chan struct{}
}

func (b *bench) start(name string, command *exec.Cmd) (*process, error) {
	log, err := os.Create(b.path(name + ".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	p := &process{command: command, began: time.Now(), ended: make(chan struct{})}
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = command.Wait() // it ends by a signal
		close(p.ended)
	}()
	return p, nil
}

// pid is the program's own, below any wrappers that entered the lab.
func (p *process) pid() int {
	pid := p.command.Process.Pid
	for {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, pid))
		child, err := strconv.Atoi(strings.TrimSpace(string(children)))
		if err != nil {
			return pid
		}
		pid = child
	}
}

func (p *process) stop() {
	select {
	case <-p.ended:
		return
	default:
	}
	pid := p.pid()
	_ = syscall.Kill(pid, syscall.SIGTERM)
	select {
	case <-p.ended:
	case <-time.After(20 * time.Second):
		_ = syscall.Kill(pid, syscall.SIGKILL)
		<-p.ended
	}
}

// usage is what a process has used so far. It is zero for one that has ended.
type usage struct {
	cpu            time.Duration
	resident, peak int64
}

func (p *process) usage() usage { return usageOf(p.pid()) }

func usageOf(pid int) usage {
	proc, _ := procfs.NewProc(pid)
	stat, _ := proc.Stat()
	status, _ := proc.NewStatus()
	return usage{time.Duration(stat.CPUTime() * float64(time.Second)), int64(status.VmRSS), int64(status.VmHWM)}
}

// A podline is a running `podline serve`.
type podline struct {
	*process
	url string
}

// serve starts Podline on a database. It records the stand-in, if there is one.
func (b *bench) serve(database string, api *standin.Server, flags ...string) (*podline, error) {
	if api == nil {
		return b.serveAll(database, nil, append(flags, "--no-cluster")...)
	}
	return b.serveAll(database, []*standin.Server{api}, flags...)
}

func (b *bench) serveAll(database string, apis []*standin.Server, flags ...string) (*podline, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().String()
	if err := free.Close(); err != nil {
		return nil, err
	}
	if err := standin.WriteKubeconfig(b.path("kubeconfig"), apis...); err != nil {
		return nil, err
	}
	for i := range apis {
		flags = append(flags, "--kubeconfig="+b.path("kubeconfig"), "--context="+standin.ClusterName(i))
	}
	if b.noVitals {
		flags = append(flags, "--vitals=off")
	}
	if isFile := filepath.IsAbs(database); isFile {
		flags = append(flags, "--max-size=8GiB")
	}
	p, err := b.start("serve", exec.Command(b.podline, append([]string{"serve", "--db", database, "--listen", address}, flags...)...))
	return &podline{p, "http://" + address}, err
}

// await waits until a condition holds, or the process has ended.
func (p *process) await(ctx context.Context, every time.Duration, holds func() bool) error {
	for !holds() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.ended:
			return fmt.Errorf("%s has ended; see its log", p.command)
		case <-time.After(every):
		}
	}
	return nil
}

func (p *podline) awaitPage(ctx context.Context, path string) error {
	return p.await(ctx, 20*time.Millisecond, func() bool { return get(ctx, p.url+path, io.Discard) == nil })
}

// awaitSummaries waits until all but a few subjects are summarised. In a busy cluster there are always a few.
func (p *podline) awaitSummaries(ctx context.Context) error {
	return p.await(ctx, time.Second, func() bool {
		pending, ok := p.metrics(ctx)["podline_summaries_pending"]
		return ok && pending < 500
	})
}

// metrics returns each metric's sum over its labels, or nothing if they cannot be read.
func (p *podline) metrics(ctx context.Context) map[string]float64 {
	var text strings.Builder
	if get(ctx, p.url+"/metrics", &text) != nil {
		return nil
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, _ := parser.TextToMetricFamilies(strings.NewReader(text.String()))
	sums := map[string]float64{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			sums[name] += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return sums
}

// diskUsed returns the size of the files and folders whose paths begin with prefix.
func diskUsed(prefix string) int64 {
	var total int64
	paths, _ := filepath.Glob(prefix + "*")
	for _, path := range paths {
		_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasSuffix(path, ".log") {
				return err
			}
			info, err := entry.Info()
			if err == nil {
				total += min(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*512) // less, if it is sparse
			}
			return err
		})
	}
	return total
}

// fresh returns the path for a new database, with nothing of an earlier run's beside it.
func (b *bench) fresh(name string) string {
	leftovers, _ := filepath.Glob(b.path(name) + "*")
	for _, path := range leftovers {
		_ = os.RemoveAll(path)
	}
	return b.path(name)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
