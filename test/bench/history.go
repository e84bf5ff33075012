package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"podline/test/bench/standin"
)

// past returns a world with days of history, and a copy of the database that
// holds it. Generating one takes minutes, so the original is kept; its
// modification time says when it ends.
func (b *bench) past(ctx context.Context, name string, config standin.Config, days int) (*standin.World, string, error) {
	file := fmt.Sprintf("original-%s-%d-%d", name, config.Pods, days)
	if b.noVitals {
		file, config.NoVitals = file+"-no-vitals", true
	}
	if config.Rich {
		file += "-rich"
	}
	original := b.path(file + ".db")
	length := time.Duration(days) * 24 * time.Hour
	info, err := os.Stat(original)
	if err != nil {
		end, partial := time.Now().Truncate(time.Second), b.fresh("partial-"+filepath.Base(original))
		slog.Info("generating history", "pods", config.Pods, "days", days)
		if err := standin.New(config, end.Add(-length)).Record(ctx, partial, end); err != nil {
			return nil, "", err
		}
		if err := errors.Join(os.Chtimes(partial, end, end), os.Rename(partial, original)); err != nil {
			return nil, "", err
		}
		return b.past(ctx, name, config, days)
	}
	copied := b.fresh(name + ".db")
	return standin.New(config, info.ModTime().Add(-length)), copied, run(exec.CommandContext(ctx, "cp", original, copied))
}

// history tells how much room the history takes.
func (b *bench) history(ctx context.Context, t *table) error {
	_, database, err := b.past(ctx, "limit", b.cluster(b.pods), b.days)
	if err != nil {
		return err
	}
	t.add("Live pods", "Days", "Database")
	t.add(b.pods, b.days, mebibytes(diskUsed(database)))
	return nil
}
