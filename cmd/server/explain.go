package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/redact"
	"podline/internal/cli/client"
	"podline/internal/collector"
	"podline/internal/importer"
	"podline/internal/render/export"
)

type explainFlags struct {
	input    inputFlags
	live     liveFlags
	server   serverFlags
	from, to string
	output   string
	failOn   severityFlag
	redact   bool

	// report tells of the files that were read, if any were.
	report *importer.Report
}

func newExplainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain FILE... | [KIND/NAME]",
		Short: "Explain something in a live cluster, kubectl output, manifests or a recording",
		Long: "Explain draws what containers went through, and says why. It needs no database.\n\n" +
			"Given KIND/NAME it asks the cluster about an object of any kind, and given nothing\n" +
			"about the whole namespace. With --server it asks a running Podline, which also knows the past.\n\n" +
			"Given files it reads pasted kubectl output, manifests, a cluster-info dump, recordings and\n" +
			"exported timelines; - is standard input.",
		Example: "  podline explain -n shop deploy/checkout\n" +
			"  kubectl describe pod checkout-7d9f-x2k | podline explain -\n" +
			"  helm template . | podline explain --fail-on warning -\n" +
			"  podline explain -o json recording.jsonl.gz",
		RunE: f.run,
	}
	f.input.register(cmd)
	f.live.register(cmd)
	f.server.register(cmd)
	flags := cmd.Flags()
	flags.Lookup("cluster").Usage = "`name` of the cluster to ask --server about, or to give the one in the files"
	flags.StringVar(&f.from, "from", "", "start of the range to ask --server about (default: now-1h)")
	flags.StringVar(&f.to, "to", "", "end of that range")
	flags.StringVarP(&f.output, "output", "o", "text", "`format`: text or json")
	flags.BoolVar(&f.redact, "redact", false, redactUsage)
	f.failOn.register(cmd, "fail-on", "exit with 2 if a finding has at least this `severity`: warning or critical")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	completeSubjects(cmd, f.names, true, subjectWords...)
	return cmd
}

var explainWriters = map[string]func(io.Writer, *document.Document) error{"text": writeText, "json": export.JSON}

func (f *explainFlags) run(cmd *cobra.Command, args []string) error {
	write := explainWriters[f.output]
	if write == nil {
		return fmt.Errorf("--output is %q; it takes text or json", f.output)
	}
	explained, err := f.explain(cmd, args)
	if err != nil {
		return err
	}
	if f.redact {
		explained = redact.Document(explained)
	} else {
		explained.Observations = nil
	}
	if err := write(cmd.OutOrStdout(), explained); err != nil || f.failOn == "" {
		return err
	}
	if f.report != nil {
		tellPlaces(cmd.ErrOrStderr(), f.report, explained, diagnose.Severity(f.failOn))
	}
	if err := failOn(diagnose.Severity(f.failOn), explained, f.report); err != nil {
		return err
	}
	cmd.PrintErrf("Passed: no finding at %s or above.\n", f.failOn)
	return nil
}

// explain returns the document, with its observations where they are at hand.
func (f *explainFlags) explain(cmd *cobra.Command, args []string) (*document.Document, error) {
	// As kubectl takes them: deploy checkout.
	if len(args) == 2 && !exists(args[0]) && !strings.Contains(args[0]+args[1], "/") && !importer.IsFileName(args[0]) && namesSubject(args[0]+"/"+args[1]) {
		args = []string{args[0] + "/" + args[1]}
	}
	forgotDash := len(args) == 0 && f.live.namespace == "" && isPiped(cmd.InOrStdin())
	ofFiles := forgotDash || (len(args) > 0 && !slices.ContainsFunc(args, namesSubject))
	switch {
	case (f.from != "" || f.to != "") && (ofFiles || !f.server.given()):
		return nil, errors.New("--from and --to choose from a running Podline's history, so they need --server and no files")
	case ofFiles:
		return f.explainFiles(cmd, args)
	case len(args) > 1:
		return nil, errors.New("explain takes files, or else one KIND/NAME")
	case f.server.given():
		return f.askServer(cmd.Context(), args)
	}
	explained, err := f.live.explain(cmd, args)
	if len(args) == 0 && errors.Is(err, errNoKubeconfig) {
		err = fmt.Errorf("%w\nOr name a file, a folder, or - for standard input; see %s --help", err, cmd.CommandPath())
	}
	if len(args) == 1 && (errors.Is(err, errNoKubeconfig) || errors.Is(err, collector.ErrNoSuchKind)) {
		err = fmt.Errorf("there is no file %s, and %w", args[0], err)
	}
	return explained, err
}

func isPiped(stdin io.Reader) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return true
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice == 0
}

func (f *explainFlags) explainFiles(cmd *cobra.Command, paths []string) (*document.Document, error) {
	inputs, options, err := f.input.open(cmd, paths)
	if errors.Is(err, fs.ErrNotExist) && f.live.namespace != "" {
		err = fmt.Errorf("%w\nTo ask the cluster, name an object with its kind, as in deploy/NAME", err)
	}
	if err != nil {
		return nil, err
	}
	erase := showProgress(cmd, &options)
	observations, report, err := importer.ReadAll(cmd.Context(), inputs, options)
	erase()
	if err != nil {
		return nil, err
	}
	f.input.tell(cmd, report)
	f.report = report
	if !f.redact { // then the observations need not stay in memory
		return report.Request.Derive(observations, report.Now), nil
	}
	explained := report.Request.Derive(observations, report.Now)
	explained.Observations = observations
	return explained, nil
}

func (f *explainFlags) within() subjectFlags {
	return subjectFlags{cluster: f.input.cluster, namespace: f.live.namespace}
}

func (f *explainFlags) askServer(ctx context.Context, args []string) (*document.Document, error) {
	remote, err := f.server.client()
	if err != nil {
		return nil, err
	}
	if len(args) == 0 && f.live.namespace == "" {
		return nil, errors.New("say what to explain: -n NAMESPACE, with KIND/NAME for part of it")
	}
	subjects, err := f.within().parse(args)
	if err != nil {
		return nil, err
	}
	query := client.Query(subjects...)
	query.Set("from", f.from)
	query.Set("to", f.to)
	query.Set("logs", "true")
	query.Set("observations", strconv.FormatBool(f.redact))
	if f.to == "" {
		query.Set("from", cmp.Or(f.from, "now-1h"))
	}
	explained := &document.Document{}
	return explained, remote.JSON(ctx, "/api/v1/timeline", query, explained)
}

func (f *explainFlags) names(ctx context.Context, kind string) ([]string, error) {
	if f.server.given() {
		past := historyFlags{server: f.server}
		return past.names(ctx, kind, f.within())
	}
	return f.live.names(ctx, kind)
}

func writeText(w io.Writer, explained *document.Document) error {
	return export.Text(w, explained, textOptions(w))
}

func textOptions(w io.Writer) export.TextOptions {
	width, isTerminal := terminalWidth(w)
	colour := isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return export.TextOptions{Colour: colour, Width: width}
}
