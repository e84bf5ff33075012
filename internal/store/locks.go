package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"podline/internal/base/loop"
	"podline/internal/store/stored"
)

// lockPause is how often a replica asks for a lock, and shows that it lives.
const lockPause = time.Second

// WhileHolding runs work whenever this replica has a lock, with a context that ends if the lock is lost.
// It returns when ctx ends, or with the result of work that ends by itself. A lock is kept until the
// store closes, so that what was appended is committed under it.
func (s *Store) WhileHolding(ctx context.Context, lock stored.Lock, work func(context.Context) error) error {
	for {
		holding, err := s.take(ctx, lock)
		if err == nil {
			s.started.Store(lock, nil)
			err := work(holding)
			if s.holds(lock) || ctx.Err() != nil {
				return err
			}
			s.options.Logger.Warn("another replica has taken over", "job", lock.Job, "cluster", lock.Cluster)
			// The writer must have dropped what work left in the queue before the lock is taken again.
			if err := s.Flush(ctx); errors.Is(err, ErrClosed) {
				return err
			}
		}
		if !loop.Pause(ctx, lockPause) {
			return nil
		}
	}
}

// hasLost reports whether what is queued for a cluster was recorded under a lock that has since been another's.
func (s *Store) hasLost(cluster string) bool {
	lock := stored.RecordingLock(cluster)
	_, started := s.started.Load(lock)
	return started && !s.holds(lock)
}

func recordingLocks(clusters []string) []stored.Lock {
	var locks []stored.Lock
	for _, cluster := range slices.Compact(slices.Sorted(slices.Values(clusters))) {
		locks = append(locks, stored.RecordingLock(cluster))
	}
	return locks
}

// ownClusters adds that a row's cluster is one that this replica summarises. Those are the ones
// that it records and, if it is a command or has the lock for them, the ones that nobody does.
func (s *Store) ownClusters(where *clause, column string) {
	var own, others []string
	for _, holder := range s.Holders() {
		switch {
		case holder.Job != stored.Recording:
		case s.holds(holder.Lock):
			own = append(own, holder.Cluster)
		case !holder.IsAbandoned():
			others = append(others, holder.Cluster)
		}
	}
	takesTheRest := !s.options.Serve || s.holds(stored.SummarisingLock)
	switch {
	case !takesTheRest:
		where.add(column+inList, texts(own))
	case len(others) > 0:
		where.add(column+notInList, texts(others))
	}
}
