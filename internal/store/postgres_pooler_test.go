package store

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"podline/internal/store/storetest"
	"podline/test/harness"
)

func TestAPoolThatSharesSessionsIsRefused(t *testing.T) {
	for _, settings := range []string{
		"pool_mode = transaction",
		"pool_mode = transaction\ndefault_pool_size = 1",
		"pool_mode = transaction\nserver_round_robin = 1",
		"pool_mode = statement",
	} {
		address := harness.PgBouncer(t, storetest.Postgres(t), settings)
		address = strings.Replace(address, "search_path=", "statement_cache_capacity=0&default_query_exec_mode=exec&search_path=", 1)
		if _, err := Open(t.Context(), address, Options{}); !errors.Is(err, errPooled) {
			t.Errorf("%q gives %v", settings, err)
		}

		config, err := pgx.ParseConfig(address)
		must(t, err)
		delete(config.RuntimeParams, "search_path")
		another, err := pgx.ConnectConfig(t.Context(), config)
		must(t, err)
		var inherited string
		must(t, another.QueryRow(t.Context(), `SELECT concat_ws(' ', current_setting('enable_seqscan'), current_schema())`).Scan(&inherited))
		if must(t, another.Close(t.Context())); inherited != "on public" {
			t.Errorf("%q leaves the pool's next client with %s", settings, inherited)
		}
	}
}

func TestASchemaOpensThroughAPoolOfSessions(t *testing.T) {
	direct := storetest.Postgres(t)
	pooled := open(t, harness.PgBouncer(t, direct, "pool_mode = session"), Options{})
	key, err := pooled.FingerprintKey(t.Context())
	must(t, err)
	same, err := open(t, direct, Options{MustExist: true}).FingerprintKey(t.Context())
	if must(t, err); string(key) != string(same) {
		t.Error("the pool led to another schema")
	}
}

func TestARefusedUserIsToldWhatToGrant(t *testing.T) {
	address := storetest.Postgres(t)
	config, err := pgx.ParseConfig(address)
	must(t, err)
	name := config.RuntimeParams["search_path"]
	storetest.Exec(t, address, `CREATE ROLE `+name+` LOGIN`)
	t.Cleanup(func() { storetest.Exec(t, address, `DROP OWNED BY `+name+` CASCADE; DROP ROLE `+name) })
	asGuest := strings.Replace(address, "//"+config.User+"@", "//"+name+"@", 1)

	for _, grant := range []string{`SELECT 1`, `GRANT USAGE ON SCHEMA ` + name + ` TO ` + name} {
		storetest.Exec(t, address, grant)
		_, err = Open(t.Context(), asGuest, Options{})
		if err == nil || !strings.HasSuffix(err.Error(), "GRANT USAGE, CREATE ON SCHEMA "+name+" TO "+name) {
			t.Fatalf("after %s: %v", grant, err)
		}
	}
	_, advice, _ := strings.Cut(err.Error(), "run: ")
	storetest.Exec(t, address, advice)
	open(t, asGuest, Options{})
}
