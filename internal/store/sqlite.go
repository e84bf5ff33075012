package store

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"strings"
	"sync/atomic"

	"podline/internal/store/stored"
)

// sqlite is the engine of one file. One connection writes, and a pool of others reads.
type sqlite struct {
	path    string
	options Options
	claim   io.Closer
	writer  *sql.DB
	readers *sql.DB

	dataVersion int64        // which SQLite changes when another process commits; for whoever is in a transaction
	walSize     atomic.Int64 // at which it is checkpointed
	lastBurst   atomic.Int64 // in Unix nanoseconds
	copyFolder  string       // to remove when it closes
}

func (s *sqlite) query(ctx context.Context, statement string, args []any, row func(*sql.Rows) error) error {
	return sqliteQuerier{s.readers}.query(ctx, statement, args, row)
}

func (s *sqlite) execAside(ctx context.Context, statement string, args ...any) error {
	_, err := s.writer.ExecContext(ctx, forSQLite(statement), args...)
	return err
}

func (s *sqlite) snapshot(ctx context.Context, read func(querier) error) error {
	tx, err := s.readers.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	return errors.Join(read(sqliteQuerier{tx}), tx.Rollback())
}

// A file has only one server, which so has every lock.

func (*sqlite) IsShared() bool          { return false }
func (*sqlite) Holders() stored.Holders { return nil }
func (*sqlite) holds(stored.Lock) bool  { return true }

func (*sqlite) take(ctx context.Context, _ stored.Lock) (context.Context, error) { return ctx, nil }

type sqliteQuerier struct{ db connection }

func (q sqliteQuerier) query(ctx context.Context, statement string, args []any, row func(*sql.Rows) error) error {
	// A cancellable context costs a goroutine for each query, more than most queries do.
	rows, err := q.db.QueryContext(context.WithoutCancel(ctx), forSQLite(statement), args...)
	if err != nil {
		return err
	}
	return visitRows(ctx, rows, row)
}

// A sqliteTransaction runs each step at once.
type sqliteTransaction struct {
	sqliteQuerier
	ctx  context.Context
	conn *sql.Conn // in a transaction of its own making: an sql.Tx starts a goroutine for each query

	afterAnother bool
	committed    bool
}

// begin takes no notice of the turn, since every transaction has the whole file to itself.
func (s *sqlite) begin(ctx context.Context, _ turn) (transaction, error) {
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return nil, err
	}
	t := &sqliteTransaction{sqliteQuerier: sqliteQuerier{conn}, ctx: context.WithoutCancel(ctx), conn: conn}
	before := s.dataVersion
	err = t.run(step{statement: `BEGIN IMMEDIATE`})
	if err == nil {
		err = t.run(step{statement: `PRAGMA data_version`, into: []any{&s.dataVersion}})
	}
	if err != nil {
		t.end()
		return nil, err
	}
	t.afterAnother = s.dataVersion != before
	return t, nil
}

func (t *sqliteTransaction) run(s step) error {
	found, err := t.outcome(s)
	if err != nil || s.then == nil {
		return err
	}
	return s.then(found)
}

func (t *sqliteTransaction) outcome(s step) (found bool, err error) {
	if s.into != nil {
		err := t.conn.QueryRowContext(t.ctx, forSQLite(s.statement), s.args...).Scan(s.into...)
		if errors.Is(err, sql.ErrNoRows) {
			return false, nil
		}
		return true, err
	}
	result, err := t.conn.ExecContext(t.ctx, forSQLite(s.statement), s.args...)
	if err != nil {
		return false, err
	}
	if s.newID != nil {
		*s.newID, err = result.LastInsertId()
		return true, err
	}
	changed, err := result.RowsAffected()
	return changed > 0, err
}

func (t *sqliteTransaction) settle() error        { return nil }
func (t *sqliteTransaction) followsAnother() bool { return t.afterAnother }

func (t *sqliteTransaction) load(table string, columns []string, rows [][]any) error {
	statement := insertInto(table, strings.Join(columns, ", "))
	for _, row := range rows {
		if err := t.run(step{statement: statement, args: row}); err != nil {
			return err
		}
	}
	return nil
}

func (t *sqliteTransaction) commit(news) error {
	err := t.run(step{statement: `COMMIT`})
	t.committed = err == nil
	return err
}

func (t *sqliteTransaction) end() {
	if !t.committed {
		_ = t.run(step{statement: `ROLLBACK`}) // it fails if the error has already ended the transaction
	}
	_ = t.conn.Close()
}
