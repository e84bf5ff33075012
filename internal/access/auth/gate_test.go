package auth

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"podline/internal/access"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
)

// standIn answers reviews as an API server would. The tests in test/access use a real one.
type standIn struct {
	mu      sync.Mutex
	tokens  map[string]string // to user
	grants  []string          // "who verb resource/subresource namespace"
	broken  bool
	reviews int
}

func (s *standIn) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reviews++
	w.Header().Set("Content-Type", "application/json")
	switch {
	case s.broken:
		w.WriteHeader(http.StatusForbidden)
	case strings.HasSuffix(r.URL.Path, "/tokenreviews"):
		var review authenticationv1.TokenReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		review.Status.User.Username, review.Status.Authenticated = s.tokens[review.Spec.Token]
		_ = json.NewEncoder(w).Encode(review)
	default:
		var review authorizationv1.SubjectAccessReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		asked := review.Spec.ResourceAttributes
		review.Status.Allowed = slices.ContainsFunc(append(review.Spec.Groups, review.Spec.User), func(who string) bool {
			return slices.Contains(s.grants, fmt.Sprintf("%s %s %s/%s %s", who, asked.Verb, asked.Resource, asked.Subresource, asked.Namespace))
		})
		_ = json.NewEncoder(w).Encode(review)
	}
}

func (s *standIn) cluster(t *testing.T, name string) Cluster {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return Cluster{Name: name, Connect: func() (*rest.Config, error) {
		return &rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}, nil
	}}
}

// fixture is a Gate before a handler that notes what reached it.
type fixture struct {
	http.Handler
	clock  *clocktesting.FakeClock
	viewer access.Viewer // nil if the last request was not passed on
	hidden []access.Hidden
	path   string
}

func newFixture(t *testing.T, config Config) *fixture {
	t.Helper()
	f := &fixture{clock: clocktesting.NewFakeClock(time.Now())}
	config.Clock = f.clock
	gate, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	f.Handler = gate.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		f.viewer, f.path = ViewerOf(r.Context()), r.URL.RequestURI()
		f.hidden = HiddenFrom(r.Context())
	}))
	return f
}

// send takes a method and a URL, and headers as "Name: value". The request comes from 192.0.2.1.
func (f *fixture) send(request string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(request, " ")
	r := httptest.NewRequest(method, target, nil)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	f.viewer = nil
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	return w
}

func mustParse(text string) *url.URL {
	parsed, err := url.Parse(text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func TestWithoutSignIn(t *testing.T) {
	f := newFixture(t, Config{BaseURL: mustParse("https://tools.example/podline")})
	for _, c := range []struct {
		request, header string
		passes          bool
	}{
		{"GET http://localhost:8080/", "", true},
		{"GET http://127.0.0.1:8080/", "", true},
		{"GET http://[::1]:8080/", "", true},
		{"GET http://TOOLS.example/", "", true},
		{"GET http://rebound.example:8080/", "", false},
		{"GET http://localhost.rebound.example/metrics", "", false},
		{"GET http://any.example/healthz", "", true},
		{"GET http://localhost/", "Sec-Fetch-Site: cross-site", true},
		{"POST http://localhost/api/v1/incidents", "", true},
		{"POST http://localhost/api/v1/incidents", "Sec-Fetch-Site: same-origin", true},
		{"POST http://localhost/api/v1/incidents", "Origin: https://tools.example", true},
		{"POST http://localhost/api/v1/incidents", "Sec-Fetch-Site: cross-site", false},
		{"DELETE http://localhost/api/v1/incidents/a", "Origin: http://localhost:3000", false},
	} {
		response := f.send(c.request, c.header)
		if passed := f.viewer != nil; passed != c.passes || !passed && response.Code != http.StatusForbidden {
			t.Errorf("%s with %q: passed is %v, with status %d", c.request, c.header, passed, response.Code)
		}
	}
	if f.send("GET http://localhost/"); !f.viewer.SeesPods(t.Context(), "any", "any") {
		t.Error("without sign-in, something is hidden")
	}
}

func TestSubPathIsTakenOff(t *testing.T) {
	f := newFixture(t, Config{BaseURL: mustParse("http://localhost/podline")})
	for path, want := range map[string]string{"/podline/pods/a/b?x=1": "/pods/a/b?x=1", "/pods/a/b": "/pods/a/b", "/podline/": "/", "/podliner": "/podliner"} {
		if f.send("GET http://localhost" + path); f.path != want {
			t.Errorf("%s became %s, want %s", path, f.path, want)
		}
	}
	if to := f.send("GET http://localhost/podline?x=1").Header().Get("Location"); to != "/podline/?x=1" {
		t.Errorf("the bare sub-path leads to %q", to)
	}
}

func TestOpenRoutesSeeNothing(t *testing.T) {
	f := newFixture(t, Config{Tokens: true})
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/static/app.css", "/static/../pods/a/b"} {
		if f.send("GET " + path); f.viewer != (nobody{}) {
			t.Errorf("%s is for %#v", path, f.viewer)
		}
	}
	if ViewerOf(context.Background()) != (nobody{}) {
		t.Error("a request that passed no gate is for somebody")
	}
}

func TestTrustLoopback(t *testing.T) {
	f := newFixture(t, Config{TrustLoopback: true})
	for _, c := range []struct {
		local, host string
		want        int
	}{
		{"127.0.0.1", "localhost", http.StatusOK},
		{"127.0.0.1", "rebound.example", http.StatusForbidden},
		{"192.0.2.9", "localhost", http.StatusUnauthorized},
	} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(c.local)})
		response := httptest.NewRecorder()
		if f.ServeHTTP(response, httptest.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.host+"/", nil)); response.Code != c.want {
			t.Errorf("%+v got %d", c, response.Code)
		}
	}
}

func TestPortForwardShowsNoOtherReplicasCluster(t *testing.T) {
	f := newFixture(t, Config{
		TrustLoopback: true, Clusters: []Cluster{new(standIn).cluster(t, "dev")}, Recorded: func() []string { return []string{"dev", "prod"} },
	})
	ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	f.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/", nil))
	got := fmt.Sprint(f.viewer.SeesLogs(ctx, "dev", "a"), f.viewer.SeesPods(ctx, "imported", "a"), f.viewer.SeesPods(ctx, "prod", "a"), len(f.hidden))
	if got != "true true false 1" {
		t.Errorf("of its own cluster, an import and another's, with the notices, it gives %s", got)
	}
}

func proxyAt(prefix string) *ProxyConfig {
	return &ProxyConfig{Addresses: []netip.Prefix{netip.MustParsePrefix(prefix)}, UserHeader: "X-User", GroupsHeader: "X-Groups"}
}

func TestProxyHeaders(t *testing.T) {
	const request = "GET http://localhost/"
	elsewhere := newFixture(t, Config{Proxy: proxyAt("198.51.100.0/24")})
	if response := elsewhere.send(request, "X-User: ada", "X-Forwarded-For: 198.51.100.1"); response.Code != http.StatusUnauthorized {
		t.Errorf("a peer that is not listed got %d", response.Code)
	}

	f := newFixture(t, Config{Proxy: proxyAt("192.0.2.1/32"), AdministratorGroups: []string{"sre"}})
	for _, headers := range [][]string{nil, {"X-User: "}, {"X-User: ada", "X-User: root"}, {"X-User: system:admin"}} {
		if response := f.send(request, headers...); response.Code != http.StatusUnauthorized {
			t.Errorf("%q got %d", headers, response.Code)
		}
	}
	if f.send("GET http://rebound.example/", "X-User: ada"); f.viewer != nil {
		t.Error("a page that rebound its name may set the headers itself")
	}
	f.send(request, "X-User: ada", "X-Groups: dev, system:masters", "X-Groups: sre")
	if got := f.viewer.(*viewer).who.Groups; !f.viewer.IsAdministrator() || !slices.Equal(got, []string{"system:authenticated", "dev", "sre"}) {
		t.Errorf("ada is in %v", got)
	}
}

func TestRightsFollowRBAC(t *testing.T) {
	api := &standIn{grants: []string{"sso:ada list pods/ shop", "team:dev get pods/log shop", "sso:root list pods/ ", "sso:root list nodes/ "}}
	f := newFixture(t, Config{
		Proxy: proxyAt("192.0.2.1/32"), UserPrefix: "sso:", GroupPrefix: "team:",
		Administrators: []string{"sso:eve"}, Clusters: []Cluster{api.cluster(t, "prod")},
	})
	ctx := t.Context()
	for who, want := range map[string]string{
		// pods of shop, of bank and of all; logs of shop; nodes; an imported cluster
		"ada":  "true false false true false false",
		"root": "true true true true true false",
		"eve":  "false false false true false true",
	} {
		f.send("GET http://localhost/", "X-User: "+who, "X-Groups: dev")
		v := f.viewer
		got := fmt.Sprint(v.SeesPods(ctx, "prod", "shop"), v.SeesPods(ctx, "prod", "bank"), v.SeesPods(ctx, "prod", access.AllNamespaces),
			v.SeesLogs(ctx, "prod", "shop"), v.SeesNodes(ctx, "prod"), v.SeesPods(ctx, "imported", "shop"))
		if got != want {
			t.Errorf("%s sees %s, want %s", who, got, want)
		}
	}
}

func TestAClusterThatCannotBeAskedIsHiddenWithAReason(t *testing.T) {
	api := &standIn{grants: []string{"root list pods/ "}}
	f := newFixture(t, Config{
		Proxy: proxyAt("192.0.2.1/32"), Administrators: []string{"root"}, Clusters: []Cluster{api.cluster(t, "prod")},
		Recorded: func() []string { return []string{"prod", "staging"} },
	})
	visit := func() string {
		f.send("GET http://localhost/", "X-User: root")
		seen := fmt.Sprint(f.viewer.SeesPods(t.Context(), "prod", "a"), f.viewer.SeesPods(t.Context(), "staging", "a"))
		f.send("GET http://localhost/", "X-User: root")
		for _, hidden := range f.hidden {
			seen += " " + hidden.Cluster
		}
		return seen
	}
	if got := visit(); got != "true false staging" {
		t.Errorf("with another replica's cluster, an administrator gets %s", got)
	}
	api.change(func() { api.broken = true })
	f.clock.Step(answerLifetime + time.Second)
	if got := visit(); got != "false false prod staging" {
		t.Errorf("with its own not answering too, they get %s", got)
	}
}

func TestAnswersExpireAndFailClosed(t *testing.T) {
	api := &standIn{grants: []string{"ada list pods/ shop"}}
	f := newFixture(t, Config{Proxy: proxyAt("192.0.2.1/32"), Clusters: []Cluster{api.cluster(t, "prod")}})
	f.send("GET http://localhost/", "X-User: ada")
	sees := func() bool { return f.viewer.SeesPods(t.Context(), "prod", "shop") }

	if first, second := sees(), sees(); !first || !second || api.reviews != 2 {
		t.Fatalf("sees is %v and %v, after %d reviews", first, second, api.reviews)
	}
	api.change(func() { api.broken = true })
	if f.clock.Step(answerLifetime + time.Second); sees() {
		t.Error("still sees it, though the cluster cannot be asked")
	}
	api.change(func() { api.broken = false })
	if f.clock.Step(failureLifetime + time.Second); !sees() {
		t.Error("does not see it again")
	}
	api.change(func() { api.grants = nil })
	if f.clock.Step(answerLifetime + time.Second); sees() {
		t.Error("still sees it, though the right was withdrawn")
	}
}

func TestTokensBelongToOneCluster(t *testing.T) {
	grants := []string{"ci list pods/ "}
	prod := &standIn{tokens: map[string]string{"for-prod": "ci"}, grants: grants}
	test := &standIn{tokens: map[string]string{"for-test": "ci"}, grants: grants}
	f := newFixture(t, Config{Tokens: true, Administrators: []string{"ci"}, Clusters: []Cluster{prod.cluster(t, "prod"), test.cluster(t, "test")}})
	ctx := t.Context()

	f.send("GET /api/v1/pods?cluster=test", "Authorization: Bearer for-test")
	if v := f.viewer; !v.SeesPods(ctx, "test", "a") || v.SeesPods(ctx, "prod", "a") || v.IsAdministrator() || v.Name() == "ci" || prod.reviews > 0 {
		t.Errorf("a token of the second cluster is %+v, after %d reviews by the first", v, prod.reviews)
	}
	if response := f.send("GET /api/v1/pods", "Authorization: Bearer for-test"); response.Code != http.StatusUnauthorized || !json.Valid(response.Body.Bytes()) {
		t.Errorf("another cluster's token got %d: %s", response.Code, response.Body)
	}

	f.send("GET /api/v1/pods", "Authorization: bearer for-prod")
	stream := f.viewer
	if !stream.SeesPods(ctx, "prod", "a") || stream.SeesPods(ctx, "test", "a") || !stream.IsAdministrator() {
		t.Errorf("a token of the first cluster is %+v", stream)
	}
	prod.change(func() { prod.tokens = nil })
	if f.clock.Step(answerLifetime + time.Second); stream.SeesPods(ctx, "prod", "a") {
		t.Error("a request that is still open outlives its token")
	}
	prod.change(func() { prod.broken = true })
	if response := f.send("GET /", "Authorization: Bearer another"); response.Code != http.StatusServiceUnavailable {
		t.Errorf("with the cluster down, a token got %d", response.Code)
	}
}
