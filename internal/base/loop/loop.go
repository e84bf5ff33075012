// Package loop runs the background jobs, which outlast their failures.
package loop

import (
	"context"
	"log/slog"
	"time"

	"podline/internal/base/panics"
)

// retry is the pause after a failure.
const retry = 5 * time.Second

// Repeat runs a step after each pause that it asks for, until ctx ends. It logs the first of each run of failures.
// What the job does completes the words "cannot …".
func Repeat(ctx context.Context, logger *slog.Logger, does string, step func() (time.Duration, error)) {
	failing := false
	for ctx.Err() == nil {
		var pause time.Duration
		err := panics.Catch(func() (err error) {
			pause, err = step()
			return err
		})
		if err != nil && !failing && ctx.Err() == nil {
			logger.Warn("cannot "+does+"; will try again", "error", err)
		}
		failing = err != nil
		if failing {
			pause = retry
		}
		Pause(ctx, pause)
	}
}

// Pause waits, and reports whether ctx outlasted the wait.
func Pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
