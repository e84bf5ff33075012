// Podline records what happens to every container in a Kubernetes cluster,
// draws it on one time axis, and says why it happened.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // the image has no zone files

	"podline/internal/render/export"
)

func main() {
	paceGC()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop. With the handler gone, a second one ends the process.
	context.AfterFunc(ctx, stop)

	if err := newRootCommand(os.Args[0]).ExecuteContext(ctx); err != nil {
		printError(os.Stderr, err)
		os.Exit(exitCode(err))
	}
}

// printError keeps an error's lines, any of which may quote a file or a cluster.
func printError(w io.Writer, err error) {
	for line := range strings.SplitSeq("podline: "+strings.TrimSpace(err.Error()), "\n") {
		fmt.Fprintln(w, export.Printable(line))
	}
}
