package observation

import (
	"slices"
	"strings"
	"testing"
)

func TestMaskHidesSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"cannot connect to postgres://app:PW@db:5432/x":                      "cannot connect to postgres://app:***@db:5432/x",
		"amqp://app:P@/W@mq:5672 refused":                                    "amqp://app:***@mq:5672 refused",
		"cloning https://PW@git.example/x":                                   "cloning https://***@git.example/x",
		"app:PW@tcp(db:3306)/shop":                                           "app:***@tcp(db:3306)/shop",
		"jdbc:postgresql://db:5432/app?user=app&password=PW failed":          "jdbc:postgresql://db:5432/app?*** failed",
		"curl localhost/health?t=PW":                                         "curl localhost/health?***",
		`command timed out: "redis-cli -x "PW" ping" timed out after 1s`:     `command timed out: "***" timed out after 1s`,
		"command \"sh -c a\nPW\" timed out":                                  `command "***" timed out`,
		"Exec lifecycle hook ([sh -c x PW]) for Container \"app\" failed":    `Exec lifecycle hook ([***]) for Container "app" failed`,
		"error: command 'sh -c x 'PW'' exited with 1: no":                    "error: command '***' exited with 1: no",
		"loading\nDB_PASSWORD=PW\ndone":                                      "loading\nDB_PASSWORD=***\ndone",
		"PGPASSWORD='P W' psql":                                              "PGPASSWORD=*** psql",
		"Server=db;User Id=sa;Password=PW;":                                  "Server=db;User Id=sa;Password=***;",
		"clientSecret=PW apiKey=PW":                                          "clientSecret=*** apiKey=***",
		`{"password":"PW","user":"app"}`:                                     `{"password":"***","user":"app"}`,
		"  password: PW":                                                     "  password: ***",
		"X-Api-Key: PW":                                                      "X-Api-Key: ***",
		"check --db-password PW --host db":                                   "check --db-password *** --host db",
		"Authorization: Bearer PW":                                           "Authorization: Bearer ***",
		"sent bearer abc.PW":                                                 "sent bearer ***",
		"mysqladmin -uroot -pPW ping":                                        "mysqladmin -uroot -p*** ping",
		"curl -u admin:PW localhost":                                         "curl -u admin:*** localhost",
		"got eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.PW":                           "got ***",
		"-----BEGIN RSA PRIVATE KEY-----\nPW\n-----END RSA PRIVATE KEY-----": "-----BEGIN RSA PRIVATE KEY-----***-----END RSA PRIVATE KEY-----",
	} {
		if got := Mask(text); got != want || Mask(got) != got {
			t.Errorf("%q becomes %q, and then %q; want %q", text, got, Mask(got), want)
		}
	}
}

func TestMaskLeavesWhatExplains(t *testing.T) {
	for _, text := range []string{
		`MountVolume.SetUp failed for volume "tls" : secret "tls" not found`,
		"couldn't find key password in Secret shop/db",
		"failed to authorize: failed to fetch anonymous token: unexpected status: 401",
		"Access denied for user 'app'@'10.0.0.1' (using password: YES)",
		`password authentication failed for user "app"`,
		"the bearer token has expired",
		`Failed to pull image "registry.example:5000/app@sha256:abc"`,
		"Is the server running on that host? Check it",
		`mysqladmin -p$MYSQL_ROOT_PASSWORD ping; redis-cli -a "$(PW)" ping; PGPASSWORD=${PW} psql`,
	} {
		if got := Mask(text); got != text {
			t.Errorf("%q becomes %q", text, got)
		}
	}
}

func TestMaskCommand(t *testing.T) {
	for command, want := range map[string]string{
		"redis-cli|-h|db|-a|P W|ping":  "redis-cli|-h|db|-a|***|ping",
		"check|--token|PW|--pass=PW":   "check|--token|***|--pass=***",
		"sh|-c|redis-cli -a PW ping":   "sh|-c|redis-cli -a *** ping",
		"mysqladmin|ping|-uroot|-pPW":  "mysqladmin|ping|-uroot|-p***",
		"pg_isready|-p|5432|-U|$(WHO)": "pg_isready|-p|5432|-U|$(WHO)",
	} {
		if got := MaskCommand(strings.Split(command, "|")); !slices.Equal(got, strings.Split(want, "|")) {
			t.Errorf("%s becomes %q", command, got)
		}
	}
}

func TestMaskJSONChangesOnlySecrets(t *testing.T) {
	const stored = `{"n": 1.50, "text":"\u003c x", "message":"at redis://:PW@db", "probe":{"command":["redis-cli","-a","PW"]}}` + "\n"
	got, err := MaskJSON([]byte(stored))
	if want := strings.ReplaceAll(stored, "PW", Masked); string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func BenchmarkMask(b *testing.B) {
	for b.Loop() {
		Mask("Liveness probe failed: HTTP probe failed with statuscode: 500")
	}
}
