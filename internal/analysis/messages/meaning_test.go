package messages

import (
	"slices"
	"strings"
	"testing"
)

func TestMeaningOf(t *testing.T) {
	for message, want := range map[string]Meaning{
		"":                                       {},
		"HTTP probe failed with statuscode: 503": {},
		"Access denied for user 'admin'@'localhost'":                                                         {Reason: Credentials},
		"db:5432 - no response":                                                                              {CannotConnect, "db:5432"},
		"dial tcp: lookup api on 10.96.0.10:53: no such host":                                                {DNS, "api"},
		`Get "https://10.0.0.2:7601/": net/http: TLS handshake timeout`:                                      {Handshake, "10.0.0.2:7601"},
		`Get "https://vault:8200": x509: certificate signed by unknown authority`:                            {Reason: Certificate},
		`error retrieving resource lock a/b: leases "b" is forbidden: User "c" cannot get resource "leases"`: {Reason: Forbidden},
		`error retrieving resource lock a/b: Get "https://10.96.0.1:443/apis": context deadline exceeded`:    {Reason: LeaderElection},
		`Post "https://hook.policy.svc:443/check": no endpoints available for service "hook"`:                {NoEndpoints, "hook.policy.svc:443"},
		"Cannot evict pod as it would violate the pod's disruption budget.":                                  {Reason: Budget},
		`replicasets.apps "web-5" is forbidden: exceeded quota: objects`:                                     {Reason: Quota},
		`Deployment.apps "web" is invalid: spec.selector: field is immutable`:                                {Reason: Immutable},
		`secret "tls" not found`:                  {Reason: ObjectMissing},
		`ERROR: relation "orders" does not exist`: {Reason: Schema},
	} {
		if got := MeaningOf(message); got != want {
			t.Errorf("%s means %v, want %v", message, got, want)
		}
	}
}

func TestEachMeaningHasAFixAndAnExample(t *testing.T) {
	for _, reason := range Reasons() {
		addresses := []string{""}
		if IsRemote(reason) {
			addresses = append(addresses, "db", "db.shop:5432", ":5432")
		}
		for _, address := range addresses {
			want := Meaning{reason, address}
			if got := MeaningOf(want.Example()); got != want || Fix(reason) == "" {
				t.Errorf("%q means %v, want %v with a fix", want.Example(), got, want)
			}
		}
	}
}

func TestAddressIn(t *testing.T) {
	for message, want := range map[string]string{
		"Could not connect to Redis at cache:6379: Connection refused":       "cache:6379",
		"db.shop.svc:5432 - no response":                                     "db.shop.svc:5432",
		"curl: (7) Failed to connect to api port 80 after 2 ms":              "api:80",
		"wget: can't connect to remote host (10.96.0.7): Connection refused": "10.96.0.7",
		"dial tcp: lookup api on 10.96.0.10:53: no such host":                "api",
		"dial tcp :9090: connect: connection refused":                        ":9090",
		"dial tcp [fd00::1]:9090: i/o timeout":                               "[fd00::1]:9090",
		"Connection refused: queue/10.96.0.9:5672":                           "queue:5672",
		"HTTP probe failed with statuscode: 503":                             "",
		"at 14:05:00 main.go:44 gave up":                                     "",
	} {
		if got := AddressIn(message); got != want {
			t.Errorf("%s names %q, want %q", message, got, want)
		}
	}
}

func TestShortenKeepsWholeWordsAndTheHost(t *testing.T) {
	filler := strings.Repeat("while handling the request ", 20)
	message := "sync failed " + filler + `Get "https://vault.keys:8200/v1": ` + filler + "connection refused"
	for most := 120; most < 300; most++ {
		short := Shorten(message, most)
		keepsWhatMatters := strings.HasPrefix(short, "sync failed") && strings.Contains(short, "vault.keys:8200") && strings.HasSuffix(short, "connection refused")
		if len(short) > most || !keepsWhatMatters {
			t.Fatalf("in %d bytes it is %q", most, short)
		}
		for word := range strings.FieldsSeq(short) {
			if word != "…" && !slices.Contains(strings.Fields(message), word) {
				t.Fatalf("%q is cut in %q", word, short)
			}
		}
	}
}
