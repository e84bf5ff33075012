package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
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
// except for manifests, of which nothing has run.
func failOn(least diagnose.Severity, d *document.Document) error {
	count := 0
	for _, f := range d.Findings {
		if f.Severity.Rank() >= least.Rank() {
			count++
		}
	}
	hasRun := func(p *timeline.Pod) bool { return !p.IsManifest() }
	areManifests := d.Snapshot && len(d.Objects()) > 0 && !slices.ContainsFunc(d.Pods, hasRun)
	switch {
	case count > 0:
		return faultError(fmt.Sprintf("%s at %s or above", timeline.Plural(count, "finding"), least))
	case d.Verdict.State == document.Unknown && !areManifests:
		return errors.New("--fail-on cannot pass what is not known")
	}
	return nil
}
