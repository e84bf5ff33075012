package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"

	"podline/internal/store/stored"
)

// mostHeldBack bounds the steps that go in one round trip.
const mostHeldBack = 1000

// A postgresTransaction holds its steps back, since the way to the server takes longer than most statements do.
type postgresTransaction struct {
	*postgres
	ctx  context.Context
	conn *sql.Conn

	heldBack     []step
	afterAnother bool
	committed    bool
}

// begin lets the transactions of different clusters run side by side, and one that needs everything run alone.
func (p *postgres) begin(ctx context.Context, turn turn) (transaction, error) {
	conn, err := p.writer.Conn(ctx)
	if err != nil {
		return nil, markIfAway(err)
	}
	t := &postgresTransaction{postgres: p, ctx: context.WithoutCancel(ctx), conn: conn}
	before := p.generation
	t.heldBack = t.openingSteps(turn)
	if err := t.settle(); err != nil {
		t.end()
		return nil, err
	}
	t.afterAnother = p.generation != before
	return t, nil
}

func (t *postgresTransaction) openingSteps(turn turn) []step {
	wait, generation := `SELECT pg_advisory_xact_lock_shared(?)`, `SELECT generation FROM settings`
	if turn.everything {
		wait, generation = `SELECT pg_advisory_xact_lock(?)`, `UPDATE settings SET generation = generation + 1 RETURNING generation`
	}
	steps := []step{
		{statement: `BEGIN ISOLATION LEVEL READ COMMITTED`},
		{statement: wait, args: []any{hash("podline", t.schema, "everything")}},
		{statement: generation, into: []any{&t.generation}},
	}
	// This succeeds for the session that holds a lock, and for any while nobody does.
	for _, lock := range turn.locks {
		var got bool
		refuseUnlessGot := func(bool) error {
			if !got {
				return stored.ErrLocked
			}
			return nil
		}
		steps = append(steps, step{
			statement: `SELECT pg_try_advisory_xact_lock(?)`, args: []any{t.keyOf(lock)}, into: []any{&got}, then: refuseUnlessGot,
		})
	}
	return steps
}

func (t *postgresTransaction) followsAnother() bool { return t.afterAnother }

func (t *postgresTransaction) run(s step) error {
	if s.newID != nil {
		s.statement, s.into = s.statement+` RETURNING id`, []any{s.newID}
	}
	t.heldBack = append(t.heldBack, s)
	if len(t.heldBack) < mostHeldBack {
		return nil
	}
	return t.send()
}

func (t *postgresTransaction) settle() error {
	for len(t.heldBack) > 0 {
		if err := t.send(); err != nil {
			return err
		}
	}
	return nil
}

// send runs the steps in one round trip. What follows from each comes after, when the connection is free again.
func (t *postgresTransaction) send() error {
	steps := t.heldBack
	t.heldBack = nil
	var batch pgx.Batch
	found := make([]bool, len(steps))
	for i, s := range steps {
		statement, args, err := forPostgres(s.statement, s.args)
		if err != nil {
			return err
		}
		batch.Queue(statement, args...).Fn = func(results pgx.BatchResults) (err error) {
			found[i], err = postgresOutcome(results, s.into)
			return err
		}
	}
	if err := t.raw(func(conn *pgx.Conn) error { return conn.SendBatch(t.ctx, &batch).Close() }); err != nil {
		return err
	}
	for i, s := range steps {
		if s.then == nil {
			continue
		}
		if err := s.then(found[i]); err != nil {
			return err
		}
	}
	return nil
}

func postgresOutcome(results pgx.BatchResults, into []any) (found bool, err error) {
	if into == nil {
		tag, err := results.Exec()
		return tag.RowsAffected() > 0, err
	}
	err = results.QueryRow().Scan(into...)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	return true, err
}

func (t *postgresTransaction) raw(use func(*pgx.Conn) error) error {
	return markIfAway(t.conn.Raw(func(conn any) error { return use(conn.(*stdlib.Conn).Conn()) }))
}

func (t *postgresTransaction) query(ctx context.Context, statement string, args []any, row func(*sql.Rows) error) error {
	if err := t.settle(); err != nil {
		return err
	}
	return postgresQuerier{t.conn}.query(ctx, statement, args, row)
}

func (t *postgresTransaction) load(table string, columns []string, rows [][]any) error {
	if err := t.settle(); err != nil {
		return err
	}
	return t.raw(func(conn *pgx.Conn) error {
		described, err := conn.Prepare(t.ctx, "", selectFrom(table, columns))
		if err != nil {
			return err
		}
		for _, row := range rows {
			for i, field := range described.Fields {
				row[i] = loadable(row[i], field.DataTypeOID)
			}
		}
		_, err = conn.CopyFrom(t.ctx, pgx.Identifier{table}, columns, pgx.CopyFromRows(rows))
		return err
	})
}

// loadable returns a value, which may be SQLite's, as a column of a type takes it.
func loadable(value any, column uint32) any {
	if text, isText := value.(string); isText {
		return storable(text)
	}
	if number, isNumber := value.(int64); isNumber && column == pgtype.BoolOID {
		return number != 0
	}
	return value
}

func (t *postgresTransaction) commit(news news) error {
	for _, payload := range t.payloads(news) {
		t.heldBack = append(t.heldBack, step{statement: `SELECT pg_notify(?, ?)`, args: []any{t.channel(), payload}})
	}
	count := step{statement: `UPDATE locks SET commits = ? WHERE replica = ?`, args: []any{t.commits + 1, t.replica}}
	t.heldBack = append(t.heldBack, count, step{statement: `COMMIT`})
	if err := t.settle(); err != nil {
		return err
	}
	t.committed = true
	t.commits++
	return nil
}

func (t *postgresTransaction) end() {
	if !t.committed {
		t.generation = unknownGeneration             // what it read may be rolled back with it
		_, _ = t.conn.ExecContext(t.ctx, `ROLLBACK`) // if this fails, the pool discards the connection
	}
	_ = t.conn.Close()
}
