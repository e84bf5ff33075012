package lastwords

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"podline/internal/analysis/messages"
)

// realOutput holds what each file in testdata should give.
var realOutput = map[string]Words{
	"dotnet-refused.log": {`System.Net.Sockets.SocketException (111): Connection refused`, messages.CannotConnect, "127.0.0.1:8099"},
	"go-deadlock.log":    {`fatal error: all goroutines are asleep - deadlock!`, messages.Panic, ""},
	"go-dns.log": {
		`opening the store: dial tcp: lookup db.shop.invalid on 10.96.0.10:53: dial udp 10.96.0.10:53: connect: network is unreachable`,
		messages.DNS, "db.shop.invalid",
	},
	"go-flag.log":         {`flag provided but not defined: -port`, messages.Config, ""},
	"go-json.log":         {`reaching the cache: dial tcp 127.0.0.1:6399: connect: connection refused`, messages.CannotConnect, "127.0.0.1:6399"},
	"go-logfmt.log":       {`reading the rules: open /etc/app/rules.yaml: no such file or directory`, messages.FileMissing, ""},
	"go-outlived.log":     {},
	"go-panic.log":        {`panic: runtime error: invalid memory address or nil pointer dereference`, messages.Panic, ""},
	"java-dns.log":        {`java.net.UnknownHostException: db.shop.invalid`, messages.DNS, "db.shop.invalid"},
	"java-jar.log":        {`Error: Unable to access jarfile /app/orders.jar`, messages.FileMissing, ""},
	"java-refused.log":    {`java.net.ConnectException: Connection refused`, messages.CannotConnect, "127.0.0.1:5499"},
	"nginx-directive.log": {`unknown directive "gzipp" in /tmp/app/nginx.conf:1`, messages.Config, ""},
	"nginx-upstream.log":  {`host not found in upstream "api.shop.invalid" in /tmp/app/nginx.conf:1`, messages.DNS, "api.shop.invalid"},
	"node-module.log":     {`Error: Cannot find module 'express-orders'`, messages.FileMissing, ""},
	"node-port.log":       {`Error: listen EADDRINUSE: address already in use 127.0.0.1:8098`, messages.PortInUse, ""},
	"node-refused.log":    {`Error: connect ECONNREFUSED 127.0.0.1:6399`, messages.CannotConnect, "127.0.0.1:6399"},
	"node-type.log":       {`TypeError: Cannot read properties of undefined (reading 'host')`, "", ""},
	"postgres-config.log": {`configuration file "/tmp/app/pg/postgresql.conf" contains errors`, messages.Config, ""},
	"psql-password.log": {
		`connection to server at "127.0.0.1", port 5498 failed: FATAL:  password authentication failed for user "shop"`,
		messages.Credentials, "",
	},
	"python-module.log":  {`ModuleNotFoundError: No module named 'flask_orders'`, messages.FileMissing, ""},
	"python-own.log":     {`Stale: schema is at version 7, and 9 is needed`, "", ""},
	"python-refused.log": {`urllib.error.URLError: <urlopen error [Errno 111] Connection refused>`, messages.CannotConnect, ""},
	"redis-config.log":   {`>>> 'maxmemory-polcy noeviction'`, messages.Config, ""},
	"redis-permission.log": {
		`Fatal error: can't open the RDB file dump.rdb for reading: Permission denied`,
		messages.Permission, "",
	},
	"shell-not-found.log": {`entry.sh: 1: migrate: not found`, messages.FileMissing, ""},
}

func load(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestRealOutput(t *testing.T) {
	lineStart, wholeLine := regexp.MustCompile(`(?m)^`), regexp.MustCompile(`(?m)^.+$`)
	for name, want := range realOutput {
		text := load(t, name)
		for form, text := range map[string]string{
			"as printed":      text,
			"with timestamps": lineStart.ReplaceAllString(text, "2026-03-01T14:05:00.123456789Z "),
			"in colour":       wholeLine.ReplaceAllString(text, "\x1b[31m$0\x1b[0m\r"),
			"without tabs":    strings.ReplaceAll(text, "\t", "    "),
			"after an error":  "ERROR export: connection refused\n" + strings.Repeat("INFO served\n", 30) + text,
		} {
			if got := Find(text); got != want {
				t.Errorf("%s, %s:\n got %q\nwant %q", name, form, got, want)
			}
		}
	}
}

// These logs are imitations, and not real output.
func TestImitations(t *testing.T) {
	const spring = "2026-03-01 14:05:00.120 %5s 1 --- [           main] o.s.boot.SpringApplication     : %s\n"
	lease := func(why string) string {
		return "E0301 14:05:00.120000       1 leaderelection.go:332] error retrieving resource lock ops/a: " + why + "\n" +
			"I0301 14:05:02.120000       1 leaderelection.go:285] failed to renew lease ops/a: timed out waiting for the condition\n" +
			"F0301 14:05:02.121000       1 main.go:44] leader election lost\n"
	}
	for text, want := range map[string]Words{
		"":                                       {},
		"exec /usr/bin/serve: exec format error": {"exec /usr/bin/serve: exec format error", messages.Architecture, ""},
		"listening on :8080\nserved 3 requests, 0 errors\n": {},
		"FATAL: giving up\n":                                        {},
		"INFO connection refused, as expected\n":                    {},
		"WARN cache:6379: connection refused\nINFO shutting down\n": {},
		"WARN cache:6379: connection refused\nFATAL giving up after 5 tries\n": {
			"cache:6379: connection refused", messages.CannotConnect, "cache:6379",
		},
		"ERROR tracing: connection refused\nFATAL migration 12 has a syntax error\n":                         {"migration 12 has a syntax error", "", ""},
		"java.lang.IllegalStateException: late\n\tat a.B.c(B.java:1)\n" + strings.Repeat("INFO served\n", 8): {},

		"***\nAPPLICATION FAILED TO START\n***\n\nDescription:\n\nPort 8080 was already in use.\n\nAction:\n\nStop the other.\n": {
			"Port 8080 was already in use.", messages.PortInUse, "",
		},
		lease(`leases "a" is forbidden: User "b" cannot get resource "leases"`): {
			`error retrieving resource lock ops/a: leases "a" is forbidden: User "b" cannot get resource "leases" … leader election lost`,
			messages.Forbidden, "",
		},
		lease("context deadline exceeded"): {
			"error retrieving resource lock ops/a: context deadline exceeded … leader election lost", messages.LeaderElection, "",
		},
		fmt.Sprintf(spring, "ERROR", "No licence was found"): {"No licence was found", "", ""},
		"[2026-03-01 14:05:00.120][1][critical][main] [source/server/server.cc:414] error initializing config 'a.yaml'\n" +
			"[2026-03-01 14:05:00.121][1][info][main] [source/server/server.cc:1038] exiting\n": {
			"error initializing config 'a.yaml'", messages.Config, "",
		},
		"2026-03-01T14:05:00.120000Z 0 [ERROR] [MY-010187] [Server] Could not open file 'e.log': Permission denied\n" +
			"2026-03-01T14:05:00.121000Z 0 [ERROR] [MY-010119] [Server] Aborting\n" +
			"2026-03-01T14:05:00.122000Z 0 [System] [MY-010910] [Server] mysqld: Shutdown complete\n": {
			"Could not open file 'e.log': Permission denied", messages.Permission, "",
		},
		"F0301 14:05:00.120000       1 main.go:44] no kubeconfig\n": {"no kubeconfig", "", ""},
		`{"level":60,"msg":"no start","err":{"type":"Error","message":"getaddrinfo ENOTFOUND queue"}}`: {
			"no start: getaddrinfo ENOTFOUND queue", messages.DNS, "queue",
		},
		`{"level":"ERROR","message":"No pool","stack_trace":"a.PoolException: no\n\tat a.B\nCaused by: a.E: WRONGPASS\n\tat a.C"}`: {
			"No pool: a.E: WRONGPASS", messages.Credentials, "",
		},
		"thread 'main' panicked at src/main.rs:2:5:\nindex out of bounds\nnote: run with `RUST_BACKTRACE=1`\n": {
			"thread 'main' panicked at src/main.rs:2:5: index out of bounds", messages.Panic, "",
		},
		"panic: cannot connect to postgres://shop:hunter2@db:5432/shop\n": {
			"panic: cannot connect to postgres://shop:***@db:5432/shop", messages.CannotConnect, "db:5432",
		},
	} {
		if got := Find(text); got != want {
			t.Errorf("%s\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestTrimKeepsTheLastWords(t *testing.T) {
	const most = 1500
	logs := []string{"panic: boom\n\n" + strings.Repeat("goroutine 7 [select]:\nmain.work()\n\t/src/main.go:9 +0x1d\n\n", 2000)}
	for name := range realOutput {
		logs = append(logs, strings.Repeat("INFO served\n", 500)+load(t, name))
	}
	for _, text := range logs {
		trimmed := Trim(text, most)
		if got, want := Find(trimmed), Find(text); got != want {
			t.Errorf("got %q, want %q, from:\n%s", got, want, trimmed)
		}
		if len(trimmed) > most || !strings.HasSuffix(trimmed, text[len(text)-20:]) {
			t.Errorf("kept %d bytes, or not the end:\n%s", len(trimmed), trimmed)
		}
	}
}

func FuzzFind(f *testing.F) {
	for name := range realOutput {
		f.Add(load(f, name), uint8(200))
	}
	f.Fuzz(func(t *testing.T, text string, most uint8) {
		if line := Find(text).Line; len(line) > longestQuote || !utf8.ValidString(line) {
			t.Errorf("quoted %q", line)
		}
		if trimmed := Trim(text, int(most)); len(trimmed) > int(most) {
			t.Errorf("kept %d bytes of at most %d", len(trimmed), most)
		}
	})
}

func BenchmarkFind(b *testing.B) {
	text := strings.Repeat("2026-03-01 14:05:00 INFO served\n", 200) + load(b, "java-refused.log")
	for b.Loop() {
		Find(text)
	}
}

func TestListening(t *testing.T) {
	for text, want := range map[string]string{
		"ts=2026-03-01T09:07:10.202Z level=info msg=Listening port=:9412":         "[9412] []",
		"Tomcat started on port(s): 8080 (http)":                                  "[8080] []",
		`{"msg":"listening","pid":123,"addr":":9090"}`:                            "[9090] []",
		"Uvicorn running on http://127.0.0.1:8000":                                "[] [8000]",
		" * Running on http://127.0.0.1:5000\n * Running on http://10.0.0.5:5000": "[5000] []",
		"listen tcp :80: bind: permission denied":                                 "[] []",
		"listening since 14:05:00":                                                "[] []",
	} {
		if got := fmt.Sprint(Listening(text)); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}
