package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"podline/internal/store/stored"
)

// postgres is the engine of one schema, which any number of replicas share.
// Each has one connection that writes and holds its locks, a pool that reads, and one that listens.
type postgres struct {
	options Options
	replica string // this one's name
	schema  string
	writer  *sql.DB
	readers *sql.DB
	locks   postgresLocks

	// These are for whoever has the writer's connection.
	generation  int64 // of the database at the last transaction, or unknownGeneration
	commits     int64
	reconnected time.Time
	connections int

	stop       context.CancelFunc
	background sync.WaitGroup
}

const unknownGeneration = -1

func (p *postgres) query(ctx context.Context, statement string, args []any, row func(*sql.Rows) error) error {
	return postgresQuerier{p.readers}.query(ctx, statement, args, row)
}

func (p *postgres) execAside(ctx context.Context, statement string, args ...any) error {
	return p.query(ctx, statement, args, func(*sql.Rows) error { return nil })
}

func (p *postgres) snapshot(ctx context.Context, read func(querier) error) error {
	tx, err := p.readers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return markIfAway(err)
	}
	return errors.Join(read(postgresQuerier{tx}), tx.Rollback())
}

type postgresQuerier struct{ db connection }

func (q postgresQuerier) query(ctx context.Context, statement string, args []any, row func(*sql.Rows) error) error {
	statement, args, err := forPostgres(statement, args)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(args, isLongList) {
		// A plan that is made for these very values hashes the list, where a prepared one would walk it for each row.
		args = slices.Insert(args, 0, any(pgx.QueryExecModeCacheDescribe))
	}
	rows, err := q.db.QueryContext(ctx, statement, args...)
	if err == nil {
		err = visitRows(ctx, rows, row)
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return markIfAway(err)
}

func isLongList(arg any) bool {
	const long = 50
	list, _ := arg.([]int64)
	return len(list) >= long
}

// markIfAway tells the errors of a server that is down, or is failing over, from those of a statement.
func markIfAway(err error) error {
	if err != nil && isAway(err) {
		return fmt.Errorf("%w: %w", stored.ErrAway, err)
	}
	return err
}

func isAway(err error) bool {
	if _, failed := errors.AsType[*pgconn.ConnectError](err); failed {
		return true
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		const connectionClass, shutdownClass = "08", "57P"
		return strings.HasPrefix(refusal.Code, connectionClass) || strings.HasPrefix(refusal.Code, shutdownClass)
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, driver.ErrBadConn) ||
		errors.Is(err, sql.ErrConnDone) || errors.Is(err, pgconn.ErrConnClosed)
}

// The server looks after its own files, and they do not shrink when history is pruned. So there is no size limit.

func (*postgres) Folder() string                     { return os.TempDir() }
func (*postgres) ReleaseSpace(context.Context) error { return nil }
func (*postgres) Checkpoint(context.Context) error   { return nil }
func (*postgres) pace(context.Context, int) error    { return nil }
func (*postgres) sync(context.Context) error         { return nil }

func (*postgres) Space(context.Context) (stored.Space, error) {
	return stored.Space{Limit: math.MaxInt64}, nil
}

func (p *postgres) measure(ctx context.Context, figures *stored.Figures) (err error) {
	figures.Size, err = one(ctx, p, scalar[int64],
		`SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relnamespace = to_regnamespace(quote_ident(?))`, p.schema)
	return err
}
