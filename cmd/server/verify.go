package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/cli/verify"
	"podline/internal/collector"
	"podline/internal/render/export"
)

type verifyFlags struct {
	live           liveFlags
	watch, timeout time.Duration
	failOn         severityFlag
	logs           bool
}

func newVerifyCommand() *cobra.Command {
	f := verifyFlags{failOn: severityFlag(diagnose.Warning)}
	cmd := &cobra.Command{
		Use:   "verify KIND/NAME",
		Short: "Follow a rollout, and fail with the cause if the new revision is faulty",
		Long: "Verify follows the rollout of a Deployment, StatefulSet or DaemonSet, and watches it for a while\n" +
			"after it finishes; or it follows a Job to its end. It stops as soon as it knows of a fault.\n\n" +
			"It exits with 0 if all is well, with 2 if the new revision is faulty or the rollout did not\n" +
			"finish, and with 1 if it could not tell. Under GitHub Actions it also writes the job summary.",
		Example: "  kubectl apply -f checkout.yaml && podline verify -n shop deploy/checkout --for 2m",
		RunE:    f.run,
	}
	f.live.register(cmd)
	cmd.Flags().DurationVar(&f.watch, "for", 2*time.Minute, "how long to watch after the rollout finishes")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 10*time.Minute, "how long the rollout may take")
	cmd.Flags().BoolVar(&f.logs, "logs", true, "quote what a program said as it failed; turn it off where the pipeline's output is public")
	f.failOn.register(cmd, "fail-on", "least `severity` that fails the rollout: warning or critical")
	completeSubjects(cmd, f.live.names, false, workloadWords...)
	return cmd
}

var verifyHeadings = map[document.State]string{document.Healthy: "Passed", document.Failing: "Failed", document.Unknown: "Not verified"}

func (f *verifyFlags) run(cmd *cobra.Command, args []string) error {
	result, err := f.verify(cmd, args)
	if err != nil {
		result = &verify.Result{State: document.Unknown, Summary: err.Error()}
	}
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
		if err := appendJobSummary(context.WithoutCancel(cmd.Context()), path, result); err != nil {
			cmd.PrintErrln("Cannot write the job summary:", err)
		}
	}
	if result.Document != nil {
		if err := export.Stories(cmd.OutOrStdout(), result.Document, textOptions(cmd.OutOrStdout())); err != nil {
			return err
		}
	}
	switch result.State {
	case document.Healthy:
		fmt.Fprintln(cmd.OutOrStdout(), "Passed.", export.Printable(result.Summary))
		return nil
	case document.Failing:
		return faultError(result.Summary)
	default:
		return errors.New(result.Summary)
	}
}

func (f *verifyFlags) verify(cmd *cobra.Command, args []string) (*verify.Result, error) {
	startLogging(cmd, slog.LevelError)
	if f.watch < 0 || f.timeout <= 0 {
		return nil, errors.New("--for and --timeout take a length of time, such as 90s or 5m")
	}
	workload, err := document.ParseSubject(strings.Join(args, "/"), "")
	if err != nil || !slices.Contains(verify.Kinds, workload.Kind) {
		return nil, errors.New("name one rollout to verify: deploy/NAME, sts/NAME, ds/NAME or job/NAME")
	}
	chosen, workload, err := f.live.subject([]string{workload.Kind + "/" + workload.Name})
	if err != nil {
		return nil, err
	}
	connect := func(sink collector.Sink) (*collector.Collector, error) {
		return chosen.collector(collector.Config{
			Namespaces: []string{workload.Namespace}, Probes: collector.ProbeConfig{Source: collector.Off}, CaptureLogs: true, Sink: sink,
		})
	}
	began := time.Now()
	result, err := verify.Run(cmd.Context(), connect, verify.Options{
		Workload: workload, Timeout: f.timeout, For: f.watch, FailOn: diagnose.Severity(f.failOn),
		Progress: func(step string) {
			cmd.PrintErrf("%6s  %s\n", time.Since(began).Round(time.Second), export.Printable(step))
		},
	})
	if err == nil && result.Document != nil && !f.logs {
		result.Document.DropLogs()
	}
	return result, err
}

func appendJobSummary(ctx context.Context, path string, result *verify.Result) error {
	var text bytes.Buffer
	title := "Podline: " + verifyHeadings[result.State]
	if result.Document == nil {
		fmt.Fprintf(&text, "# %s\n\n%s\n", title, export.MarkdownText(result.Summary))
	} else {
		markdown, _ := export.ParseFormat("markdown")
		if err := markdown.Write(ctx, &text, result.Document, export.Options{Title: title, Note: result.Summary}); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text.String() + "\n")
	return errors.Join(err, file.Close())
}
