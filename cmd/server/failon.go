package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/importer"
	"podline/internal/render/export"
)

// A faultError says that the command ran, and that what it checked is at fault.
type faultError string

func (e faultError) Error() string { return string(e) }

// exitCode lets a pipeline tell a fault from a check that could not be made.
func exitCode(err error) int {
	if _, ok := errors.AsType[faultError](err); ok {
		return 2
	}
	return 1
}

// severityFlag is a pflag.Value.
type severityFlag diagnose.Severity

func (s *severityFlag) register(cmd *cobra.Command, name, usage string) {
	cmd.Flags().Var(s, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions([]string{"warning", "critical"}, cobra.ShellCompDirectiveNoFileComp))
}

func (s *severityFlag) String() string { return string(*s) }
func (*severityFlag) Type() string     { return "severity" }

func (s *severityFlag) Set(text string) error {
	if diagnose.Severity(text).Rank() < diagnose.Warning.Rank() {
		return errors.New("it takes warning or critical")
	}
	*s = severityFlag(text)
	return nil
}

// failOn returns a faultError if a finding has at least a severity. What is not known does not pass,
// except for manifests, of which nothing has run. The report is nil unless files were read.
func failOn(least diagnose.Severity, d *document.Document, report *importer.Report) error {
	count := 0
	for i, f := range d.Findings {
		if f.Severity.Rank() >= least.Rank() && !isMuted(report, &d.Findings[i]) {
			count++
		}
	}
	switch {
	case count > 0:
		return faultError(fmt.Sprintf("%s at %s or above", timeline.Plural(count, "finding"), least))
	case report != nil && len(report.Failures()) > 0:
		return fmt.Errorf("--fail-on cannot pass what was not read: %s", export.Printable(report.Failures()[0].String()))
	case d.Verdict.State == document.Unknown && !areManifests(d):
		return errors.New("--fail-on cannot pass what is not known")
	}
	return nil
}

func areManifests(d *document.Document) bool {
	return d.Snapshot && d.Unjudged == 0 &&
		!slices.ContainsFunc(d.Pods, func(p *timeline.Pod) bool { return !p.IsManifest() }) &&
		!slices.ContainsFunc(d.Resources, func(r *timeline.Resource) bool { return len(r.Health) > 0 })
}
