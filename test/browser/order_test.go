package browser

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"podline/internal/access/auth"
	"podline/internal/app/backend"
	"podline/internal/server"
	"podline/internal/store"
	"podline/internal/store/stored"
	"podline/test/harness"
	"podline/test/script"
)

// serveScripts serves from this process, so that a test decides when the history changes.
func serveScripts(t *testing.T) (site string, add func(text string)) {
	now := func() time.Time { return script.Start.Add(time.Hour) }
	database, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "podline.db"), store.Options{Now: now})
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, database.Close()) })
	past := backend.New(database, backend.Options{})
	gate, err := auth.New(auth.Config{})
	harness.Must(t, err)
	web := httptest.NewServer(gate.Wrap(server.New(server.Config{Backend: past, Now: now, Metrics: http.NotFoundHandler()})))
	t.Cleanup(web.Close)
	return web.URL, func(text string) {
		s := script.Run(t, text)
		harness.Must(t, past.Import(t.Context(), stored.SourceOf(s.Observations, s.Now)))
	}
}

func TestALiveChangeKeepsTheOverviewsOrder(t *testing.T) {
	const (
		names = "[...document.querySelectorAll('#entries .who a')].map((a) => a.textContent).join()"
		once  = "pod once\n0s start\n10s exit 1\n11s start\n"
		loop  = "pod loop\n0s start\n10s exit 1\n11s start\n20s exit 1\n21s backoff 10\n31s start\n40s exit 1\n41s backoff 20\n" +
			"61s start\n70s exit 1\n71s backoff 40\n100s now"
	)
	site, add := serveScripts(t)
	add(once + "100s now")
	b := open(t, site)
	b.visit("/")
	b.shows("#live", "Live")
	b.until("%s === 'once'", names)

	add(once + loop)
	b.shows("#entries", "loop")
	if got := evaluate[string](b, names); got != "once,loop" {
		t.Errorf("after the change the rows are %s, want the new one last", got)
	}
	b.visit("/")
	if got := evaluate[string](b, names); got != "loop,once" {
		t.Errorf("on a new visit the rows are %s, want the worst first", got)
	}
}
