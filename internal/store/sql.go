package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"podline/internal/store/stored"
)

// A connection is a pool, one of its connections or a transaction.
type connection interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// each calls row for every row of a query.
func each(ctx context.Context, db querier, query string, args []any, row func(*sql.Rows) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if trace, ok := ctx.Value(traceKey{}).(func(string, []any)); ok {
		trace(query, args)
	}
	return db.query(ctx, query, args, row)
}

func visitRows(ctx context.Context, rows *sql.Rows, row func(*sql.Rows) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := errors.Join(row(rows), ctx.Err()); err != nil {
			return err
		}
	}
	return rows.Err()
}

// all returns a query's rows. The fields function gives the scan targets of one.
func all[T any](ctx context.Context, db querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	var items []T
	err := each(ctx, db, query, args, func(rows *sql.Rows) error {
		var item T
		items = append(items, item)
		return rows.Scan(fields(&items[len(items)-1])...)
	})
	return items, err
}

// one returns a query's first row, or ErrNotFound.
func one[T any](ctx context.Context, db querier, fields func(*T) []any, query string, args ...any) (item T, err error) {
	items, err := all(ctx, db, fields, query, args...)
	if err != nil {
		return item, err
	}
	if len(items) == 0 {
		return item, stored.ErrNotFound
	}
	return items[0], nil
}

// scalar is the fields function of a row with one column.
func scalar[T any](value *T) []any { return []any{value} }

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// forever is the stored end of what has not ended. A statement that compares with it spells it out:
// only then is a partial index used, and only then does PostgreSQL know that most rows have it.
const forever, foreverText = 1<<47 - 1, "140737488355327"

// end is millis for a time whose zero value means that there is no end.
func end(t time.Time) int64 {
	if t.IsZero() {
		return forever
	}
	return t.UnixMilli()
}

// timeColumn scans Unix milliseconds. Zero, forever and NULL are the zero time.
type timeColumn struct{ to *time.Time }

func (c timeColumn) Scan(value any) error {
	*c.to = time.Time{}
	if ms, ok := value.(int64); ok && ms != 0 && ms != forever {
		*c.to = time.UnixMilli(ms).UTC()
	}
	return nil
}

func idField(id *stored.ID) []any { return []any{(*int64)(id)} }

func timeField(t *time.Time) []any { return []any{timeColumn{t}} }
