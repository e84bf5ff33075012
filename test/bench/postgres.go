package main

import (
	"context"
	"errors"
	"net/url"
	"os/exec"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"
)

// A schema is an empty one in the server that -postgres names, until it is dropped.
type schema struct {
	conn    *pgx.Conn
	address string
}

const schemaName = "podline_bench"

func (b *bench) newSchema(ctx context.Context) (*schema, error) {
	address, err := url.Parse(b.postgres)
	if err != nil || b.postgres == "" {
		return nil, errors.New("this needs -postgres, with the address of a server on this machine")
	}
	conn, err := pgx.Connect(ctx, b.postgres)
	if err != nil {
		return nil, err
	}
	query := address.Query()
	query.Set("search_path", schemaName)
	address.RawQuery = query.Encode()
	_, err = conn.Exec(ctx, `DROP SCHEMA IF EXISTS `+schemaName+` CASCADE; CREATE SCHEMA `+schemaName)
	return &schema{conn, address.String()}, err
}

func (s *schema) drop() {
	ctx := context.Background()
	_, _ = s.conn.Exec(ctx, `DROP SCHEMA `+schemaName+` CASCADE`) // or else the next run does
	_ = s.conn.Close(ctx)
}

func (s *schema) size(ctx context.Context) (size int64, err error) {
	const sum = `SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relnamespace = to_regnamespace($1)`
	return size, s.conn.QueryRow(ctx, sum, schemaName).Scan(&size)
}

// serverCPU returns what all of the server's processes have used, those that have ended too. It is zero for no schema.
func (s *schema) serverCPU() time.Duration {
	if s == nil {
		return 0
	}
	session, _ := procfs.NewProc(int(s.conn.PgConn().PID()))
	own, _ := session.Stat()
	processes, _ := procfs.AllProcs()
	var ticks int
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && (stat.PID == own.PPID || stat.PPID == own.PPID) {
			ticks += int(stat.UTime+stat.STime) + stat.CUTime + stat.CSTime
		}
	}
	return time.Duration(ticks) * 10 * time.Millisecond
}

// postgresPages copies the history to PostgreSQL, and times its pages there.
func (b *bench) postgresPages(ctx context.Context, t *table) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	target, err := b.newSchema(ctx)
	if err != nil {
		return err
	}
	defer target.drop()
	world, database, err := b.past(ctx, "limit", b.cluster(b.pods), b.days)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := run(exec.CommandContext(ctx, b.podline, "copy", database, target.address)); err != nil {
		return err
	}
	size, err := target.size(ctx)
	if err != nil {
		return err
	}
	t.add("", "Median", "95th percentile", "Podline's CPU each")
	t.add("The copy", seconds(time.Since(began)), mebibytes(size), "")
	return b.steadyPages(ctx, &site{world: world, table: t, schema: target}, target.address, world.Serve(ctx))
}
