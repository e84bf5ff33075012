package main

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"podline/internal/app/backend"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/internal/store"
)

type importFlags struct {
	input    inputFlags
	database string
}

func newImportCommand() *cobra.Command {
	var flags importFlags
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Add a recording, an exported timeline or kubectl output to a database",
		Long: "Import stores everything in its input or, if any of it is malformed, nothing. It reads\n" +
			"what explain reads. Importing a file again changes nothing.",
		Example: "  podline import --db bug.db recording.jsonl.gz && podline serve --no-cluster --db bug.db",
		RunE:    flags.run,
	}
	flags.input.register(cmd)
	registerDatabase(cmd, &flags.database)
	return cmd
}

func (f *importFlags) run(cmd *cobra.Command, paths []string) (err error) {
	startLogging(cmd, slog.LevelWarn)
	inputs, options, err := f.input.open(cmd, paths)
	if err != nil {
		return err
	}
	options.Undated = time.Now()
	database, err := store.Open(cmd.Context(), f.database, store.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, database.Close()) }()

	var report *importer.Report
	erase := showProgress(cmd, &options)
	err = database.Import(cmd.Context(), func(add func(observation.Observation) error) (now time.Time, err error) {
		report, err = importer.Read(cmd.Context(), inputs, options, add)
		if err != nil {
			return time.Time{}, err
		}
		return report.Now, nil
	})
	erase()
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}

	f.input.tell(cmd, report)
	if err := backend.New(database, backend.Options{}).Summarise(cmd.Context()); err != nil {
		return fmt.Errorf("imported %d observations, but stopped before the overview was up to date; podline serve finishes that: %w",
			report.Observations, err)
	}
	shown := f.database
	if database.IsShared() {
		shown = "URL" // it may hold a password
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Imported %d observations. To browse them: podline serve --no-cluster --db %s\n",
		report.Observations, shown)
	return err
}
