package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"podline/internal/document"
	"podline/internal/export"
	"podline/internal/importer"
)

type explainFlags struct {
	input  inputFlags
	live   livePodFlags
	output string
}

func newExplainCommand() *cobra.Command {
	var flags explainFlags
	cmd := &cobra.Command{
		Use:   "explain FILE... | pod/NAME",
		Short: "Explain kubectl output, a recording, an exported timeline or a live pod",
		Long: "Explain draws what the containers in its input went through, and says why. It needs no\n" +
			"database. It reads pasted kubectl output, manifests, a cluster-info dump, recordings and\n" +
			"exported timelines; - is standard input. Given pod/NAME, it asks the cluster instead.",
		Example: "  kubectl describe pod checkout-7d9f-x2k | podline explain -\n" +
			"  podline explain -n shop pod/checkout-7d9f-x2k\n" +
			"  podline explain -o json recording.jsonl.gz",
		RunE: flags.run,
	}
	flags.input.register(cmd)
	flags.live.register(cmd)
	cmd.Flags().StringVarP(&flags.output, "output", "o", "text", "`format`: text or json")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

var explainWriters = map[string]func(io.Writer, *document.Document) error{"text": writeText, "json": export.JSON}

func (f *explainFlags) run(cmd *cobra.Command, args []string) error {
	write := explainWriters[f.output]
	if write == nil {
		return fmt.Errorf("--output is %q; it takes text or json", f.output)
	}
	explain := f.explainFiles
	if slices.ContainsFunc(args, namesLivePod) {
		explain = f.live.explain
	}
	explained, err := explain(cmd, args)
	if err != nil {
		return err
	}
	return write(cmd.OutOrStdout(), explained)
}

func (f *explainFlags) explainFiles(cmd *cobra.Command, paths []string) (*document.Document, error) {
	inputs, options, err := f.input.open(cmd, paths)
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
	return report.Request.Replay(observations, report.Now), nil
}

func writeText(w io.Writer, explained *document.Document) error {
	width, isTerminal := terminalWidth(w)
	colour := isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return export.Text(w, explained, export.TextOptions{Colour: colour, Width: width})
}
