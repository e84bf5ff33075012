package store

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"testing"
)

func execute(t *testing.T, path, statements string) {
	t.Helper()
	db := pool(path, "mode=rwc", "", 1)
	_, err := db.ExecContext(t.Context(), statements)
	must(t, errors.Join(err, db.Close()))
}

func TestRefusedFilesAreLeftUntouched(t *testing.T) {
	tests := map[string]struct {
		make func(t *testing.T, path string)
		want error
	}{
		"text": {func(t *testing.T, path string) {
			must(t, os.WriteFile(path, bytes.Repeat([]byte("apiVersion: v1\n"), 100), 0o600))
		}, ErrForeign},
		"one line":                  {func(t *testing.T, path string) { must(t, os.WriteFile(path, []byte("x"), 0o600)) }, ErrForeign},
		"another program's tables":  {func(t *testing.T, path string) { execute(t, path, `CREATE TABLE songs (title)`) }, ErrForeign},
		"another program's ID only": {func(t *testing.T, path string) { execute(t, path, `PRAGMA application_id = 7`) }, ErrForeign},
		"newer": {func(t *testing.T, path string) {
			must(t, open(t, path, Options{}).Close())
			execute(t, path, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)`)
		}, ErrNewer},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			test.make(t, path)
			before, err := os.ReadFile(path)
			must(t, err)
			if _, err := Open(t.Context(), path, Options{Serve: true}); !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
				t.Error("the file changed")
			}
		})
	}
}

func TestMustExistCreatesNothing(t *testing.T) {
	path := tempPath(t)
	if _, err := Open(t.Context(), path, Options{MustExist: true}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the file was created")
	}
}

func TestOnlyASecondServeIsRefused(t *testing.T) {
	path := tempPath(t)
	first := open(t, path, Options{Serve: true})
	if _, err := Open(t.Context(), path, Options{Serve: true}); !errors.Is(err, ErrInUse) {
		t.Errorf("a second serve: got %v", err)
	}
	record(t, open(t, path, Options{}), status("web", 1))
	if len(latest(t, first)) != 1 {
		t.Error("serve does not see what another command wrote")
	}
	must(t, first.Close())
	open(t, path, Options{Serve: true})
}

func TestBackupWhileRecordingRestores(t *testing.T) {
	path, backup := tempPath(t), tempPath(t)
	s := open(t, path, Options{Serve: true})
	record(t, s, status("web", 1))
	must(t, Backup(t.Context(), path, backup))
	record(t, s, status("db", 2))
	if err := Backup(t.Context(), path, backup); !errors.Is(err, fs.ErrExist) {
		t.Errorf("overwriting: got %v", err)
	}

	restored := open(t, backup, Options{Serve: true})
	if got := latest(t, restored); len(got) != 1 || got[0].Subject.Name != "web" {
		t.Errorf("restored %+v", got)
	}
	if count(t, restored, `pragma_auto_vacuum WHERE auto_vacuum = 2`) != 1 {
		t.Error("the restored database could not give space back")
	}
}
