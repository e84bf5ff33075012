package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/cli/verify"
	"podline/internal/importer"
	"podline/internal/render/export"
)

type verifyFlags struct {
	live           liveFlags
	watch, timeout time.Duration
	failOn         severityFlag
	logs           bool
	files          []string
}

func newVerifyCommand() *cobra.Command {
	f := verifyFlags{failOn: severityFlag(diagnose.Warning)}
	cmd := &cobra.Command{
		Use:   "verify KIND/NAME... | -f FILE",
		Short: "Follow rollouts, and fail with the cause if a new revision is faulty",
		Long: "Verify follows the rollout of a Deployment, StatefulSet or DaemonSet, and watches it for a while\n" +
			"after it finishes; or it follows a Job to its end. It follows several side by side, and stops\n" +
			"as soon as it knows of a fault.\n\n" +
			"It exits with 0 if all is well, with 2 if the new revision is faulty or the rollout did not\n" +
			"finish, and with 1 if it could not tell. Under GitHub Actions it also writes the job summary.",
		Example: "  kubectl apply -f checkout.yaml && podline verify -n shop deploy/checkout --for 2m\n" +
			"  helm -n shop get manifest shop | podline verify -n shop -f -",
		RunE: f.run,
	}
	f.live.register(cmd)
	cmd.Flags().DurationVar(&f.watch, "for", 2*time.Minute, "how long to watch after the rollout finishes")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 10*time.Minute, "how long the rollout may take")
	cmd.Flags().StringArrayVarP(&f.files, "filename", "f", nil, "verify the workloads in this `file` or folder of manifests, or - for standard input; may be repeated")
	cmd.Flags().BoolVar(&f.logs, "logs", false, "quote what a program said as it failed, which may hold secrets (default: only on a terminal)")
	f.failOn.register(cmd, "fail-on", "least `severity` that fails the rollout: warning or critical")
	completeSubjects(cmd, f.live.names, false, workloadWords...)
	return cmd
}

var verifyHeadings = map[document.State]string{document.Healthy: "Passed", document.Failing: "Failed", document.Unknown: "Not verified"}

func (f *verifyFlags) run(cmd *cobra.Command, args []string) error {
	result, err := f.verify(cmd, args)
	if err != nil {
		result = &verify.Result{State: document.Unknown, Summaries: []string{err.Error()}}
	}
	out := cmd.OutOrStdout()
	if result.Document != nil {
		// Some pipelines give their steps a terminal.
		_, isTerminal := terminalWidth(out)
		isPrivate := isTerminal && os.Getenv("CI") == "" && !cmd.Flags().Changed("logs")
		if !f.logs && !isPrivate {
			result.Document.HideProgramText()
		}
		if err := export.Stories(out, result.Document, textOptions(out)); err != nil {
			return err
		}
		if !f.logs && isPrivate {
			result.Document.HideProgramText() // from the job summary
		}
	}
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
		if err := appendJobSummary(context.WithoutCancel(cmd.Context()), path, result); err != nil {
			cmd.PrintErrln("Cannot write the job summary:", err)
		}
	}
	switch summary := strings.Join(result.Summaries, "\n"); result.State {
	case document.Healthy:
		for line := range strings.SplitSeq("Passed. "+summary, "\n") {
			fmt.Fprintln(out, export.Printable(line))
		}
		return nil
	case document.Failing:
		return faultError(summary)
	default:
		return errors.New(summary)
	}
}

func (f *verifyFlags) verify(cmd *cobra.Command, args []string) (*verify.Result, error) {
	startLogging(cmd, slog.LevelError)
	if f.watch < 0 || f.timeout <= 0 {
		return nil, errors.New("--for and --timeout take a length of time, such as 90s or 5m")
	}
	release, err := f.release(cmd, args)
	if err != nil {
		return nil, err
	}
	chosen, err := f.live.kubeconfig.oneCluster()
	if err != nil {
		return nil, err
	}
	began := time.Now()
	options := verify.Options{
		Timeout: f.timeout, For: f.watch, FailOn: diagnose.Severity(f.failOn),
		Progress: func(step string) {
			cmd.PrintErrf("%6s  %s\n", time.Since(began).Round(time.Second), export.Printable(step))
		},
	}
	for _, workload := range release.Workloads {
		workload.Namespace = cmp.Or(workload.Namespace, f.live.namespace, chosen.namespace)
		if err := checkNamespace(workload.Namespace); err != nil {
			return nil, err
		}
		if len(validation.IsDNS1123Subdomain(workload.Name)) > 0 {
			return nil, fmt.Errorf("%q is not the name of a %s", workload.Name, workload.Kind)
		}
		if !slices.Contains(options.Workloads, workload) {
			options.Workloads = append(options.Workloads, workload)
		}
	}
	result, err := verify.Run(cmd.Context(), chosen.collector, options)
	if err == nil && len(release.Skipped) > 0 {
		result.Summaries = append(result.Summaries, "Left out, as hooks or as kinds that it cannot follow: "+strings.Join(release.Skipped, ", ")+".")
	}
	return result, err
}

// release returns the workloads that the arguments and the files name.
func (f *verifyFlags) release(cmd *cobra.Command, args []string) (*verify.Release, error) {
	errUsage := errors.New("name the rollouts to verify, as deploy/NAME, sts/NAME, ds/NAME or job/NAME, or give their manifests with -f")
	release := &verify.Release{}
	for i, name := range args {
		switch {
		case strings.Contains(args[0], "/"):
		case i == 0:
			continue // as in kubectl, a kind may come before its names
		default:
			name = args[0] + "/" + name
		}
		workload, err := document.ParseSubject(name, "")
		if err != nil || !slices.Contains(verify.Kinds, workload.Kind) {
			return nil, errUsage
		}
		release.Workloads = append(release.Workloads, workload)
	}
	if len(args) > 0 && len(release.Workloads) == 0 || len(args)+len(f.files) == 0 {
		return nil, errUsage
	}
	for _, path := range f.files {
		if err := readManifests(cmd, path, release); err != nil {
			return nil, err
		}
	}
	if len(release.Workloads) == 0 {
		return nil, errors.New("the manifests hold no Deployment, StatefulSet, DaemonSet or Job, so nothing is verified")
	}
	return release, nil
}

func readManifests(cmd *cobra.Command, path string, into *verify.Release) error {
	var stdin io.Reader
	if path == "-" {
		stdin = interruptible(cmd.Context(), cmd.InOrStdin())
	}
	inputs, err := importer.Files([]string{path}, stdin)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	for _, input := range inputs {
		if isFolder && !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(input.Name)) {
			continue
		}
		file, err := input.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(into.Read(file), file.Close()); err != nil {
			return fmt.Errorf("%s is not YAML or JSON manifests: %w", input.Name, err)
		}
	}
	return nil
}

func appendJobSummary(ctx context.Context, path string, result *verify.Result) error {
	var text bytes.Buffer
	title, summary := "Podline: "+verifyHeadings[result.State], strings.Join(result.Summaries, " ")
	if result.Document == nil {
		fmt.Fprintf(&text, "# %s\n\n%s\n", title, export.MarkdownText(summary))
	} else {
		markdown, _ := export.ParseFormat("markdown")
		if err := markdown.Write(ctx, &text, result.Document, export.Options{Title: title, Note: summary}); err != nil {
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
