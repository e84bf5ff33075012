package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"podline/internal/observation"
	"podline/internal/store/codec"
)

// settle is how long a summary waits after a write, so that a burst of writes,
// such as one restart's states and events, costs one summary.
const settle = time.Second

// A writer is one write transaction.
type writer struct {
	ctx context.Context // never cancelled
	tx  *sql.Tx
	now int64

	importing bool
	coder     codec.Coder

	// What this transaction has looked up. Another process may write between
	// transactions, so nothing is remembered for longer.
	scopes   map[[2]string]int64
	subjects map[int64]*touched

	changes []Change
}

// write runs do in a transaction, and announces its changes once they are committed.
func (s *Store) write(ctx context.Context, do func(*writer) error) error {
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx = context.WithoutCancel(ctx)
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It has nothing to undo after a commit.

	w := &writer{ctx: ctx, tx: tx, now: s.Now().UnixMilli(), scopes: map[[2]string]int64{}, subjects: map[int64]*touched{}}
	if err := do(w); err != nil {
		return err
	}
	if err := w.finish(); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	s.announce(w.changes)
	return nil
}

func (w *writer) exec(statement string, args ...any) error {
	_, err := w.tx.ExecContext(w.ctx, statement, args...)
	return err
}

// change runs a statement and reports whether it changed a row.
func (w *writer) change(statement string, args ...any) (bool, error) {
	result, err := w.tx.ExecContext(w.ctx, statement, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// finish queues the summaries of the subjects written so far, and forgets them.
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
	return w.markDirty(stale, w.now+settle.Milliseconds())
}

func (w *writer) markDirty(subjects []ID, due int64) error {
	if len(subjects) == 0 {
		return nil
	}
	return w.exec(`INSERT INTO dirty (subject, due) SELECT value, ? FROM json_each(?) WHERE true
		ON CONFLICT DO UPDATE SET due = min(due, max(excluded.due, rest)), writes = writes + 1`, due, jsonList(subjects))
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
	statement, at := keepFirst, o.Seen.Latest
	switch {
	case o.ProbeCount != nil:
		statement, at = keepLongest, o.ProbeCount.To
	case o.Coverage != nil:
		statement, at = keepLongest, o.Coverage.To
	}
	key := o.Key()
	header := codec.Header{Subject: o.Subject, Kind: key.Kind, Sequence: key.Sequence, At: millis(at)}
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
		return w.place(subject, o.PodSpec.Owner, o.PodSpec.Node)
	case o.Workload != nil:
		return w.place(subject, o.Workload.Owner, "")
	case o.Gone != nil && isPod:
		return w.exec(`UPDATE subjects SET gone = ? WHERE id = ?`, max(1, millis(o.Seen.Latest)), subject.ID)
	case o.Endpoint != nil && isPod:
		service, err := w.subject(o.Cluster, observation.Ref{Kind: observation.ServiceKind, Namespace: o.Subject.Namespace, Name: o.Endpoint.Service})
		if err != nil {
			return err
		}
		service.changed = true
		return w.exec(`INSERT OR IGNORE INTO members (service, pod) VALUES (?, ?)`, int64(service.ID), int64(subject.ID))
	}
	return nil
}

// place records a subject's owner and node. Neither is ever unset: a later
// observation that lacks one is a fragment, or of an orphan that is best shown
// where it came from.
func (w *writer) place(subject *touched, owner *observation.Ref, node string) error {
	before := subject.Change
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
	if subject.Change == before {
		return nil
	}
	return w.exec(`UPDATE subjects SET owner = nullif(?, 0), node = nullif(?, 0) WHERE id = ?`, int64(subject.Owner), int64(subject.Node), int64(subject.ID))
}

// A touched is a subject that a transaction has looked up.
type touched struct {
	Change
	name           string
	changed, stale bool
}

// subject finds a subject, adding it if it is new.
func (w *writer) subject(cluster string, ref observation.Ref) (*touched, error) {
	key := subjectKey(cluster, ref)
	if subject, ok := w.subjects[key]; ok {
		return subject, nil
	}
	subject := &touched{Change: Change{Cluster: cluster, Namespace: ref.Namespace}, name: ref.Name}
	err := w.tx.QueryRowContext(w.ctx, `SELECT id, name, coalesce(owner, 0), coalesce(node, 0) FROM subjects WHERE key = ?`, key).
		Scan((*int64)(&subject.ID), &subject.name, (*int64)(&subject.Owner), (*int64)(&subject.Node))
	if errors.Is(err, sql.ErrNoRows) {
		subject.ID, err = w.addSubject(key, cluster, ref)
	}
	if err == nil && w.importing {
		err = w.exec(`UPDATE subjects SET imported = ? WHERE id = ?`, w.now, subject.ID)
	}
	if err != nil {
		return nil, err
	}
	w.subjects[key] = subject
	return subject, nil
}

func (w *writer) addSubject(key int64, cluster string, ref observation.Ref) (ID, error) {
	scope, err := w.scope(cluster, ref.Namespace)
	if err != nil {
		return 0, err
	}
	if ref.Kind != observation.PodKind {
		ref.UID = ""
	}
	result, err := w.tx.ExecContext(w.ctx, `INSERT INTO subjects (key, scope, kind, name, uid, review) VALUES (?, ?, ?, ?, ?, ?)`,
		key, scope, ref.Kind, ref.Name, ref.UID, w.now)
	if err != nil {
		return 0, err
	}
	id, err := result.LastInsertId()
	return ID(id), err
}

// rename corrects a pod that was first met in the counters of a kubelet that
// shortens pods' names.
func (w *writer) rename(pod *touched, name string) error {
	if name == pod.name || name == "" {
		return nil
	}
	pod.name = name
	return w.exec(`UPDATE subjects SET name = ? WHERE id = ?`, name, pod.ID)
}

func (w *writer) scope(cluster, namespace string) (int64, error) {
	key := [2]string{cluster, namespace}
	if id, ok := w.scopes[key]; ok {
		return id, nil
	}
	if err := w.exec(`INSERT OR IGNORE INTO scopes (cluster, namespace) VALUES (?, ?)`, cluster, namespace); err != nil {
		return 0, err
	}
	id, err := one(w.ctx, w.tx, scalar[int64], `SELECT id FROM scopes WHERE cluster = ? AND namespace = ?`, cluster, namespace)
	w.scopes[key] = id
	return id, err
}
