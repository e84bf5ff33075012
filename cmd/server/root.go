package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
)

// newRootCommand returns the whole command line. Under the program name
// kubectl-podline, its help is that of a kubectl plugin.
func newRootCommand(program string) *cobra.Command {
	root := &cobra.Command{
		Use:   "podline",
		Short: "See what each container went through, and why",
		Long: "Podline records what happens to every container in a Kubernetes cluster, draws it on one\n" +
			"time axis, and says why it happened.\n\n" +
			"Every flag can also be set by a variable: --base-url is PODLINE_BASE_URL.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			return setFlagsFromEnvironment(cmd.Flags())
		},
	}
	if strings.HasPrefix(filepath.Base(program), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl podline"}
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newServeCommand(),
		newRecordCommand(),
		newExplainCommand(),
		newVerifyCommand(),
		newImportCommand(),
		newExportCommand(),
		newTuneCommand(),
		newMCPCommand(),
		newBackupCommand(),
		newCopyCommand(),
		newNotifyTestCommand(),
		newSignInCommand(),
		newHealthcheckCommand(),
		newVersionCommand(),
	)
	return root
}

// setFlagsFromEnvironment gives each flag that is not on the command line the
// value of its variable.
func setFlagsFromEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "PODLINE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := os.Getenv(name)
		if flag.Changed || value == "" {
			return
		}
		values := []string{value}
		if flag.Value.Type() == "stringArray" { // its values may hold commas, so it takes one a line
			values = strings.Split(strings.TrimSpace(value), "\n")
		}
		for _, value := range values {
			if err := flags.Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(errs...)
}

// startLogging sends Podline's log, and client-go's, to stderr.
func startLogging(cmd *cobra.Command, level slog.Level) {
	slog.SetDefault(slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level})))
	klog.SetSlogLogger(slog.Default())
}
