package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"podline/internal/collector"
	"podline/internal/importer/recording"
)

type recordFlags struct {
	kubeconfig kubeconfigFlags
	collect    collectFlags
	duration   time.Duration
}

func newRecordCommand() *cobra.Command {
	var flags recordFlags
	cmd := &cobra.Command{
		Use:   "record FILE",
		Short: "Record a cluster to a file, for explain, import or a bug report",
		Long: "Record watches a cluster until it is interrupted, and writes a recording: gzipped if FILE\n" +
			"ends in .gz, and to standard output for -. It holds only the fields that Podline reads:\n" +
			"no values of env vars, arguments, ConfigMaps or Secrets. It does hold names, labels, images,\n" +
			"addresses, messages, the commands of exec probes and, with --capture-logs, logs.",
		Example: "  podline record -n shop --duration 10m shop.jsonl.gz",
		RunE:    flags.run,
	}
	flags.kubeconfig.register(cmd, "kubeconfig `context` to record (default: the current one)")
	flags.collect.register(cmd)
	cmd.Flags().DurationVar(&flags.duration, "duration", 0, "stop after this long")
	return cmd
}

func (f *recordFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name the file to write, or - for standard output; see %s --help", cmd.CommandPath())
	}
	if f.duration < 0 {
		return fmt.Errorf("--duration is %s; it cannot be negative", f.duration)
	}
	startLogging(cmd, slog.LevelInfo)
	config, err := f.collect.config()
	if err != nil {
		return err
	}
	cluster, err := f.kubeconfig.oneCluster()
	if err != nil {
		return err
	}
	// A cluster that cannot be reached leaves no file behind.
	trial, err := cluster.collector(config)
	if err != nil {
		return err
	}
	if err := trial.Reach(cmd.Context()); err != nil {
		return err
	}
	return writeFile(args[0], cmd.OutOrStdout(), func(out io.Writer) error {
		slog.Info("recording; interrupt to stop", "cluster", cluster.name, "file", args[0])
		return f.record(cmd.Context(), cluster, config, out)
	})
}

func (f *recordFlags) record(ctx context.Context, cluster cluster, config collector.Config, out io.Writer) error {
	writer := recording.NewWriter(out, cluster.name, config.Namespaces, time.Now())
	config.Sink, config.Tap, config.Key = writer, writer, writer.Key()
	recorder, err := cluster.collector(config)
	if err != nil {
		return err
	}
	if f.duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.duration)
		defer cancel()
	}
	// A closed terminal ends the recording cleanly, unless nohup says to carry on.
	if !signal.Ignored(syscall.SIGHUP) {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	if err := recorder.Run(ctx); err != nil {
		return err
	}
	return writer.Flush(ctx)
}

// writeFile has write fill a new file, or stdout for "-".
func writeFile(path string, stdout io.Writer, write func(io.Writer) error) error {
	if path == "-" {
		return write(stdout)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; remove it, or name another file", path)
	}
	if err != nil {
		return err
	}
	if !strings.HasSuffix(path, ".gz") {
		return errors.Join(write(file), file.Close())
	}
	zipped := recording.NewGzipWriter(file)
	return errors.Join(write(zipped), zipped.Flush(), file.Close())
}
