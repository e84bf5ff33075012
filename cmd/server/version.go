package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// These are set by the linker: release in a release build, and commit where the toolchain cannot ask git.
var release, commit string

// version returns the release, or else the commit.
func version() string { return cmp.Or(release, revision(), "(devel)") }

// revision returns the commit that this was built from, if that is known.
func revision() string {
	hash, modified := commit, ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				hash = setting.Value
			case setting.Key == "vcs.modified" && setting.Value == "true":
				modified = "+modified"
			}
		}
	}
	return fmt.Sprintf("%.12s%s", hash, modified)
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "podline %s (commit %s, %s, %s/%s)\n",
				cmp.Or(release, "(devel)"), cmp.Or(revision(), "unknown"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
