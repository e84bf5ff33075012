package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// A writer is one write transaction.
type writer struct {
	ctx     context.Context // never cancelled
	tx      transaction
	dialect *dialect
	now     int64

	guard *snapshotGuard // of an import, and otherwise nil

	*memory
	touched []*known

	// extending holds the lines whose last chunk is on its way from the database.
	extending map[lineKey]bool

	// The sets of labels that have been saved, and the workloads whose pods have.
	labelled map[int64]bool
	lives    map[int64]workloadLife

	// recounted are the scopes whose running workloads may have changed.
	recounted []int64

	// The changes to the search index.
	texts     []text
	unindexed []stored.ID

	news news
}

// write runs do in a transaction that has the whole database to itself.
func (s *Store) write(ctx context.Context, do func(*writer) error) error {
	return s.transact(ctx, turn{everything: true}, do)
}

// writeUnder runs do in a transaction that touches only what the locks guard. It fails if another replica has one.
func (s *Store) writeUnder(ctx context.Context, locks []stored.Lock, do func(*writer) error) error {
	return s.transact(ctx, turn{locks: locks}, do)
}

// writeDurably is write for what cannot be recorded again after a power cut.
func (s *Store) writeDurably(ctx context.Context, do func(*writer) error) error {
	if err := s.write(ctx, do); err != nil {
		return err
	}
	if err := s.sync(context.WithoutCancel(ctx)); err != nil {
		s.options.Logger.Warn("cannot checkpoint the database", "database", s.name, "error", err)
	}
	return nil
}

// transact announces a transaction's changes once they are committed.
func (s *Store) transact(ctx context.Context, turn turn, do func(*writer) error) error {
	tx, err := s.begin(ctx, turn)
	if err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			s.memory.forget()
		}
		tx.end()
	}()

	if tx.followsAnother() || len(s.memory.subjects) > mostRemembered {
		s.memory.forget()
	}
	w := &writer{
		ctx: context.WithoutCancel(ctx), tx: tx, dialect: s.dialect, now: s.Now().UnixMilli(),
		memory: &s.memory, extending: map[lineKey]bool{},
	}
	if err := do(w); err != nil {
		return err
	}
	if err := w.finish(); err != nil {
		return err
	}
	if err := tx.commit(w.news); err != nil {
		return err
	}
	committed = true
	s.announce(w.news)
	return nil
}

// exec runs a statement, perhaps later. Its error may so come from another call.
func (w *writer) exec(statement string, args ...any) error {
	return w.tx.run(step{statement: statement, args: args})
}

// ifChanged is exec, followed by then if the statement changed a row.
func (w *writer) ifChanged(then func() error, statement string, args ...any) error {
	return w.tx.run(step{statement: statement, args: args, then: func(changed bool) error {
		if !changed {
			return nil
		}
		return then()
	}})
}

// finish queues the summaries of the subjects written so far and of those that
// read them, and brings the search index up to date.
func (w *writer) finish() error {
	if err := w.tx.settle(); err != nil {
		return err
	}
	var stale, imported []stored.ID
	topics, alarmed := map[stored.Topic]bool{}, map[observation.Alarm][]stored.ID{}
	for _, subject := range w.touched {
		if subject.stale {
			stale = append(stale, subject.ID)
		}
		if subject.restated {
			topics[stored.StatesOf(subject.Cluster, subject.Namespace, subject.kind)] = true
		}
		if w.guard != nil {
			imported = append(imported, subject.ID)
		} else if subject.changed {
			w.news.Changes = append(w.news.Changes, subject.Change)
		}
		if subject.alarm != observation.NoAlarm {
			alarmed[subject.alarm] = append(alarmed[subject.alarm], subject.ID)
		}
		subject.progress = progress{}
	}
	w.touched = nil
	if err := w.markImported(imported); err != nil {
		return err
	}
	if err := errors.Join(w.index(), w.recount()); err != nil {
		return err
	}
	dependents, err := w.dependents(slices.Collect(maps.Keys(topics)), time.UnixMilli(w.now))
	if err != nil {
		return err
	}
	err = w.markDirty(append(stale, dependents...), w.now)
	for alarm, subjects := range alarmed {
		err = errors.Join(err, w.setAlarm(subjects, alarm))
	}
	return err
}
