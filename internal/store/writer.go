package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"podline/internal/observation"
	"podline/internal/store/codec"
)

// settle is how long a summary waits after a write, so that a burst of writes,
// such as one restart's states and events, costs one summary.
const settle = 250 * time.Millisecond

// A writer is one write transaction.
type writer struct {
	ctx context.Context // never cancelled
	tx  *sql.Conn       // in a transaction of its own making: an sql.Tx starts a goroutine for each query
	now int64

	importing bool
	coder     codec.Coder

	// What this transaction has looked up. Another process may write between
	// transactions, so nothing is remembered for longer.
	scopes   map[[2]string]int64
	subjects map[int64]*touched

	texts   [][2]any // each a subject and its new text for the search index
	dropped []ID     // to be removed from the search index

	changes       []Change
	changedOnsets bool
}

// write runs do in a transaction, and announces its changes once they are committed.
func (s *Store) write(ctx context.Context, do func(*writer) error) error {
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx = context.WithoutCancel(ctx)
	if _, err := conn.ExecContext(ctx, `BEGIN IMMEDIATE`); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_, _ = conn.ExecContext(ctx, `ROLLBACK`) // it fails if the error has already ended the transaction
		}
	}()

	w := &writer{ctx: ctx, tx: conn, now: s.Now().UnixMilli(), scopes: map[[2]string]int64{}, subjects: map[int64]*touched{}}
	if err := do(w); err != nil {
		return err
	}
	if err := w.finish(); err != nil {
		return err
	}
	if err := w.exec(`COMMIT`); err != nil {
		return err
	}
	if committed = true; w.changedOnsets {
		s.onsetsVersion.Add(1)
	}
	s.announce(w.changes)
	return nil
}

func (w *writer) exec(statement string, args ...any) error {
	_, err := w.tx.ExecContext(w.ctx, opaque(statement), args...)
	return err
}

// change runs a statement and reports whether it changed a row.
func (w *writer) change(statement string, args ...any) (bool, error) {
	result, err := w.tx.ExecContext(w.ctx, opaque(statement), args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// finish queues the summaries of the subjects written so far, forgets them, and
// brings the search index up to date.
func (w *writer) finish() error {
	var stale []ID
	for _, subject := range w.subjects {
		if subject.stale {
			stale = append(stale, subject.ID)
		}
		if subject.changed && !w.importing {
			w.changes = append(w.changes, subject.Change)
		}
	}
	clear(w.subjects)
	if err := w.index(); err != nil {
		return err
	}
	return w.markDirty(stale, w.now+settle.Milliseconds())
}

func validate(o *observation.Observation) error {
	if o.Kind() == observation.KindInvalid {
		return fmt.Errorf("an observation of %s %q is empty", o.Subject.Kind, o.Subject.Name)
	}
	return nil
}

// These restate Observation.Supersedes.
const (
	upsertObservation = `INSERT INTO observations (subject, kind, series, sequence, at, body) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET at = excluded.at, body = excluded.body `
	keepFirst   = upsertObservation + `WHERE excluded.at < at`
	keepLongest = upsertObservation + `WHERE excluded.at > at`
)

// stamp returns an observation's arrival, or the end of its stretch.
func stamp(o *observation.Observation) time.Time {
	switch {
	case o.ProbeCount != nil:
		return o.ProbeCount.To
	case o.Coverage != nil:
		return o.Coverage.To
	}
	return o.Seen.Latest
}

func (w *writer) observe(o *observation.Observation) error {
	subject, err := w.subject(o.Cluster, o.Subject)
	if err != nil {
		return err
	}
	if o.PodSpec != nil || o.PodStatus != nil {
		if err := w.rename(subject, o.Subject.Name); err != nil {
			return err
		}
	}
	statement := keepFirst
	if o.ProbeCount != nil || o.Coverage != nil {
		statement = keepLongest
	}
	key := o.Key()
	header := codec.Header{Subject: o.Subject, Kind: key.Kind, Sequence: key.Sequence, At: millis(stamp(o))}
	header.Subject.Name = subject.name
	stored, err := w.change(statement, int64(subject.ID), int64(key.Kind), key.Series, key.Sequence, header.At, w.coder.Encode(header, o))
	if err != nil || !stored {
		return err
	}
	// Coverage and passing probes grow all the time, and change no finding.
	subject.changed = subject.changed || o.Coverage == nil
	subject.stale = subject.stale || o.Coverage == nil && (o.ProbeCount == nil || o.ProbeCount.Failures > 0)
	return w.link(subject, o)
}

// link records how an observation ties its subject to others.
func (w *writer) link(subject *touched, o *observation.Observation) error {
	isPod := o.Subject.Kind == observation.PodKind
	switch {
	case o.PodSpec != nil:
		return w.place(subject, o.PodSpec.Created, o.PodSpec.Owner, o.PodSpec.Node)
	case o.Workload != nil:
		return w.place(subject, o.Workload.Created, o.Workload.Owner, "")
	case o.Gone != nil && isPod:
		return w.exec(`UPDATE subjects SET gone = ? WHERE id = ?`, max(1, millis(o.Seen.Latest)), subject.ID)
	case o.Endpoint != nil && isPod:
		service, err := w.subject(o.Cluster, observation.Ref{Kind: observation.ServiceKind, Namespace: o.Subject.Namespace, Name: o.Endpoint.Service})
		if err != nil {
			return err
		}
		if service.changed = true; subject.listedBy == service.ID {
			return nil
		}
		subject.listedBy = service.ID
		return w.exec(`INSERT OR IGNORE INTO members (service, pod) VALUES (?, ?)`, int64(service.ID), int64(subject.ID))
	}
	return nil
}

// place records a subject's owner and node. Neither is ever unset: a later
// observation that lacks one is a fragment, or of an orphan that is best shown
// where it came from.
func (w *writer) place(subject *touched, created observation.Moment, owner *observation.Ref, node string) error {
	if owner != nil {
		found, err := w.subject(subject.Cluster, OwnerRef(subject.Namespace, *owner))
		if err != nil {
			return err
		}
		subject.Owner = found.ID
	}
	if node != "" {
		found, err := w.subject(subject.Cluster, observation.Ref{Kind: observation.NodeKind, Name: node})
		if err != nil {
			return err
		}
		subject.Node = found.ID
	}
	return w.exec(`UPDATE subjects SET owner = nullif(?, 0), node = nullif(?, 0), created = max(created, ?, 1) WHERE id = ?`,
		int64(subject.Owner), int64(subject.Node), millis(created.Latest), int64(subject.ID))
}
