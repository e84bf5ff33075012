package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"podline/internal/analysis/diagnose"
	"podline/internal/notify"
)

// notifyFlags say what serve sends.
type notifyFlags struct {
	receiverFlags
	severity severityFlag
	labels   []string
	chosen   notify.Options
}

func (f *notifyFlags) register(cmd *cobra.Command) {
	f.receiverFlags.register(cmd)
	f.severity = severityFlag(diagnose.Warning)
	f.severity.register(cmd, "notify-severity", "least `severity` to notify of: warning or critical")
	flags := cmd.Flags()
	flags.StringSliceVar(&f.chosen.Namespaces, "notify-namespace", nil, "notify only of this `namespace`; may be repeated")
	flags.StringSliceVar(&f.labels, "notify-label", nil, "copy the label with this `key` from the workload or its namespace, to route by; NAME=KEY renames it; may be repeated")
	flags.BoolVar(&f.chosen.Logs, "notify-logs", false, "let notifications quote what a program said as it failed, which may hold secrets")
	flags.DurationVar(&f.chosen.Wait, "notify-wait", 30*time.Second, "how long to wait for a cause and its consequences, to tell them as one")
	flags.DurationVar(&f.chosen.Quiet, "notify-resolve-after", 5*time.Minute, "how long trouble must have been over to count as resolved")
}

func (f *notifyFlags) options() (notify.Options, error) {
	options := f.chosen
	options.Severity = diagnose.Severity(f.severity)
	if options.Wait < 0 || options.Quiet < 0 {
		return options, errors.New("--notify-wait and --notify-resolve-after cannot be negative")
	}
	for _, namespace := range options.Namespaces {
		if checkNamespace(namespace) != nil {
			return options, fmt.Errorf("--notify-namespace is %q, which is not the name of a namespace", namespace)
		}
	}
	for _, text := range f.labels {
		label, err := notify.ParseLabel(text)
		if err != nil {
			return options, fmt.Errorf("--notify-label: %w", err)
		}
		options.Labels = append(options.Labels, label)
	}
	var err error
	options.Receivers, err = f.receivers()
	return options, err
}

// notifier returns the Notifier of what the source records. One that records nothing sends nothing, and leaves the outbox alone.
func (s *source) notifier(ctx context.Context, options notify.Options, base, local *url.URL) (*notify.Notifier, error) {
	hasReceivers := len(options.Receivers) > 0
	if len(s.clusters) == 0 {
		if hasReceivers {
			slog.Warn("no cluster is being recorded, so no notifications are sent")
		}
		return &notify.Notifier{}, nil
	}
	if hasReceivers && base == nil {
		slog.Warn("the links in notifications will work only from this machine or a port-forward; set --base-url")
	}
	options.BaseURL = cmp.Or(base, local)
	for _, recorded := range s.clusters {
		options.Clusters = append(options.Clusters, recorded.name)
	}
	return notify.New(ctx, s.store, s.backend.Overview, options)
}

func newNotifyTestCommand() *cobra.Command {
	var flags receiverFlags
	var base string
	cmd := &cobra.Command{
		Use:     "notify-test",
		Short:   "Send a test notification to each receiver",
		Long:    "Notify-test takes the receivers as serve does, from flags or variables, and sends each a test.",
		Example: "  kubectl -n podline exec deploy/podline -- /podline notify-test",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			receivers, err := flags.receivers()
			if err != nil {
				return err
			}
			if len(receivers) == 0 {
				return errors.New("name a receiver with --notify-slack, --notify-alertmanager or --notify-webhook")
			}
			var errs []error
			for _, receiver := range receivers {
				name, err := notify.Test(cmd.Context(), receiver, base)
				if err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", name, err))
				} else {
					fmt.Fprintln(cmd.OutOrStdout(), name+": delivered")
				}
			}
			return errors.Join(errs...)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&base, "base-url", "http://127.0.0.1:8080", "`URL` that the message links to")
	return cmd
}
