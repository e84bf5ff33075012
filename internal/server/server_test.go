package server_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"podline/internal/access/auth"
	"podline/internal/app/backend"
	"podline/internal/importer/demo"
	"podline/internal/observation"
	"podline/internal/server"
	"podline/internal/store"
	"podline/internal/store/stored"
	"podline/internal/store/storetest"
	"podline/test/script"
)

// site is a Podline on a real database file.
type site struct {
	*httptest.Server
	t       testing.TB
	podline *server.Server
	store   *store.Store
}

func serve(t testing.TB, observations []observation.Observation, now time.Time, adjust ...func(*server.Config)) *site {
	t.Helper()
	database, err := store.Open(t.Context(), storetest.Address(t), store.Options{Now: func() time.Time { return now }})
	must(t, err)
	t.Cleanup(func() { must(t, database.Close()) })
	config := server.Config{Backend: backend.New(database, backend.Options{}), Now: database.Now, Ready: func() bool { return true },
		Metrics: http.NotFoundHandler()}
	must(t, config.Backend.Import(t.Context(), stored.SourceOf(observations, now)))
	for _, change := range adjust {
		change(&config)
	}
	gate, err := auth.New(auth.Config{BaseURL: config.BaseURL})
	must(t, err)
	s := &site{t: t, podline: server.New(config), store: database}
	s.Server = httptest.NewServer(gate.Wrap(s.podline))
	t.Cleanup(s.Close)
	s.Client().CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return s
}

// cases is the demo's first recording, which is read only once.
var cases struct {
	observations []observation.Observation
	now          time.Time
}

func serveDemo(t testing.TB, adjust ...func(*server.Config)) *site {
	t.Helper()
	if cases.observations == nil {
		var err error
		cases.observations, cases.now, err = demo.Read(t.Context())
		must(t, err)
	}
	return serve(t, cases.observations, cases.now, adjust...)
}

func serveScript(t testing.TB, text string) *site {
	t.Helper()
	s := script.Run(t, text)
	return serve(t, s.Observations, s.Now)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (s *site) do(method, path, contentType, body string) answer {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Content-Type", contentType)
	response, err := s.Client().Do(request)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return answer{response.StatusCode, response.Header, string(text)}
}

func (s *site) get(path string) answer { return s.do(http.MethodGet, path, "", "") }

func (s *site) send(method, path, body string) answer {
	return s.do(method, path, "application/json", body)
}

func (s *site) submit(path string, form url.Values) answer {
	return s.do(http.MethodPost, path, "application/x-www-form-urlencoded", form.Encode())
}

// expect checks the status, and that the body holds each of the texts.
func (a answer) expect(t testing.TB, status int, texts ...string) answer {
	t.Helper()
	if a.status != status {
		t.Fatalf("the status is %d, want %d: %.500s", a.status, status, a.body[max(strings.Index(a.body, "<main"), 0):])
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			t.Errorf("the answer lacks %q", text)
		}
	}
	return a
}

func (a answer) lacks(t testing.TB, texts ...string) answer {
	t.Helper()
	for _, text := range texts {
		if i := strings.Index(a.body, text); i >= 0 {
			t.Errorf("the answer holds %q: %.200s", text, a.body[max(i-80, 0):])
		}
	}
	return a
}

func decode[T any](t testing.TB, a answer) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(a.body), &value))
	return value
}

const wrongPort = "wrong-port-59b4d945c-wjmhs"
