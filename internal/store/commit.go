package store

import (
	"context"
	"slices"
	"time"

	"podline/internal/store/stored"
)

const (
	// linger is how long the writer lets a batch grow. It bounds both the delay
	// before a page hears of a change and the commits a second.
	linger = 200 * time.Millisecond

	retryAfter = time.Second
)

// writeLoop commits what is appended, until the store closes.
func (s *Store) writeLoop() {
	q := s.queue
	defer close(q.stopped)
	for stopping := false; !stopping; {
		select {
		case <-q.started:
		case <-q.stop:
		}
		select {
		case <-time.After(linger):
		case <-q.hurry:
		case <-q.stop:
			stopping = true
		}
		if !s.persist(q.take()) {
			return
		}
	}
}

// persist commits a load, trying again until it succeeds or the store closes.
func (s *Store) persist(l *load) bool {
	if l.empty() {
		close(l.committed)
		return true
	}
	for {
		err := s.commit(l)
		changed := s.queue.report(l, s.Now(), err)
		if err == nil {
			if changed {
				s.options.Logger.Info("recording has resumed", "database", s.name)
			}
			return true
		}
		if changed {
			s.options.Logger.Error("cannot write to the database; recording waits until it can", "database", s.name, "error", err)
		}
		select {
		case <-time.After(retryAfter):
		case <-s.queue.stop:
			return false
		}
	}
}

func (s *Store) commit(l *load) error {
	ctx := context.Background()
	if err := s.pace(ctx, len(l.rows)); err != nil {
		return err
	}
	makeRoom := s.makeRoom.Load()
	if makeRoom != nil {
		if err := (*makeRoom)(ctx); err != nil {
			return err
		}
	}
	rows, cursors, clusters := l.without(s.hasLost)
	return s.writeUnder(ctx, recordingLocks(clusters), func(w *writer) error {
		// To begin may have taken a new connection, and so have lost a lock.
		if slices.ContainsFunc(clusters, s.hasLost) {
			return stored.ErrLocked
		}
		if err := w.observeAll(rows); err != nil {
			return err
		}
		for _, cursor := range cursors {
			if err := w.saveCursor(cursor); err != nil {
				return err
			}
		}
		return nil
	})
}
