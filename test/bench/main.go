// Command bench measures the real binary and prints Markdown tables. It needs
// Linux. docs/performance.md gives the method.
//
//	go run ./test/bench                  # everything; about 90 minutes
//	go run ./test/bench -pods 15000 pages storm
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"podline/test/bench/standin"

	"github.com/prometheus/procfs"
)

// A bench is one run's settings.
type bench struct {
	folder, podline string
	sloop, radar    string
	baseline        string
	postgres        string
	labPort         int
	noVitals, rich  bool

	pods, days, stormSize int
	soakLength            time.Duration
}

type scenario struct {
	name, title string
	run         func(*bench, context.Context, *table) error
}

var scenarios = []scenario{
	{"lab", "Beside the floor, under the lab's load", (*bench).lab},
	{"list", "A first list", (*bench).list},
	{"history", "The stored history", (*bench).history},
	{"pages", "Pages on that history, while recording", (*bench).pages},
	{"routes", "Every route, command and tool, on a rich cluster and on one a tenth of its size", (*bench).routes},
	{"outage", "DNS fails in a rich cluster", (*bench).outage},
	{"vitals", "What vitals add to that", (*bench).vitals},
	{"storm", "The next days, all at once", (*bench).storm},
	{"scatter", "Crashes all over the cluster, all at once", (*bench).scatter},
	{"postgres", "Pages on that history in PostgreSQL", (*bench).postgresPages},
	{"fleet", "More and more clusters", (*bench).fleet},
	{"export", "Exporting ten times as much", (*bench).export},
	{"explain", "Explaining a dump", (*bench).explain},
	{"import", "Importing, and ten times as much", (*bench).imports},
	{"soak", "A soak with a short retention", (*bench).soak},
}

func main() {
	var b bench
	flag.StringVar(&b.folder, "dir", "", "`folder` to work in, where the generated history is kept for the next run (default: a temporary one)")
	flag.StringVar(&b.podline, "podline", "", "`binary` to measure (default: build this checkout)")
	flag.StringVar(&b.sloop, "sloop", "", "`binary` of Sloop, to measure beside Podline in the lab")
	flag.StringVar(&b.radar, "radar", "", "`binary` of Radar, likewise")
	flag.StringVar(&b.baseline, "baseline", "", "`binary` of an earlier Podline, likewise")
	flag.StringVar(&b.postgres, "postgres", "", "`address` of a PostgreSQL server on this machine, in which the schema "+schemaName+" is replaced")
	flag.BoolVar(&b.noVitals, "no-vitals", false, "neither record nor store vitals, to compare with a release that has none")
	flag.BoolVar(&b.rich, "rich", false, "give the stand-in sidecars, Jobs, autoscalers, failing nodes and more, as routes and outage always do")
	flag.IntVar(&b.labPort, "lab-port", 16463, "`port` of the lab that the benchmark starts")
	flag.IntVar(&b.pods, "pods", 150_000, "live pods in the stand-in cluster")
	flag.IntVar(&b.days, "days", 14, "days of history")
	flag.IntVar(&b.stormSize, "storm", 1_200_000, "notifications in a storm, which take 5 KB of memory each")
	flag.DurationVar(&b.soakLength, "soak", 30*time.Minute, "length of the soak")
	flag.Parse()
	slog.SetLogLoggerLevel(slog.LevelDebug)
	debug.SetGCPercent(400) // the stand-in shares the cores with what it measures

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, flag.Args())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, names []string) (err error) {
	if len(names) > 1 && names[0] == timeCommand {
		return printMedians(ctx, names[1:])
	}
	var known []string
	for _, s := range scenarios {
		known = append(known, s.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no benchmark %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	if b.folder == "" {
		// Not /tmp, which may be in memory.
		if b.folder, err = os.MkdirTemp("/var/tmp", "podline-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.folder)
	}
	if b.folder, err = filepath.Abs(b.folder); err != nil {
		return err
	}
	if err := os.MkdirAll(b.folder, 0o755); err != nil {
		return err
	}
	if b.podline == "" {
		if b.podline, err = b.build(ctx, "./cmd/server", "podline"); err != nil {
			return err
		}
	}
	for _, s := range scenarios {
		isAvailable := s.name != "postgres" || b.postgres != ""
		if (len(names) == 0 && isAvailable) || slices.Contains(names, s.name) {
			var t table
			failure := s.run(b, ctx, &t)
			if t.print(s.title); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", s.name, failure))
			}
		}
	}
	return err
}

// cluster returns the stand-in that the flags ask for.
func (b *bench) cluster(pods int) standin.Config {
	config := standin.Scaled(pods)
	config.Rich = b.rich
	return config
}

func (b *bench) path(name string) string { return filepath.Join(b.folder, name) }

func (b *bench) build(ctx context.Context, pkg, name string) (string, error) {
	return b.path(name), run(exec.CommandContext(ctx, "go", "build", "-o", b.path(name), pkg))
}

// run runs a command, and puts what it printed in its error.
func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}

// A table's first row is its header.
type table struct{ rows [][]string }

func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = fmt.Sprint(cell)
	}
	slog.Debug("measured", "row", row)
	t.rows = append(t.rows, row)
}

func (t *table) print(title string) {
	if len(t.rows) == 0 {
		return
	}
	fmt.Printf("\n## %s\n\n", title)
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	for _, row := range slices.Insert(t.rows, 1, slices.Repeat([]string{"---"}, len(t.rows[0]))) {
		for _, cell := range row {
			fmt.Fprint(out, "| ", cell, "\t")
		}
		fmt.Fprintln(out, "|")
	}
	_ = out.Flush()
	if system, err := procfs.NewDefaultFS(); err == nil {
		if load, err := system.LoadAvg(); err == nil {
			fmt.Printf("\nLoad average at the end: %.1f over a minute, %.1f over five.\n", load.Load1, load.Load5)
		}
	}
}

func mebibytes(n int64) string         { return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20)) }
func seconds(d time.Duration) string   { return fmt.Sprintf("%.1f s", d.Seconds()) }
func millisecs(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
