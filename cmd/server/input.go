package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"podline/internal/importer"
	"podline/internal/render/export"
)

// inputFlags are the flags of the commands that read files.
type inputFlags struct {
	cluster string
	takenAt string
	quiet   bool
}

func (f *inputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "`name` to give the cluster (default: the one in the file, or the file's)")
	flags.StringVar(&f.takenAt, "taken-at", "", "`time` at which kubectl ran, to date the ages that it printed: RFC 3339, or now")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "do not say what was read")
}

// open returns the inputs that paths name, and how to read them.
func (f *inputFlags) open(cmd *cobra.Command, paths []string) ([]importer.Input, importer.Options, error) {
	options := importer.Options{Cluster: f.cluster}
	if len(paths) == 0 {
		return nil, options, fmt.Errorf("name a file, a folder, or - for standard input; see %s --help", cmd.CommandPath())
	}
	var err error
	if options.TakenAt, err = parseTakenAt(f.takenAt); err != nil {
		return nil, options, err
	}
	var stdin io.Reader
	if slices.Contains(paths, "-") {
		stdin = interruptible(cmd.Context(), cmd.InOrStdin())
	}
	inputs, err := importer.Files(paths, stdin)
	return inputs, options, err
}

// interruptible returns a reader of r that fails once ctx ends, even while r waits for input.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}

func parseTakenAt(text string) (time.Time, error) {
	switch text {
	case "":
		return time.Time{}, nil
	case "now":
		return time.Now(), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, errors.New("--taken-at needs a time with its zone, such as 2026-03-01T14:05:00+01:00, or now")
	}
	return t, nil
}

// tell says what was read. It uses stderr, so that stdout holds only the answer.
func (f *inputFlags) tell(cmd *cobra.Command, report *importer.Report) {
	if f.quiet {
		return
	}
	for _, line := range report.Summary() {
		cmd.PrintErrln(export.Printable(line))
	}
}

// progressLine keeps one line of a terminal up to date while a long read lasts.
type progressLine struct {
	terminal io.Writer
	due      time.Time
	shown    bool
}

// showProgress sets options to show progress on stderr, if that is a terminal,
// and returns the function that takes the line away again.
func showProgress(cmd *cobra.Command, options *importer.Options) (erase func()) {
	if _, ok := terminalWidth(cmd.ErrOrStderr()); !ok {
		return func() {}
	}
	line := &progressLine{terminal: cmd.ErrOrStderr(), due: time.Now().Add(time.Second / 2)}
	options.Progress = line.update
	return line.erase
}

func (l *progressLine) update(progress importer.Progress) {
	if time.Now().Before(l.due) {
		return
	}
	l.erase()
	l.due, l.shown = time.Now().Add(time.Second/5), true
	fmt.Fprintf(l.terminal, "Reading: %.1f MiB", float64(progress.Bytes)/(1<<20))
	if progress.Total > 0 {
		fmt.Fprintf(l.terminal, " (%d%%)", 100*progress.Bytes/progress.Total)
	}
}

func (l *progressLine) erase() {
	if l.shown {
		fmt.Fprint(l.terminal, "\r\x1b[K")
	}
}

// terminalWidth returns the width of w, and false if it is not a terminal.
func terminalWidth(w io.Writer) (int, bool) {
	file, ok := w.(*os.File)
	if !ok {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return width, err == nil
}
