package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// copiedTables are all that hold history or its summaries, but for search. Sign-ins and locks stay behind.
var copiedTables = []string{
	"scopes", "subjects", "observations", "series", "members", "cursors", "imports", "pruned",
	"dirty", "rules", "labels", "pods", "workloads", "episodes", "relinks", "pasts", "counts", "counted", "dependents", "names",
	"incidents", "incident_contents", "notifying", "announcements", "outbox",
}

// generatedIDs names each column that the database numbers, by its table.
var generatedIDs = map[string]string{"scopes": "id", "subjects": "id", "outbox": "id", "incidents": "rowid"}

// ErrOccupied refuses to mix a copy with other history.
var ErrOccupied = errors.New("it already holds history or incidents, and a copy needs an empty database")

// A CopyProgress is how far a copy has come, in rows.
type CopyProgress struct{ Done, Total int64 }

// CopyTo copies everything as it is at one moment into an empty store or, if anything fails, nothing.
func (s *Store) CopyTo(ctx context.Context, destination *Store, report func(CopyProgress)) error {
	return s.snapshot(ctx, func(from querier) error {
		c := &copier{ctx: ctx, from: from, texts: s.dialect.texts, report: report}
		// Counting can take longer than a server lets a transaction wait, so it comes first.
		if err := c.count(); err != nil {
			return err
		}
		return destination.writeDurably(ctx, func(w *writer) error {
			c.to = w
			return c.copyAll()
		})
	})
}

type copier struct {
	ctx   context.Context
	from  querier
	texts string // as the source's dialect names them
	to    *writer

	progress CopyProgress
	report   func(CopyProgress)
}

func (c *copier) count() error {
	for _, table := range append([]string{c.texts + " t"}, copiedTables...) {
		rows, err := one(c.ctx, c.from, scalar[int64], `SELECT count(*) FROM `+table)
		if err != nil {
			return err
		}
		c.progress.Total += rows
	}
	return nil
}

func (c *copier) copyAll() error {
	occupied, err := one(c.to.ctx, c.to.tx, scalar[bool], `SELECT EXISTS (SELECT 1 FROM subjects) OR EXISTS (SELECT 1 FROM incidents)`)
	if err != nil {
		return err
	}
	if occupied {
		return ErrOccupied
	}
	for _, table := range copiedTables {
		if err := c.copyTable(table); err != nil {
			return fmt.Errorf("%s: %w", table, err)
		}
	}
	if err := c.copyTexts(); err != nil {
		return err
	}
	key, err := one(c.ctx, c.from, scalar[[]byte], `SELECT fingerprint_key FROM settings`)
	if err != nil {
		return err
	}
	return c.to.exec(`UPDATE settings SET fingerprint_key = ?`, key)
}

func (c *copier) copyTable(table string) error {
	// A server that has started there may have left its settings.
	if err := c.to.exec(`DELETE FROM ` + table); err != nil {
		return err
	}
	columns, err := all(c.to.ctx, c.to.tx, scalar[string], c.to.dialect.columnsOf, table)
	if err != nil {
		return err
	}
	err = c.inBatches(selectFrom(table, columns), len(columns), func(rows [][]any) error { return c.to.tx.load(table, columns, rows) })
	if column := generatedIDs[table]; err == nil && column != "" && c.to.dialect.continueAfter != "" {
		return c.to.exec(fmt.Sprintf(c.to.dialect.continueAfter, table, column))
	}
	return err
}

// copyTexts builds the search index anew, since each engine has its own.
func (c *copier) copyTexts() error {
	return c.inBatches(`SELECT docid, shelf, text FROM `+c.texts+` t`, 3, func(rows [][]any) error {
		for _, row := range rows {
			c.to.texts = append(c.to.texts, text{subject: row[0].(int64), section: section(row[1].(int64)), words: row[2].(string)})
		}
		return c.to.index()
	})
}

// inBatches passes on a query's rows, a few megabytes at a time.
func (c *copier) inBatches(query string, width int, store func(rows [][]any) error) error {
	const mostRows, mostBytes = 10_000, 8 << 20
	var (
		batch [][]any
		size  int
	)
	flush := func() error {
		err := store(batch)
		c.progress.Done += int64(len(batch))
		c.report(c.progress)
		batch, size = batch[:0], 0
		return err
	}
	targets := make([]any, width)
	err := each(c.ctx, c.from, query, nil, func(rows *sql.Rows) error {
		row := make([]any, width)
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for _, value := range row {
			blob, _ := value.([]byte)
			size += len(blob)
		}
		batch = append(batch, row)
		if len(batch) < mostRows && size < mostBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func selectFrom(table string, columns []string) string {
	return `SELECT ` + strings.Join(columns, ", ") + ` FROM ` + table
}
