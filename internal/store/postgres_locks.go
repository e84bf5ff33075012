package store

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"podline/internal/store/stored"
)

// postgresLocks are advisory locks of the writer's own session. So a replica that has lost
// one has also lost the connection that it wrote through, and no clock decides anything.
// The table of locks only says who took each last.
type postgresLocks struct {
	mu      sync.Mutex
	held    map[stored.Lock]context.CancelFunc
	holders []stored.Holder
}

func (p *postgres) keyOf(lock stored.Lock) int64 {
	return hash("podline", p.schema, string(lock.Job), lock.Cluster)
}

func (*postgres) IsShared() bool { return true }

func (p *postgres) Holders() stored.Holders {
	p.locks.mu.Lock()
	defer p.locks.mu.Unlock()
	return slices.Clone(p.locks.holders)
}

func (p *postgres) holds(lock stored.Lock) bool {
	p.locks.mu.Lock()
	defer p.locks.mu.Unlock()
	return p.locks.held[lock] != nil
}

func (p *postgres) heldLocks() []stored.Lock {
	p.locks.mu.Lock()
	defer p.locks.mu.Unlock()
	return slices.Collect(maps.Keys(p.locks.held))
}

var takeLock = `INSERT INTO locks (job, cluster, replica, commits, seen) SELECT $1, $2, $3, $4, now() WHERE pg_try_advisory_lock($5)` +
	replacing("job, cluster", "replica, commits, seen")

// headStart lets a lock's holder have it back after an outage of the server, so that what it has queued is not dropped.
const headStart = 3 * time.Second

func (p *postgres) take(ctx context.Context, lock stored.Lock) (context.Context, error) {
	conn, err := p.writer.Conn(ctx)
	if err != nil {
		return nil, markIfAway(err)
	}
	defer conn.Close()
	if time.Since(p.reconnected) < headStart {
		return nil, stored.ErrLocked
	}
	// To cancel a statement would close the connection, and lose the other locks.
	result, err := conn.ExecContext(context.WithoutCancel(ctx), takeLock,
		string(lock.Job), lock.Cluster, p.replica, p.commits, p.keyOf(lock))
	if err != nil {
		return nil, markIfAway(err)
	}
	if rows, _ := result.RowsAffected(); rows == 0 {
		return nil, stored.ErrLocked
	}
	p.generation = unknownGeneration // the last holder may have moved subjects
	holding, lose := context.WithCancel(ctx)
	p.locks.add(lock, lose)
	_ = p.readHolders(ctx) // watchOthers tries again
	return holding, nil
}

func (l *postgresLocks) add(lock stored.Lock, lose context.CancelFunc) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = map[stored.Lock]context.CancelFunc{}
	}
	l.held[lock] = lose
}

func (l *postgresLocks) lose(lock stored.Lock) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held[lock]()
	delete(l.held, lock)
}

// retake gives a new connection the locks of the last, before it writes anything. It gives one up if another
// replica has had it in between, or a failover has lost commits. Work must then start again from what is stored.
func (p *postgres) retake(ctx context.Context, conn *pgx.Conn) error {
	p.generation = unknownGeneration
	p.connections++
	if p.connections > 1 {
		p.reconnected = time.Now()
	}
	for _, lock := range p.heldLocks() {
		var got bool
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1)`, p.keyOf(lock)).Scan(&got); err != nil {
			return err
		}
		if !got {
			p.locks.lose(lock)
			continue
		}
		var unbroken bool
		const wasMine = `SELECT EXISTS (SELECT FROM locks WHERE job = $1 AND cluster = $2 AND replica = $3 AND commits >= $4)`
		if err := conn.QueryRow(ctx, wasMine, string(lock.Job), lock.Cluster, p.replica, p.commits).Scan(&unbroken); err != nil {
			return err
		}
		if unbroken {
			continue
		}
		p.locks.lose(lock)
		if _, err := conn.Exec(ctx, `SELECT pg_advisory_unlock($1)`, p.keyOf(lock)); err != nil {
			return err
		}
	}
	return nil
}
