package store

import (
	"context"
	"database/sql"

	"podline/internal/store/stored"
)

// An engine is what SQLite and PostgreSQL each do in their own way.
type engine interface {
	querier
	storage
	locker

	begin(ctx context.Context, turn turn) (transaction, error)

	// execAside runs a statement that depends on no other, and so need not wait for a turn.
	execAside(ctx context.Context, statement string, args ...any) error

	// snapshot calls read with a view of the database that does not change meanwhile.
	snapshot(ctx context.Context, read func(querier) error) error

	disconnect() error
}

// storage is the care of the database's files, which a server takes itself.
type storage interface {
	// Folder is where temporary files go.
	Folder() string

	// Space returns how much the database holds, and how much it may.
	Space(ctx context.Context) (stored.Space, error)

	// ReleaseSpace gives free space back to the file system.
	ReleaseSpace(ctx context.Context) error

	// Checkpoint keeps the write-ahead log from growing without end.
	Checkpoint(ctx context.Context) error

	// pace makes ready for a commit of so many observations.
	pace(ctx context.Context, observations int) error

	// sync has what is committed outlast a power cut.
	sync(ctx context.Context) error

	// measure fills in the sizes.
	measure(ctx context.Context, figures *stored.Figures) error
}

// A locker shares the jobs out among the replicas of one database.
type locker interface {
	// IsShared reports whether the database can have more than one replica.
	IsShared() bool

	// Holders returns who has each lock, or had it last. It is empty unless the database is shared.
	Holders() stored.Holders

	// take returns a context that ends when the lock is lost, or stored.ErrLocked.
	take(ctx context.Context, lock stored.Lock) (context.Context, error)

	holds(lock stored.Lock) bool
}

// A querier is the readers or a transaction.
type querier interface {
	query(ctx context.Context, statement string, args []any, row func(*sql.Rows) error) error
}

// A turn says what a transaction must have to itself.
type turn struct {
	everything bool

	// locks must not be another replica's.
	locks []stored.Lock
}

// A transaction may hold its steps back, to send many at once. A query sees all the steps before it.
type transaction interface {
	querier

	run(step step) error

	// settle runs the steps that were held back, and whatever follows from them.
	settle() error

	// load adds whole rows to a table.
	load(table string, columns []string, rows [][]any) error

	// followsAnother reports whether another process may have removed or moved a subject since this one's last transaction.
	followsAnother() bool

	commit(news news) error

	// end rolls back what was not committed, and lets the next transaction begin.
	end()
}

// A step is a statement whose outcome nobody waits for.
type step struct {
	statement string
	args      []any

	// into takes the statement's one row, if it returns any.
	into []any

	// newID takes the ID of the row that an INSERT adds. SQLite tells that in half the time that RETURNING takes.
	newID *int64

	// then, if it is set, is told whether the statement returned or changed a row.
	then func(found bool) error
}

// news is what a commit has to tell.
type news struct {
	Changes []stored.Change
}

// A dialect is the SQL that cannot be written once for both engines.
type dialect struct {
	// lastOfSeries goes around a condition, to select as selectObservations does the last of each series, in order.
	lastOfSeries [2]string

	// texts has the docid, shelf and text of each row of the search index.
	texts string

	// matching is the condition that a row of search matches a query, which phrases makes.
	matching string
	phrases  func(terms [][]string) string

	saveTexts func(w *writer, texts []text) error

	// columnsOf selects the names of a table's columns.
	columnsOf string

	// continueAfter has a table's next ID follow the IDs that were loaded. It is empty if that needs no asking.
	continueAfter string
}
