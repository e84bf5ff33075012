package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"podline/internal/base/loop"
	"podline/internal/store/stored"
)

// A message is part of a commit's news, as NOTIFY carries it to the other replicas.
type message[C any] struct {
	From    string
	Changes []C
}

func (p *postgres) channel() string { return fmt.Sprintf("podline_%x", uint64(hash(p.schema))) }

// payloads cuts news into messages that are within PostgreSQL's 8,000 bytes.
func (p *postgres) payloads(news news) []string {
	const room = 7000
	var payloads []string
	next, size := message[json.RawMessage]{From: p.replica}, 0
	finish := func() {
		payloads = append(payloads, string(encode(next)))
		next, size = message[json.RawMessage]{From: p.replica}, 0
	}
	for _, change := range news.Changes {
		encoded := encode(change)
		if size+len(encoded) > room {
			finish()
		}
		next.Changes = append(next.Changes, encoded)
		size += len(encoded) + len(",")
	}
	if len(next.Changes) > 0 {
		finish()
	}
	return payloads
}

func (p *postgres) connectListener(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, `SET idle_session_timeout = 0; LISTEN `+p.channel()); err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// listen tells the other replicas' news until ctx ends.
func (p *postgres) listen(ctx context.Context, conn *pgx.Conn, config *pgx.ConnConfig, tell func(news)) {
	missed := news{Changes: []stored.Change{{Missed: true}}}
	for {
		p.relay(ctx, conn, tell)
		// Open pages fetch themselves again, and so say that the database is away.
		tell(missed)
		for conn = nil; conn == nil; {
			if !loop.Pause(ctx, time.Second) {
				return
			}
			conn, _ = p.connectListener(ctx, config) // watchOthers logs an outage
		}
		tell(missed)
	}
}

// relay returns once the connection has failed, and closes it.
func (p *postgres) relay(ctx context.Context, conn *pgx.Conn, tell func(news)) {
	defer func() { _ = conn.Close(ctx) }()
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		var got message[stored.Change]
		if json.Unmarshal([]byte(notification.Payload), &got) == nil && got.From != p.replica {
			tell(news{Changes: got.Changes})
		}
	}
}
