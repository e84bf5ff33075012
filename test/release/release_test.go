// Package release checks that what each release promised and stored still works.
package release

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podline/internal/store/storetest"
	"podline/test/harness"
)

// A release has a folder in testdata, named after its commit.
type release struct {
	commit   string
	incident string // the ID of the one in its SQLite file
}

var (
	first    = release{"554a73d", "ece6s4zsy6274c66zdj3beig25"}
	second   = release{"2631be1", "u62sw7bch3v2qyshtcdj3kd6na"}
	releases = []release{first, second}
)

func forEach(t *testing.T, test func(*testing.T, release)) {
	for _, r := range releases {
		t.Run(r.commit, func(t *testing.T) { test(t, r) })
	}
}

func (r release) path(name string) string {
	return harness.Root("test", "release", "testdata", r.commit, name)
}

func (r release) read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(r.path(name))
	harness.Must(t, err)
	if filepath.Ext(name) != ".gz" {
		return content
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(content))
	harness.Must(t, err)
	content, err = io.ReadAll(unzipped)
	harness.Must(t, err)
	return content
}

// unpack returns a copy of one of its SQLite files.
func (r release) unpack(t *testing.T, name string) string {
	path := filepath.Join(t.TempDir(), "podline.db")
	harness.Must(t, os.WriteFile(path, r.read(t, name), 0o600))
	return path
}

func (r release) database(t *testing.T) string { return r.unpack(t, "podline.db.gz") }

// restore loads its PostgreSQL dump into the empty schema at an address.
func (r release) restore(t *testing.T, address string) string {
	parsed, err := url.Parse(address)
	harness.Must(t, err)
	storetest.Exec(t, address, strings.ReplaceAll(string(r.read(t, "postgres.sql.gz")), "released_schema", parsed.Query().Get("search_path")))
	return address
}

// An installation is a database of the second release. Its two recorded the same minutes side by side.
type installation struct {
	address           string
	prefix            string // of the names of its files
	incident, session string
}

func onBothEngines(t *testing.T, test func(*testing.T, installation)) {
	t.Run("sqlite", func(t *testing.T) {
		test(t, installation{second.database(t), "", second.incident, "SFPGZXDGOFTY3FLZSYOUZNTITO"})
	})
	t.Run("postgres", func(t *testing.T) {
		test(t, installation{second.restore(t, storetest.Postgres(t)), "postgres-", "zsgqawfoqzyi7hr7knh7ac6riq", "AKPFEMC5XF6WQMWTDUYZXJL7AH"})
	})
}

type object = map[string]any

func parse(t *testing.T, text []byte) object {
	t.Helper()
	var parsed object
	harness.Must(t, json.Unmarshal(text, &parsed))
	return parsed
}

// lacks returns an error if a text lacks one of some words.
func lacks(what string, text []byte, words ...string) error {
	for _, word := range words {
		if !bytes.Contains(text, []byte(word)) {
			return fmt.Errorf("%q is not in %s: %.600s", word, what, text)
		}
	}
	return nil
}

func wantIn(t *testing.T, what string, text []byte, words ...string) {
	t.Helper()
	if err := lacks(what, text, words...); err != nil {
		t.Error(err)
	}
}

// holds reports whether a JSON value has all that another has. It may have more members, and more items in any order.
func holds(today, released any) bool {
	switch released := released.(type) {
	case object:
		members, _ := today.(object)
		for name, value := range released {
			if !holds(members[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := today.([]any)
		isLost := func(old any) bool {
			return !slices.ContainsFunc(items, func(item any) bool { return holds(item, old) })
		}
		return !slices.ContainsFunc(released, isLost)
	}
	if text, _ := released.(string); strings.Contains(text, secret) || strings.Contains(text, "$PW@") {
		return today != nil // it is masked
	}
	return today == released
}

// facts is the part of a document that a better rule or wording does not change.
type facts struct {
	Pods []struct {
		Name, UID  string
		Containers []struct {
			Name string
			Runs []struct {
				StartedAt, EndedAt, Cause, Log string
				ExitCode                       int
			}
		}
	}
	Services     []struct{ Name string }
	Findings     []struct{ Code string }
	Observations []object `json:",omitempty"`
}

func factsIn(t *testing.T, document []byte) object {
	t.Helper()
	var found facts
	harness.Must(t, json.Unmarshal(document, &found))
	encoded, err := json.Marshal(found)
	harness.Must(t, err)
	return parse(t, encoded)
}

// wantWhole wants today's document to have the facts of a released one, but for some of its lists.
func (r release) wantWhole(t *testing.T, today []byte, released string, except ...string) {
	t.Helper()
	got, want := factsIn(t, today), factsIn(t, r.read(t, released))
	if want["Pods"] == nil || want["Findings"] == nil {
		t.Fatalf("%s has no pods or no findings", released)
	}
	for name, list := range want {
		items, _ := list.([]any)
		for _, item := range items {
			if !slices.Contains(except, name) && !holds(got[name], []any{item}) {
				t.Errorf("one of the %s in %s is lost: %.600s", name, released, fmt.Sprint(item))
			}
		}
	}
}
