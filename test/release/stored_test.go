package release

import (
	"bytes"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"podline/internal/store/storetest"
	"podline/test/harness"
)

func (r release) wantDatabaseWhole(t *testing.T, in installation) {
	exported := harness.Run(t, "export", "--db", in.address, "-n", "released", "--logs")
	r.wantWhole(t, exported, in.prefix+"export.json.gz")
	if !bytes.Contains(exported, []byte("cannot open the ledger")) {
		t.Error("the captured log is lost")
	}

	podline := harness.Serve(t, "--no-cluster", "--db", in.address)
	r.wantWhole(t, podline.Get("/api/v1/incidents/"+in.incident+"?logs=true"), in.prefix+"incident.json.gz")
	wantIn(t, "the incident's page", podline.Get("/incidents/"+in.incident), "Web restarts", "Seen during the release.")
	harness.Eventually(t, harness.Patience, func() error { // the summaries may be made anew
		return lacks("the lists", append(podline.Get("/api/v1/pods?from=2020-01-01"), podline.Get("/api/v1/findings?from=2020-01-01")...),
			`"crasher"`, `"app-crash"`, `"liveness-kill"`)
	})
}

func TestDatabasesOpenWhole(t *testing.T) {
	t.Run(first.commit, func(t *testing.T) {
		first.wantDatabaseWhole(t, installation{address: first.database(t), incident: first.incident})
	})
	onBothEngines(t, func(t *testing.T, in installation) {
		harness.Serve(t, "--no-cluster", "--db", in.address).Stop() // only a server upgrades PostgreSQL
		second.wantDatabaseWhole(t, in)
	})
}

func TestACopyOfADatabaseIsWhole(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, address func(testing.TB) string) {
		forEach(t, func(t *testing.T, r release) {
			copied := address(t)
			harness.Run(t, "copy", r.database(t), copied)
			r.wantDatabaseWhole(t, installation{address: copied, incident: r.incident})
		})
	})
}

func TestAnImportedRolloutOpensWhole(t *testing.T) {
	path := first.unpack(t, "imported.db.gz")
	first.wantWhole(t, harness.Run(t, "export", "--db", path, "-n", "cases"), "imported.json.gz")
	podline := harness.Serve(t, "--no-cluster", "--db", path)
	wantIn(t, "the list of incidents", podline.Get("/api/v1/incidents"), "A blind rollout and a crash loop")
}

func TestVitalsAndSignInsAreKept(t *testing.T) {
	onBothEngines(t, func(t *testing.T, in installation) {
		const user = "test-user2@zitadel.ch"
		// A session is bound to its provider's address, where nothing is asked.
		podline := harness.Serve(t, "--no-cluster", "--db", in.address, "--base-url", "http://localhost", "--admin", user,
			"--oidc-issuer", "http://127.0.0.1:18101", "--oidc-client-id", "web")
		if _, err := podline.Fetch("/api/v1/incidents"); err == nil {
			t.Error("it asks for no sign-in")
		}
		podline.Header = http.Header{"Cookie": {"podline_session=" + in.session}}
		wantIn(t, "a page", podline.Get("/incidents"), user)

		exported := harness.Run(t, "export", "--db", in.address, "-n", "released")
		second.wantObservations(t, exported, in.prefix+"export.json.gz", "series", "usage", "probeCount")
	})
}

// wantObservations wants today's document to have as many observations of some types as a released one.
func (r release) wantObservations(t *testing.T, today []byte, released string, types ...string) {
	t.Helper()
	count := func(document []byte, member string) (n int) {
		for _, o := range parse(t, document)["observations"].([]any) {
			if o.(object)[member] != nil {
				n++
			}
		}
		return n
	}
	for _, member := range types {
		if got, want := count(today, member), count(r.read(t, released), member); got != want || want == 0 {
			t.Errorf("%d observations have a %s, and %d had", got, member, want)
		}
	}
}

func TestFilesOpenWhole(t *testing.T) {
	forEach(t, func(t *testing.T, r release) {
		for file, released := range map[string]string{"export.json.gz": "export.json.gz", "recording.jsonl.gz": "recording.json.gz"} {
			r.wantWhole(t, harness.Run(t, "explain", "-o", "json", r.path(file)), released, "Observations")

			imported := filepath.Join(t.TempDir(), "imported.db")
			harness.Run(t, "import", "--db", imported, r.path(file))
			r.wantWhole(t, harness.Run(t, "export", "--db", imported, "-n", "released", "--logs"), released)
		}
	})
	const redacted = "redacted.json.gz"
	second.wantWhole(t, harness.Run(t, "explain", "-o", "json", second.path(redacted)), redacted, "Observations")
}

// A publication, as for a blue/green upgrade, refuses every change to a table that has no key.
func TestAPublishedDatabaseUpgradesAndRecords(t *testing.T) {
	address := second.restore(t, storetest.Postgres(t))
	storetest.Exec(t, address, `DO $$ BEGIN
		EXECUTE format('CREATE PUBLICATION %I FOR TABLE %s', current_schema(),
			(SELECT string_agg(quote_ident(tablename), ', ') FROM pg_tables WHERE schemaname = current_schema()));
	END $$`)
	defer storetest.Exec(t, address, `DO $$ BEGIN EXECUTE format('DROP PUBLICATION %I', current_schema()); END $$`)

	u := startUpgrade(t, address)
	u.pass(time.Minute, nil)
	u.deliver()
	storetest.Exec(t, address, `DO $$ DECLARE keyless text; BEGIN
		SELECT string_agg(relname, ', ') INTO keyless FROM pg_class c
		WHERE relkind = 'r' AND relnamespace = to_regnamespace(current_schema())
			AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary);
		ASSERT keyless IS NULL, 'these tables have no key: ' || keyless;
	END $$`)
}
