// Podline records what happens to every container in a Kubernetes cluster,
// draws it on one time axis, and says why it happened.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // the image has no zone files
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop. With the handler gone, a second one ends the process.
	context.AfterFunc(ctx, stop)

	if err := newRootCommand(os.Args[0]).ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "podline:", printable(err.Error()))
		os.Exit(1)
	}
}
