// Package store keeps observations, summaries and incidents in a SQLite file or in PostgreSQL.
// It holds all of Podline's SQL. What to prune and when to summarise is decided elsewhere, through its methods.
//
// Each statement is written once, in what both engines accept, with these liberties:
//   - Parameters are ? or ?N, and each must be used.
//   - A list is one parameter, made by numbers or texts and read with inList.
//   - What stands in double braces is one of the fragments, which each engine writes in its own way.
//   - A plus sign before a column keeps both engines from using its index.
//   - The larger and smaller of some values are greatest and least.
//
// The files that begin with sqlite and postgres hold the rest.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"podline/internal/store/stored"
)

// The limits that apply where Options gives none.
const (
	DefaultMaxSize       = 2 << 30
	DefaultIncidentQuota = 256 << 20
)

// Options says how a database is opened and how large it may grow.
type Options struct {
	// Serve is set for `podline serve`. A file can have only one, and a second
	// fails with ErrInUse; other commands work beside it.
	Serve bool

	// MustExist refuses to create the database, for commands that only read it.
	MustExist bool

	// Browse opens a temporary copy of a file that cannot be written to, such as a read-only backup.
	Browse bool

	MaxSize int64 // bytes of a file, WAL included

	// IncidentQuota is in bytes. By default it is DefaultIncidentQuota, or a
	// quarter of MaxSize if that is less.
	IncidentQuota int64

	Logger *slog.Logger
	Now    func() time.Time
}

func (o Options) withDefaults() Options {
	o.MaxSize = cmp.Or(o.MaxSize, DefaultMaxSize)
	o.IncidentQuota = cmp.Or(o.IncidentQuota, min(DefaultIncidentQuota, o.MaxSize/4))
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.Now == nil {
		o.Now = time.Now
	}
	return o
}

// A Store is an open database. Its methods may be called concurrently.
type Store struct {
	engine
	readers querier
	dialect *dialect
	name    string
	options Options
	memory  memory // for whoever is in a transaction

	queue   *queue
	resumed sync.Map // the clusters that Latest has been asked for
	started sync.Map // the locks under which work has started
	close   func() error

	makeRoom atomic.Pointer[func(context.Context) error]

	listening sync.Mutex
	listeners []func([]stored.Change)
}

// Open opens a database, creating or upgrading it as needed. The address is a file's path or a postgres:// URL.
// A database that is not Podline's, or is from a newer Podline, is refused and left untouched.
func Open(ctx context.Context, address string, options Options) (*Store, error) {
	s := &Store{name: Name(address), options: options.withDefaults()}
	var err error
	switch {
	case isMistyped(address):
		err = errAddress
	case IsPostgres(address):
		s.dialect = &postgresDialect
		s.engine, err = openPostgres(ctx, address, s.options, s.announce)
	default:
		s.dialect = &sqliteDialect
		s.engine, err = openSQLite(ctx, address, s.options)
	}
	if err != nil {
		return nil, fmt.Errorf("database %s: %w", s.name, err)
	}
	s.readers, s.queue = s.engine, newQueue(s.options.walRoom())
	s.memory.forget()
	go s.writeLoop()
	s.close = sync.OnceValue(func() error { return errors.Join(s.queue.close(), s.disconnect()) })
	return s, nil
}

// Close commits what is queued and closes the database.
func (s *Store) Close() error { return s.close() }

// Now is the time by the store's clock.
func (s *Store) Now() time.Time { return s.options.Now() }

// FingerprintKey returns the random key that belongs to this database.
func (s *Store) FingerprintKey(ctx context.Context) ([]byte, error) {
	return one(ctx, s.readers, scalar[[]byte], `SELECT fingerprint_key FROM settings`)
}

// BeforeCommit has a function make room before each commit of what was appended. While it fails, recording waits.
func (s *Store) BeforeCommit(makeRoom func(context.Context) error) { s.makeRoom.Store(&makeRoom) }

// Listen adds a listener, which is told the changes of each commit, by any replica, and must not block.
func (s *Store) Listen(listener func([]stored.Change)) {
	s.listening.Lock()
	defer s.listening.Unlock()
	s.listeners = append(s.listeners, listener)
}

func (s *Store) announce(news news) {
	if len(news.Changes) == 0 {
		return
	}
	s.listening.Lock()
	defer s.listening.Unlock()
	for _, listener := range s.listeners {
		listener(news.Changes)
	}
}
