package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Backup writes a consistent, compact copy of the database at path to a new
// file. It only reads the database, so it works while Podline records and never
// upgrades it. The copy gets its name only once it is whole and on disk.
func Backup(ctx context.Context, path, destination string) error {
	if err := identify(ctx, path); err != nil {
		return fmt.Errorf("database %s: %w", path, err)
	}
	if _, err := os.Lstat(destination); err == nil {
		return fmt.Errorf("%s: %w; a backup never overwrites", destination, fs.ErrExist)
	}
	// An absolute name cannot be mistaken for a "file:" URI.
	folder, err := filepath.Abs(filepath.Dir(destination))
	if err != nil {
		return err
	}
	partial, err := os.CreateTemp(folder, ".podline-backup-*")
	if err != nil {
		return fmt.Errorf("%s: %w", destination, err)
	}
	defer os.Remove(partial.Name())

	db := pool(path, "mode=ro", "", 1)
	err = syncWhile(partial, func() error {
		_, err := db.ExecContext(ctx, `VACUUM INTO ?`, partial.Name())
		return err
	})
	if err := errors.Join(err, db.Close(), partial.Close()); err != nil {
		return fmt.Errorf("copying %s to %s: %w", path, destination, err)
	}
	return os.Rename(partial.Name(), destination)
}

// syncWhile syncs a file as it is written, and once more after. A single sync of
// gigabytes would hold up the recorder's own, on the same disk.
func syncWhile(file *os.File, write func() error) error {
	written := make(chan error)
	go func() { written <- write() }()
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case err := <-written:
			return errors.Join(err, file.Sync())
		case <-tick:
			if err := file.Sync(); err != nil {
				return errors.Join(err, <-written)
			}
		}
	}
}
