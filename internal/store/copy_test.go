package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/store/storetest"
)

func columnsByTable(t *testing.T, s *Store, tables string) map[string][]string {
	names, err := all(t.Context(), s.readers, scalar[string], tables)
	must(t, err)
	found := map[string][]string{}
	for _, table := range names {
		found[table], err = all(t.Context(), s.readers, scalar[string], s.dialect.columnsOf, table)
		must(t, err)
		slices.Sort(found[table])
	}
	return found
}

func TestTheSchemasAgreeAndEveryTableIsCopied(t *testing.T) {
	file := columnsByTable(t, open(t, storetest.File(t), Options{}), `SELECT name FROM sqlite_schema WHERE type = 'table'`)
	server := columnsByTable(t, open(t, storetest.Postgres(t), Options{}), `SELECT CAST(tablename AS text) FROM pg_tables WHERE schemaname = current_schema()`)
	server["incidents"] = slices.DeleteFunc(server["incidents"], func(column string) bool { return column == "rowid" })
	own := []string{"settings", "locks", "goose_db_version", postgresVersions, "sqlite_sequence"}
	for _, tables := range []map[string][]string{file, server} {
		for table := range tables {
			if slices.Contains(own, table) || strings.HasPrefix(table, "search") {
				continue
			}
			if !slices.Equal(file[table], server[table]) {
				t.Errorf("%s has %v on SQLite and %v on PostgreSQL", table, file[table], server[table])
			}
			if !slices.Contains(copiedTables, table) && table != "sessions" {
				t.Errorf("%s is missing from copiedTables", table)
			}
		}
	}
}

// dump returns every row of the tables, in one form for both engines.
func dump(t *testing.T, s *Store, columns map[string][]string) []string {
	var lines []string
	for _, table := range copiedTables {
		must(t, each(t.Context(), s.readers, selectFrom(table, columns[table]), nil, func(rows *sql.Rows) error {
			values, targets := make([]any, len(columns[table])), make([]any, len(columns[table]))
			for i := range values {
				targets[i] = &values[i]
			}
			err := rows.Scan(targets...)
			lines = append(lines, strings.NewReplacer("true", "1", "false", "0").Replace(fmt.Sprint(table, values)))
			return err
		}))
	}
	slices.Sort(lines)
	return lines
}

func TestACopyThereAndBackChangesNothing(t *testing.T) {
	original := open(t, storetest.File(t), Options{})
	columns := columnsByTable(t, original, `SELECT name FROM sqlite_schema WHERE type = 'table'`)
	record(t, original, zigzag(0, 300)...)
	fill(t, original, "web-", 3, true, crash(stored.Period{From: epoch}))
	incident := stored.Incident{ID: "a", Title: "Checkout", About: []byte("{}")}
	must(t, original.SaveIncident(t.Context(), incident, stored.Contents{Document: []byte{1}, Observations: []byte{}}))
	must(t, original.Dispatch(t.Context(), stored.Dispatch{Messages: []stored.Message{{Receiver: "slack", Body: []byte("{}")}}}))
	want := dump(t, original, columns)
	key, err := original.FingerprintKey(t.Context())
	must(t, err)

	copies := []*Store{original, open(t, storetest.Postgres(t), Options{}), open(t, storetest.File(t), Options{})}
	for i, to := range copies[1:] {
		var progress CopyProgress
		must(t, copies[i].CopyTo(t.Context(), to, func(p CopyProgress) { progress = p }))
		if got := dump(t, to, columns); !slices.Equal(got, want) || progress.Done != progress.Total {
			t.Errorf("copy %d has %d rows of %d, or others; its progress is %+v", i+1, len(got), len(want), progress)
		}
	}
	for _, s := range copies[1:] {
		if found, err := s.Search(t.Context(), "web-1", stored.Scopes{All: true}, 10); len(found) != 1 {
			t.Errorf("the search found %v, %v", found, err)
		}
		if got, err := s.FingerprintKey(t.Context()); !slices.Equal(got, key) {
			t.Errorf("the key changed, so every value would seem edited: %v", err)
		}
		// New rows must not take the IDs of copied ones.
		o := status("new", 1)
		o.Subject.Namespace = "new"
		must(t, s.Import(t.Context(), stored.SourceOf([]observation.Observation{o}, epoch)))
		must(t, s.Dispatch(t.Context(), stored.Dispatch{Messages: []stored.Message{{Receiver: "slack", Body: []byte("{}")}}}))
	}
}

func TestACopyIsWholeOrNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, address string) {
		from, to := open(t, storetest.File(t), Options{}), open(t, address, Options{Now: func() time.Time { return epoch }})
		record(t, from, status("web", 1))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		if err := from.CopyTo(ctx, to, func(CopyProgress) { stop() }); err == nil || count(t, to, "scopes") > 0 {
			t.Errorf("a copy that was stopped gave %v, and left %d rows", err, count(t, to, "scopes"))
		}
		record(t, to, status("db", 1))
		if err := from.CopyTo(t.Context(), to, func(CopyProgress) {}); !errors.Is(err, ErrOccupied) || len(latest(t, to)) != 1 {
			t.Errorf("a copy over history gave %v", err)
		}
	})
}
