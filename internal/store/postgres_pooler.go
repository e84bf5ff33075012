package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

var errPooled = errors.New("it is behind a pooler in transaction or statement mode, where Podline's locks would not keep two replicas " +
	"from recording at once. Connect to the server itself, or through a pool in session mode (in PgBouncer, pool_mode=session)")

// checkSessions fails if connections share the server's sessions. It leaves nothing in one that another client would inherit.
//
// Such a pool either hands out the session that was used last, so that two connections meet in one, or hands them out
// in turn, so that one connection moves between them.
func checkSessions(ctx context.Context, config *pgconn.Config) error {
	config = config.Copy()
	config.AfterConnect = nil
	var conns [2]*pgconn.PgConn
	for i := range conns {
		var err error
		if conns[i], err = pgconn.ConnectConfig(ctx, config); err != nil {
			return err
		}
		defer conns[i].Close(ctx)
	}

	// A pooler that keeps a client in its session once that has set something is as good as none.
	const ask = `SET application_name = 'podline'; SELECT pg_backend_pid()`
	var sessions [2]string
	for _, i := range []int{0, 1, 0, 0, 1, 1, 0, 1, 0, 0, 0, 1} {
		results, err := conns[i].Exec(ctx, ask).ReadAll()
		if err != nil {
			return err
		}
		session := string(results[1].Rows[0][0])
		hasMoved := sessions[i] != "" && sessions[i] != session
		if sessions[i] = session; hasMoved || sessions[0] == sessions[1] {
			return errPooled
		}
	}
	return nil
}

// setSearchPathLater takes search_path out of the start of a connection, where a pooler refuses it.
func setSearchPathLater(config *pgconn.Config) {
	path, isGiven := config.RuntimeParams["search_path"]
	if !isGiven {
		return
	}
	delete(config.RuntimeParams, "search_path")
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		return conn.ExecParams(ctx, `SELECT set_config('search_path', $1, false)`, [][]byte{[]byte(path)}, nil, nil, nil).Read().Err
	}
}
