package backend

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/base/refusal"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/store"
	"podline/internal/store/stored"
	"podline/internal/store/storetest"
)

// A tester is a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
	Cleanup(func())
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// A fixture is a History in a real file, with a clock that a test moves.
type fixture struct {
	*Backend
	admin *View
	path  string
	time  atomic.Int64
	log   bytes.Buffer
}

var epoch = time.Date(2027, time.March, 1, 12, 0, 0, 0, time.UTC)

func openAt(t tester, path string, options store.Options, mutes ...stored.Mute) *fixture {
	t.Helper()
	f := &fixture{path: path}
	f.set(epoch)
	quiet := slog.New(slog.DiscardHandler)
	options.Now, options.Logger = func() time.Time { return time.UnixMilli(f.time.Load()).UTC() }, quiet
	s, err := store.Open(t.Context(), path, options)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	f.Backend = New(s, Options{Mutes: mutes, Logger: slog.New(slog.NewTextHandler(&f.log, nil))})
	f.admin = f.As(access.Unrestricted("admin"))
	return f
}

func open(t *testing.T, mutes ...stored.Mute) *fixture {
	t.Helper()
	return openAt(t, storetest.Address(t), store.Options{}, mutes...)
}

func (f *fixture) set(now time.Time) { f.time.Store(now.UnixMilli()) }

// An input is what a file holds.
type input struct {
	observations []observation.Observation
	now          time.Time
}

func read(t tester, inputs ...importer.Input) input {
	t.Helper()
	observations, report, err := importer.ReadAll(t.Context(), inputs, importer.Options{})
	must(t, err)
	return input{observations, report.Now}
}

func readFile(t tester, path string) input {
	t.Helper()
	inputs, err := importer.Files([]string{path}, nil)
	must(t, err)
	return read(t, inputs...)
}

var recordingNames = []string{"cases", "faults", "ordinary", "night", "day"}

// recordings holds those that have been read, which is most of what a test would cost.
var recordings = map[string]input{}

func recording(t tester, name string) input {
	t.Helper()
	if _, ok := recordings[name]; !ok {
		recordings[name] = readFile(t, "../../../test/recordings/"+name+"/recording.jsonl.gz")
	}
	return recordings[name]
}

func (f *fixture) with(t tester, in input) *fixture {
	t.Helper()
	must(t, f.Import(t.Context(), stored.SourceOf(in.observations, in.now)))
	if f.log.Len() > 0 {
		t.Fatalf("%s", &f.log)
	}
	return f
}

func (f *fixture) load(t tester, q history.Query) *history.Page {
	t.Helper()
	page, err := f.admin.History.Load(t.Context(), q)
	must(t, err)
	return page
}

func (f *fixture) export(t tester, q history.Query) []byte {
	t.Helper()
	var out bytes.Buffer
	must(t, f.admin.History.WriteJSON(t.Context(), &out, q))
	return out.Bytes()
}

func asking(subjects ...document.Subject) history.Query {
	return history.Query{Request: document.Request{Subjects: subjects}, Logs: true}
}

func pretty(t tester, value any) string {
	t.Helper()
	encoded, err := json.MarshalIndent(value, "", " ")
	must(t, err)
	return string(encoded)
}

// same fails if two values' JSON differs.
func same(t tester, what string, got, want any) {
	t.Helper()
	if a, b := pretty(t, got), pretty(t, want); a != b {
		t.Fatalf("%s differs (-want +got):\n%.6000s", what, cmp.Diff(b, a))
	}
}

func codesOf(findings []diagnose.Finding) []string {
	var codes []string
	for _, f := range findings {
		codes = append(codes, f.Code)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

func wantRefusal(t *testing.T, err, kind error, field string) {
	t.Helper()
	if refused, ok := errors.AsType[*refusal.Error](err); !ok || !errors.Is(err, kind) || refused.Field != field {
		t.Errorf("got %#v, want %q about %q", err, kind, field)
	}
}

// A member is a Viewer with rights in one namespace.
type member struct {
	name, namespace string
	logs, nodes     bool
}

func (m member) Name() string        { return m.name }
func (member) IsAdministrator() bool { return false }
func (m member) SeesPods(_ context.Context, _, namespace string) bool {
	return namespace != "" && namespace == m.namespace
}
func (m member) SeesLogs(ctx context.Context, cluster, namespace string) bool {
	return m.logs && m.SeesPods(ctx, cluster, namespace)
}
func (m member) SeesKind(context.Context, string, string, string) bool { return m.nodes }
func (m member) SeesNodes(context.Context, string) bool                { return m.nodes }
