package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"podline/internal/analysis/document"
	"podline/internal/analysis/tuning"
	"podline/internal/app/backend"
	"podline/internal/cli/client"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/internal/render/export"
)

type tuneFlags struct {
	history          historyFlags
	subjects         subjectFlags
	settings         []string
	manifest, format string
}

func newTuneCommand() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune KIND/NAME",
		Short: "Choose a workload's probe settings from its history",
		Long: "Tune shows how much room a workload's probes leave, and recommends settings as one patch. With\n" +
			"--set or -f it replays the recorded starts and probe results under other settings. It changes nothing.",
		Example: "  podline tune -n shop deploy/checkout\n" +
			"  podline tune -n shop deploy/checkout --set liveness.failureThreshold=5\n" +
			"  podline tune --server http://localhost:8080 -n shop deploy/checkout -f checkout.yaml",
		RunE: f.run,
	}
	f.history.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.subjects.cluster, "cluster", "", "`name` of the cluster, where the database holds several")
	flags.StringVarP(&f.subjects.namespace, "namespace", "n", "", "`namespace` of the workload")
	flags.StringArrayVar(&f.settings, "set", nil, "`setting` to try: [CONTAINER:]PROBE.FIELD=VALUE, or PROBE=none; may be repeated")
	flags.StringVarP(&f.manifest, "filename", "f", "", "manifest `file` whose probes to try, or - for standard input")
	flags.StringVarP(&f.format, "output", "o", "text", "`format`: text or json")
	list := func(ctx context.Context, kind string) ([]string, error) {
		return f.history.names(ctx, kind, f.subjects)
	}
	completeSubjects(cmd, list, false, workloadWords...)
	return cmd
}

func (f *tuneFlags) run(cmd *cobra.Command, names []string) error {
	startLogging(cmd, slog.LevelWarn)
	if f.format != "text" && f.format != "json" {
		return fmt.Errorf("--output is %q; it takes text or json", f.format)
	}
	subjects, err := f.subjects.parse(names)
	if err != nil {
		return err
	}
	class := observation.ClassOf(subjects[0].Kind)
	if len(names) != 1 || (class != observation.WorkloadClass && class != observation.UnknownClass) {
		return errors.New("name one workload, such as deploy/checkout")
	}
	settings, err := f.manifestSettings(cmd, subjects[0])
	if err != nil {
		return err
	}
	report, err := f.report(cmd.Context(), subjects[0], append(settings, f.settings...))
	if err != nil {
		return err
	}
	if f.format == "json" {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
	}
	lines := report.Lines()
	for i := range lines {
		lines[i] = export.Printable(lines[i])
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join(lines, "\n"))
	return err
}

func (f *tuneFlags) report(ctx context.Context, workload document.Subject, settings []string) (report *tuning.Report, err error) {
	if !f.history.server.given() {
		err = f.history.withView(ctx, func(view *backend.View) error {
			report, err = view.History.Tune(ctx, workload, settings)
			return err
		})
		return report, err
	}
	remote, err := f.history.server.client()
	if err != nil {
		return nil, err
	}
	query, report := client.Query(workload), &tuning.Report{}
	query["set"] = settings
	return report, remote.JSON(ctx, "/api/v1/tuning", query, report)
}

// manifestSettings returns the probes that the manifest gives the workload.
func (f *tuneFlags) manifestSettings(cmd *cobra.Command, workload document.Subject) ([]string, error) {
	if f.manifest == "" {
		return nil, nil
	}
	inputs, options, err := (&inputFlags{}).open(cmd, []string{f.manifest})
	if err != nil {
		return nil, err
	}
	observations, _, err := importer.ReadAll(cmd.Context(), inputs, options)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(observations, func(o observation.Observation) bool {
		return o.Workload != nil && o.Workload.Template != nil && o.Subject.Kind == workload.Kind && o.Subject.Name == workload.Name
	})
	if i < 0 {
		return nil, fmt.Errorf("%s has no %s named %s", f.manifest, workload.Kind, workload.Name)
	}
	return tuning.SettingsOf(observations[i].Workload.Template), nil
}
