package store

import (
	"context"
	"fmt"
	"os"
	"time"
)

// calmWAL is the size at which the WAL is checkpointed, except in a burst.
const calmWAL = 1 << 20

// pace lets the WAL grow during a burst, when one commit would fill the usual
// one, and each would then wait for the disk twice.
func (s *sqlite) pace(ctx context.Context, observations int) error {
	const lull = 2 * time.Second // the writer and the summariser take turns, and only one may be in a burst
	if observations >= burst {
		s.lastBurst.Store(time.Now().UnixNano())
	}
	if time.Now().UnixNano()-s.lastBurst.Load() < int64(lull) {
		return s.sizeWAL(ctx, max(s.options.walRoom()/4, calmWAL))
	}
	return s.sizeWAL(ctx, calmWAL)
}

// sizeWAL has the WAL checkpointed at a size, and its file cut back to half as much again.
func (s *sqlite) sizeWAL(ctx context.Context, size int64) error {
	const pageSize = 4096
	if s.walSize.Swap(size) == size {
		return nil
	}
	_, err := s.writer.ExecContext(ctx, fmt.Sprintf(`PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d`, size/pageSize, size*3/2))
	return err
}

// Checkpoint empties the WAL if it has grown large, as it does when reads overlap
// so that SQLite's own checkpoints never finish. It waits only briefly for readers.
func (s *sqlite) Checkpoint(ctx context.Context) error {
	if fileSize(s.path+"-wal") < s.options.walRoom()/2 {
		return nil
	}
	_, err := s.writer.ExecContext(context.WithoutCancel(ctx),
		fmt.Sprintf(`PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = %d`, busyMilliseconds))
	return err
}

// sync checkpoints, since a commit alone is not synced to disk.
func (s *sqlite) sync(ctx context.Context) error {
	_, err := s.writer.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`)
	return err
}

func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
