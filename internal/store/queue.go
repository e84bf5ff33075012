package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"podline/internal/observation"
)

// burst is how many observations are written without lingering for more.
const burst = 2048

// ErrClosed is returned for a write to a Store that has been closed.
var ErrClosed = errors.New("the database is closed")

// A queue hands loads to the writer, in order.
type queue struct {
	limit int // of the rows that may wait while as many are being written

	mu      sync.Mutex
	waiting *load
	writing *load // or the last one written
	depth   int
	closed  bool

	hurried time.Time // when the watches last filled a load before it had lingered

	written   int64
	lastWrite time.Time
	problem   error // why the writer is retrying

	started, hurry chan struct{} // each holds at most one signal
	stop, stopped  chan struct{}
}

// newQueue returns a queue that is long enough to outlast the disk's syncs, as far as the WAL can take its loads.
func newQueue(walRoom int64) *queue {
	const walPerRow = 8 << 10
	q := &queue{
		limit:   max(int(walRoom/walPerRow), 2*burst),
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
// disk is: nothing is dropped.
func (s *Store) Append(ctx context.Context, batch observation.Batch) (err error) {
	rows := make([]row, len(batch.Observations))
	for i := range rows {
		rows[i], err = rowOf(&batch.Observations[i])
		if err != nil {
			return err
		}
	}
	for {
		room, err := s.queue.add(rows, batch.Cursor)
		if room == nil {
			return err
		}
		if err := s.queue.await(ctx, room); err != nil {
			return err
		}
	}
}

// add queues a batch, or returns a channel that is closed when there is room.
func (q *queue) add(rows []row, cursor *observation.Cursor) (<-chan struct{}, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, ErrClosed
	}
	l := q.waiting
	if len(l.rows) >= q.limit {
		return l.taken, nil
	}
	if l.empty() {
		signal(q.started)
	}
	l.rows = append(l.rows, rows...)
	q.depth += len(rows)
	for i := range rows {
		l.note(rows[i].Cluster)
		if !rows[i].isScraped() {
			l.watched++
		}
	}
	if cursor != nil {
		l.note(cursor.Cluster)
		l.cursors[cursorKey{cursor.Cluster, cursor.Namespace, cursor.Resource}] = *cursor
	}
	if len(l.rows) >= burst {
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
	if q.writing.watched >= burst {
		q.hurried = time.Now()
	}
	if n := len(q.writing.rows); n >= burst {
		q.waiting.rows = make([]row, 0, n+n/8)
	}
	close(q.writing.taken)
	return q.writing
}

// report records how an attempt to commit l went, and says whether that is news.
func (q *queue) report(l *load, now time.Time, err error) (changed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	changed = (err == nil) != (q.problem == nil)
	q.problem = err
	if err == nil {
		q.depth -= len(l.rows)
		q.written += int64(len(l.rows))
		q.lastWrite = now
		l.rows, l.watched = nil, 0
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
