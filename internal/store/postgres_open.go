package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"podline/migrations"
)

const (
	// Every query was made for an index, and a plan that is chosen while a table is small must not scan it, or copy it, once it is large.
	postgresSettings = `SET enable_seqscan = off; SET enable_mergejoin = off; SET enable_material = off;
		SET random_page_cost = 1.1; SET jit = off; SET work_mem = '32MB'`

	// The server notices in seconds, and not in hours, that a replica's node is lost.
	postgresKeepAlive = `SET tcp_keepalives_idle = 4; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3; SET tcp_user_timeout = 10000`

	// The server ends the session of a replica that has frozen or been cut off, and so frees its locks.
	postgresWriterSettings = `SET idle_session_timeout = '10s'; SET idle_in_transaction_session_timeout = '10s'; SET enable_hashjoin = off`

	postgresReaders = 6
	connectTimeout  = 5 * time.Second
)

func openPostgres(ctx context.Context, address string, options Options, tell func(news)) (*postgres, error) {
	config, err := postgresConfig(address)
	if err != nil {
		return nil, err
	}
	if err := checkSessions(ctx, &config.Config); err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // the random part is what tells replicas apart
	p := &postgres{options: options, replica: host + "/" + strings.ToLower(rand.Text()[:8])}

	p.readers = stdlib.OpenDB(*config, stdlib.OptionAfterConnect(applySettings))
	p.readers.SetMaxOpenConns(postgresReaders)
	p.readers.SetMaxIdleConns(postgresReaders)
	p.readers.SetConnMaxIdleTime(time.Minute)
	// A ping takes its caller's context, and if that ended it would close the connection that holds the locks.
	noPing := stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false })
	p.writer = stdlib.OpenDB(*config, stdlib.OptionAfterConnect(p.startWriting), noPing)
	p.writer.SetMaxOpenConns(1)

	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	p.stop = stop
	if err := p.start(ctx, running, config, tell); err != nil {
		return nil, errors.Join(err, p.disconnect())
	}
	return p, nil
}

func (p *postgres) start(ctx, running context.Context, config *pgx.ConnConfig, tell func(news)) error {
	if err := p.prepare(ctx); err != nil {
		return err
	}
	if err := p.readHolders(ctx); err != nil {
		return err
	}
	listener, err := p.connectListener(ctx, config)
	if err != nil {
		return err
	}
	p.background.Go(func() { p.listen(running, listener, config, tell) })
	p.background.Go(func() { p.showLife(running) })
	p.background.Go(func() { p.watchOthers(running) })
	return nil
}

func postgresConfig(address string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, errAddress
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "podline"
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	setSearchPathLater(&config.Config)
	config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	// A server that vanishes is noticed in seconds, and not in the system's minutes.
	keepAlive := net.KeepAliveConfig{Enable: true, Idle: 4 * time.Second, Interval: 2 * time.Second, Count: 3}
	config.DialFunc = (&net.Dialer{KeepAliveConfig: keepAlive, Control: limitUnacknowledged}).DialContext
	return config, nil
}

func applySettings(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, postgresSettings+"; "+postgresKeepAlive)
	return err
}

// startWriting makes each new connection of the writer ready.
func (p *postgres) startWriting(ctx context.Context, conn *pgx.Conn) error {
	join := fmt.Sprintf(`SELECT pg_advisory_lock_shared(%d)`, p.writersKey())
	_, err := conn.Exec(ctx, strings.Join([]string{postgresSettings, postgresKeepAlive, postgresWriterSettings, join}, "; "))
	if err == nil {
		err = p.retake(ctx, conn)
	}
	if err != nil {
		return errors.Join(err, conn.Close(ctx))
	}
	return nil
}

func (p *postgres) disconnect() error {
	p.stop()
	p.background.Wait()
	return errors.Join(p.readers.Close(), p.writer.Close())
}

// Why a PostgreSQL database is refused.
var (
	errOldServer = errors.New("it needs PostgreSQL 14 or later")
	errOlder     = errors.New("it is of an older Podline; upgrade podline serve first, or use the same version as it")
	errNotEmpty  = errors.New("it holds another program's tables; give Podline a database of its own, or a schema with ?search_path=NAME")
)

// postgresVersions is where goose keeps the schema's version. Its name marks the schema as Podline's.
const postgresVersions = "podline_migrations"

// prepare checks that the schema is empty or Podline's, and brings it up to date.
func (p *postgres) prepare(ctx context.Context) error {
	conn, err := p.readers.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var server int
	err = conn.QueryRowContext(ctx, `SELECT current_setting('server_version_num')::int, coalesce(current_schema(), '')`).Scan(&server, &p.schema)
	switch {
	case err != nil:
		return err
	case server < 140000:
		return errOldServer
	case p.schema == "":
		return p.refusedSchema(ctx, conn)
	}

	// Replicas that start together take turns. If this fails, closing the database ends the turn.
	turn := hash("podline", p.schema, "upgrade")
	if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock($1)`, turn); err != nil {
		return err
	}
	if err := p.identify(ctx, conn); err != nil {
		return err
	}
	if err := p.upgrade(ctx, conn); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, `SELECT pg_advisory_unlock($1)`, turn)
	return err
}

// upgrade leaves that to the servers if this is a command that only reads, since they may be of an older version.
func (p *postgres) upgrade(ctx context.Context, conn *sql.Conn) error {
	if !p.options.MustExist {
		err := migrate(ctx, p.readers, goose.DialectPostgres, migrations.Postgres, goose.WithTableName(postgresVersions))
		if err != nil {
			return cmp.Or(p.refusedSchema(ctx, conn), err)
		}
		return nil
	}
	version, known, err := schemaVersion(ctx, postgresQuerier{conn}, postgresVersions, migrations.Postgres)
	if err == nil && version < known {
		return errOlder
	}
	return err
}

// refusedSchema says what to run if the user may not create tables where its search_path leads, and is otherwise nil.
func (p *postgres) refusedSchema(ctx context.Context, conn *sql.Conn) error {
	const ask = `SELECT quote_ident(current_user), quote_ident(name), to_regnamespace(quote_ident(name)) IS NOT NULL,
			coalesce(has_schema_privilege(current_schema(), 'CREATE'), false)
		FROM coalesce(current_schema(), (parse_ident(regexp_replace(current_setting('search_path'), '.*,', '')))[1]) AS name`
	var user, schema string
	var exists, mayCreate bool
	switch err := conn.QueryRowContext(ctx, ask).Scan(&user, &schema, &exists, &mayCreate); {
	case err != nil || mayCreate:
		return err
	case !exists:
		return fmt.Errorf("it has no schema %[1]s. As the database's owner, run: CREATE SCHEMA %[1]s AUTHORIZATION %[2]s", schema, user)
	}
	return fmt.Errorf("this user may not create tables in it. As the schema's owner, run: GRANT USAGE, CREATE ON SCHEMA %s TO %s", schema, user)
}

func (p *postgres) identify(ctx context.Context, conn *sql.Conn) error {
	var tables, versioned int
	err := conn.QueryRowContext(ctx, `SELECT count(*), count(*) FILTER (WHERE tablename = $2) FROM pg_tables WHERE schemaname = $1`,
		p.schema, postgresVersions).Scan(&tables, &versioned)
	switch {
	case err != nil:
		return err
	case versioned > 0:
		return checkVersion(ctx, postgresQuerier{conn}, postgresVersions, migrations.Postgres, 1)
	case tables > 0:
		return errNotEmpty
	case p.options.MustExist:
		return fmt.Errorf("%w: nothing has been recorded there", fs.ErrNotExist)
	}
	return nil
}
