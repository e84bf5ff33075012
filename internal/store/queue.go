package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"podline/internal/observation"
)

const (
	// queueLimit is how many observations may wait while as many are being written.
	queueLimit = 4096

	// linger is how long the writer lets a batch grow. It bounds both the delay
	// before a page hears of a change and the commits a second.
	linger = 200 * time.Millisecond

	retryAfter = time.Second
)

// ErrClosed is returned for a write to a Store that has been closed.
var ErrClosed = errors.New("the database is closed")

type cursorKey struct {
	cluster, namespace string
	resource           observation.Resource
}

// A load is what one transaction commits.
type load struct {
	observations []observation.Observation
	cursors      map[cursorKey]observation.Cursor

	taken     chan struct{} // closed when the writer starts on it, which makes room
	committed chan struct{}
}

func newLoad() *load {
	return &load{cursors: map[cursorKey]observation.Cursor{}, taken: make(chan struct{}), committed: make(chan struct{})}
}

func (l *load) empty() bool { return len(l.observations) == 0 && len(l.cursors) == 0 }

// A queue hands loads to the writer, in order.
type queue struct {
	mu      sync.Mutex
	waiting *load
	writing *load // or the last one written
	depth   int
	closed  bool

	hurried time.Time // when a load last filled before it had lingered

	written   int64
	lastWrite time.Time
	problem   error // why the writer is retrying

	started, hurry chan struct{} // each holds at most one signal
	stop, stopped  chan struct{}
}

func newQueue() *queue {
	q := &queue{
		waiting: newLoad(), writing: newLoad(),
		started: make(chan struct{}, 1), hurry: make(chan struct{}, 1),
		stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	close(q.writing.committed)
	return q
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Append queues a batch, to be committed whole, with its cursor, and after
// every batch before it. It blocks while the queue is full, as it is when the
// disk is: nothing is dropped. The caller may reuse the batch's slice, but must
// not change what its observations point to.
func (s *Store) Append(ctx context.Context, batch observation.Batch) error {
	for i := range batch.Observations {
		if err := validate(&batch.Observations[i]); err != nil {
			return err
		}
	}
	for {
		room, err := s.queue.add(batch)
		if room == nil {
			return err
		}
		if err := s.queue.await(ctx, room); err != nil {
			return err
		}
	}
}

// add queues the batch, or returns a channel that is closed when there is room.
func (q *queue) add(batch observation.Batch) (<-chan struct{}, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, ErrClosed
	}
	l := q.waiting
	if len(l.observations) >= queueLimit {
		return l.taken, nil
	}
	if l.empty() {
		signal(q.started)
	}
	l.observations = append(l.observations, batch.Observations...)
	q.depth += len(batch.Observations)
	if c := batch.Cursor; c != nil {
		l.cursors[cursorKey{c.Cluster, c.Namespace, c.Resource}] = *c
	}
	if len(l.observations) >= queueLimit/2 {
		signal(q.hurry)
	}
	return nil, nil
}

// Flush returns once everything that was appended before it is committed.
func (s *Store) Flush(ctx context.Context) error {
	q := s.queue
	q.mu.Lock()
	last := q.writing
	if !q.waiting.empty() {
		last = q.waiting
		signal(q.hurry)
	}
	q.mu.Unlock()
	return q.await(ctx, last.committed)
}

func (q *queue) await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-q.stopped:
		return ErrClosed
	}
}

func (q *queue) take() *load {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.writing, q.waiting = q.waiting, newLoad()
	if n := len(q.writing.observations); n >= queueLimit/2 {
		q.hurried, q.waiting.observations = time.Now(), make([]observation.Observation, 0, n+n/8)
	}
	close(q.writing.taken)
	return q.writing
}

// report records how an attempt to commit l went, and says whether that is news.
func (q *queue) report(l *load, now time.Time, err error) (changed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	changed, q.problem = (err == nil) != (q.problem == nil), err
	if err == nil {
		q.depth -= len(l.observations)
		q.written += int64(len(l.observations))
		q.lastWrite = now
		l.observations = nil
		close(l.committed)
	}
	return changed
}

func (q *queue) close() error {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	close(q.stop)
	<-q.stopped
	if q.problem != nil {
		return fmt.Errorf("%d observations were not stored: %w", q.depth, q.problem)
	}
	return nil
}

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
				s.options.Logger.Info("recording has resumed", "database", s.path)
			}
			return true
		}
		if changed {
			s.options.Logger.Error("cannot write to the database; recording waits until it can", "database", s.path, "error", err)
		}
		select {
		case <-time.After(retryAfter):
		case <-s.queue.stop:
			return false
		}
	}
}

func (s *Store) commit(l *load) error {
	if err := errors.Join(s.pace(context.Background(), len(l.observations)), s.makeRoom(context.Background())); err != nil {
		return err
	}
	return s.write(context.Background(), func(w *writer) error {
		for i := range l.observations {
			if err := w.observe(&l.observations[i]); err != nil {
				return err
			}
		}
		for _, cursor := range l.cursors {
			if err := w.saveCursor(cursor); err != nil {
				return err
			}
		}
		return nil
	})
}
