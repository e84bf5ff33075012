package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"podline/internal/analysis/redact"
	"podline/internal/app/backend"
	"podline/internal/base/when"
	"podline/internal/cli/client"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/render/export"
)

type exportFlags struct {
	history          historyFlags
	subjects         subjectFlags
	from, to, zone   string
	format, incident string
	logs, redact     bool
}

const redactUsage = "replace names with stand-ins and leave out free text, for a vendor or a public issue"

func newExportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export [KIND/NAME]...",
		Short: "Write a recorded timeline as JSON, HTML, SVG or Markdown",
		Long: "Export writes the timeline of pods, workloads, Services or nodes, of a whole namespace, or of a\n" +
			"saved incident to standard output. The JSON carries its observations, so import can read it.",
		Example: "  podline export -n shop pod/checkout-7d9f-x2k > checkout.json\n" +
			"  podline export --server http://localhost:8080 -n shop deploy/checkout --from now-2h -o markdown",
		RunE: f.run,
	}
	f.history.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.subjects.cluster, "cluster", "", "`name` of the cluster, where the database holds several")
	flags.StringVarP(&f.subjects.namespace, "namespace", "n", "", "`namespace` of the subjects, or to export whole")
	flags.StringVar(&f.subjects.uid, "uid", "", "the pod's `UID`, where its name was reused")
	flags.StringVar(&f.from, "from", "", "start of the range, such as now-2h or 2026-03-01 09:30 (default: all that is kept)")
	flags.StringVar(&f.to, "to", "", "end of the range")
	flags.StringVar(&f.zone, "tz", "UTC", "time `zone` of --from and --to, and of the times shown")
	flags.StringVarP(&f.format, "output", "o", "json", "`format`: json, html, svg or markdown")
	flags.StringVar(&f.incident, "incident", "", "export the saved incident with this `id`")
	flags.BoolVar(&f.logs, "logs", false, "include captured logs, which may hold secrets")
	flags.BoolVar(&f.redact, "redact", false, redactUsage)
	cmd.MarkFlagsMutuallyExclusive("redact", "logs")
	cmd.MarkFlagsMutuallyExclusive("incident", "from")
	cmd.MarkFlagsMutuallyExclusive("incident", "to")
	list := func(ctx context.Context, kind string) ([]string, error) {
		return f.history.names(ctx, kind, f.subjects)
	}
	completeSubjects(cmd, list, false, subjectWords...)
	return cmd
}

func (f *exportFlags) run(cmd *cobra.Command, names []string) error {
	startLogging(cmd, slog.LevelWarn)
	if f.incident != "" && len(names) > 0 {
		return fmt.Errorf("an incident is exported whole; give either --incident or %s", names[0])
	}
	format, err := export.ParseFormat(f.format)
	if err != nil {
		return fmt.Errorf("--output %w", err)
	}
	zone, err := when.Zone(f.zone)
	if err != nil {
		return fmt.Errorf("--tz: %w", err)
	}
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	if f.history.server.given() {
		return f.exportFromServer(ctx, out, names, format, zone)
	}
	return f.history.withView(ctx, func(view *backend.View) error {
		if f.incident != "" {
			return f.exportIncident(ctx, out, view, format, zone)
		}
		query, err := f.query(names, format, zone)
		if err != nil {
			return err
		}
		if format == export.JSONFormat && !f.redact {
			return view.History.WriteJSON(ctx, out, query)
		}
		page, err := view.History.Load(ctx, query)
		if err != nil {
			return err
		}
		if f.redact {
			page.Document = redact.Document(page.Document)
		}
		return format.Write(ctx, out, page.Document, export.Options{Zone: zone})
	})
}

func (f *exportFlags) query(names []string, format *export.Format, zone *time.Location) (query history.Query, err error) {
	query.Observations, query.Logs = format == export.JSONFormat || f.redact, f.logs || f.redact
	if query.From, err = timeFlag("--from", f.from, time.Time{}, zone); err != nil {
		return query, err
	}
	if query.To, err = timeFlag("--to", f.to, query.From, zone); err != nil {
		return query, err
	}
	if len(names) == 0 && f.subjects.namespace == "" {
		return query, errors.New("say what to export: -n NAMESPACE, with KIND/NAME for part of it, or --incident ID")
	}
	query.Subjects, err = f.subjects.parse(names)
	return query, err
}

func timeFlag(flag, text string, from time.Time, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := when.ParseEnd(text, from, time.Now(), zone)
	if err != nil {
		return t, fmt.Errorf("%s: %w", flag, err)
	}
	return observation.Instant(t), nil
}

func (f *exportFlags) exportFromServer(ctx context.Context, out io.Writer, names []string, format *export.Format, zone *time.Location) error {
	remote, err := f.history.server.client()
	if err != nil {
		return err
	}
	path, parameters := "/api/v1/incidents/"+url.PathEscape(f.incident), url.Values{}
	if f.incident == "" {
		query, err := f.query(names, format, zone)
		if err != nil {
			return err
		}
		path, parameters = "/api/v1/timeline", client.Query(query.Subjects...)
		parameters.Set("from", f.from)
		parameters.Set("to", f.to)
	}
	parameters.Set("tz", f.zone)
	parameters.Set("redact", strconv.FormatBool(f.redact))
	parameters.Set("format", format.Name)
	parameters.Set("observations", strconv.FormatBool(format == export.JSONFormat))
	parameters.Set("logs", strconv.FormatBool(f.logs))
	return remote.Copy(ctx, out, path, parameters)
}

func (f *exportFlags) exportIncident(ctx context.Context, out io.Writer, view *backend.View, format *export.Format, zone *time.Location) error {
	frozen, err := view.Incidents.Open(ctx, f.incident)
	if err != nil {
		return err
	}
	doc, err := frozen.Document()
	if err != nil {
		return err
	}
	if doc.Observations, err = frozen.Observations(); err != nil {
		return err
	}
	if f.redact {
		return format.Write(ctx, out, redact.Document(doc), export.Options{Zone: zone})
	}
	if !f.logs {
		doc.DropLogs()
	}
	return format.Write(ctx, out, doc, export.Options{Title: frozen.Title, Note: frozen.Note, Zone: zone})
}
