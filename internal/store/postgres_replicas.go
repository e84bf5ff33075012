package store

import (
	"context"

	"podline/internal/base/loop"
	"podline/internal/store/stored"
)

// showLife keeps the writer's session, and so its locks, from timing out.
func (p *postgres) showLife(ctx context.Context) {
	for loop.Pause(ctx, lockPause) {
		conn, err := p.writer.Conn(ctx)
		if err != nil {
			continue // watchOthers logs an outage
		}
		_, _ = conn.ExecContext(context.WithoutCancel(ctx), `UPDATE locks SET seen = now() WHERE replica = $1`, p.replica)
		_ = conn.Close()
	}
}

// watchOthers learns what the other replicas hold. It does not use the writer, which an import may keep waiting.
func (p *postgres) watchOthers(ctx context.Context) {
	wasAway := false
	for loop.Pause(ctx, lockPause) {
		err := p.readHolders(ctx)
		isAway := err != nil && ctx.Err() == nil
		if isAway && !wasAway {
			p.options.Logger.Error("cannot reach PostgreSQL; will keep trying", "error", err)
		}
		if err == nil && wasAway {
			p.options.Logger.Info("PostgreSQL is back")
		}
		wasAway = isAway
		if err == nil {
			p.endStuckWriters(ctx)
		}
	}
}

// writersKey is that of an advisory lock that all of the schema's writers share, and so are known by.
func (p *postgres) writersKey() int64 { return hash("podline", p.schema, "writers") }

// endStuckWriters ends the session of a replica that fell silent halfway through a batch. The server's own
// timeouts run only between batches, so it would keep its locks, and hold up everyone who waits for a turn.
func (p *postgres) endStuckWriters(ctx context.Context) {
	const end = `WITH stuck AS MATERIALIZED (
			SELECT pid FROM pg_stat_activity
			WHERE usename = current_user AND datname = current_database() AND state != 'idle'
				AND wait_event IN ('ClientRead', 'ClientWrite') AND state_change < now() - interval '10s' AND query NOT ILIKE 'copy %'
		)
		SELECT pg_terminate_backend(pid) FROM stuck WHERE pid IN (
			SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND (CAST(classid AS bigint) << 32 | CAST(objid AS bigint)) = ?)`
	if ended, _ := all(ctx, p, scalar[bool], end, p.writersKey()); len(ended) > 0 {
		p.options.Logger.Warn("ended the session of a replica that has stopped answering")
	}
}

func (p *postgres) readHolders(ctx context.Context) error {
	fields := func(h *stored.Holder) []any { return []any{&h.Job, &h.Cluster, &h.Replica, &h.IsThis, &h.Silence} }
	holders, err := all(ctx, p, fields, `SELECT job, cluster, replica, replica = ?,
		CAST(extract(epoch FROM now() - seen) * 1e9 AS bigint) FROM locks
		WHERE seen > now() - interval '1 day' OR cluster IN (SELECT cluster FROM scopes) ORDER BY cluster = '', cluster, job`, p.replica)
	if err != nil {
		return err
	}
	p.locks.mu.Lock()
	defer p.locks.mu.Unlock()
	p.locks.holders = holders
	return nil
}
