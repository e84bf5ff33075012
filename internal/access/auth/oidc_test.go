package auth

import (
	"context"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"

	"podline/internal/store"
	"podline/internal/store/stored"
	"podline/internal/store/storetest"
)

// site is Podline under a sub-path, ZITADEL's OpenID provider, and a browser.
type site struct {
	*fixture
	t            *testing.T
	base, issuer string
	browser      *http.Client

	config   Config
	database string
}

// replica returns another process on the site's database, as after a restart.
func (s *site) replica(change func(*Config)) *fixture {
	database, err := store.Open(s.t.Context(), s.database, store.Options{})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = database.Close() })
	config := s.config
	config.Sessions = database
	change(&config)
	return newFixture(s.t, config)
}

func unchanged(*Config) {}

func newSite(t *testing.T, client func(callback string) *storage.Client, config OIDCConfig) *site {
	podline, provider := httptest.NewUnstartedServer(nil), httptest.NewUnstartedServer(nil)
	s := &site{t: t, base: "http://" + podline.Listener.Addr().String() + "/podline", issuer: "http://" + provider.Listener.Addr().String()}

	registered := client(s.base + callbackPath)
	users := storage.NewStorageWithClients(storage.NewUserStore(s.issuer), map[string]*storage.Client{registered.GetID(): registered})
	provider.Config.Handler = exampleop.SetupServer(s.issuer, users, nil, false)

	config.Issuer, config.ClientID, config.Scopes = s.issuer, registered.GetID(), []string{"email"}
	config.UserClaim, config.SessionLifetime = "email", time.Hour
	s.config = Config{BaseURL: mustParse(s.base), OIDC: &config, Administrators: []string{"test-user2@zitadel.ch"}}
	s.database = storetest.Address(t)
	s.fixture = s.replica(unchanged)
	podline.Config.Handler = s.fixture

	for _, server := range []*httptest.Server{podline, provider} {
		server.Start()
		t.Cleanup(server.Close)
	}
	s.browser = newBrowser()
	return s
}

func newBrowser() *http.Client {
	jar, _ := cookiejar.New(nil) // it has no way to fail
	return &http.Client{Jar: jar}
}

func confidential(callback string) *storage.Client {
	return storage.WebClient("web", "secret", callback)
}

// visit returns the status and the address at which the browser ends.
func (s *site) visit(method, target string, form url.Values) (int, *url.URL) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, target, strings.NewReader(form.Encode()))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Accept", "text/html")
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	s.viewer = nil
	response, err := s.browser.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	if next, err := response.Location(); err == nil {
		return response.StatusCode, next
	}
	return response.StatusCode, response.Request.URL
}

// signIn opens a page, and fills in the provider's form.
func (s *site) signIn(page string) (int, *url.URL) {
	s.t.Helper()
	_, form := s.visit(http.MethodGet, s.base+page, nil)
	if !strings.HasPrefix(form.String(), s.issuer) {
		s.t.Fatalf("%s led to %s, not to the provider", page, form)
	}
	return s.visit(http.MethodPost, s.issuer+"/login/username",
		url.Values{"username": {"test-user2"}, "password": {"verysecure"}, "id": {form.Query().Get("authRequestID")}})
}

func TestSignInReturnsToThePage(t *testing.T) {
	for name, s := range map[string]*site{
		"with a secret": newSite(t, confidential, OIDCConfig{ClientSecret: "secret"}),
		"by PKCE alone": newSite(t, func(callback string) *storage.Client { return storage.NativeClient("native", callback) }, OIDCConfig{}),
	} {
		const page = "/pods/shop/web-0?from=now-1h"
		if status, at := s.signIn(page); status != http.StatusOK || at.String() != s.base+page || s.viewer.Name() != "test-user2@zitadel.ch" {
			t.Errorf("%s: ended at %s with %d, as %+v", name, at, status, s.viewer)
		}
	}
}

func TestSignInStaysOnTheSite(t *testing.T) {
	s := newSite(t, confidential, OIDCConfig{ClientSecret: "secret"})
	if _, at := s.signIn("//localhost:1/"); !strings.HasPrefix(at.String(), s.base+"/") {
		t.Errorf("ended at %s", at)
	}
}

func TestSessionsEnd(t *testing.T) {
	s := newSite(t, confidential, OIDCConfig{ClientSecret: "secret"})
	for name, end := range map[string]func(){
		"signing out": func() { s.visit(http.MethodPost, s.base+SignOutPath, nil) },
		"an hour":     func() { s.clock.Step(time.Hour + time.Second) },
	} {
		s.signIn("/")
		stream, cookies := s.viewer, s.browser.Jar.Cookies(mustParse(s.base+"/"))
		if !stream.SeesPods(t.Context(), "imported", "a") || len(cookies) != 1 {
			t.Fatalf("signed in as %+v, with the cookies %v", stream, cookies)
		}
		end()
		if stream.SeesPods(t.Context(), "imported", "a") {
			t.Errorf("an open request outlives %s", name)
		}
		if response := s.send("GET /podline/api/v1/pods", "Cookie: "+cookies[0].String()); response.Code != http.StatusUnauthorized {
			t.Errorf("after %s, a copy of the cookie got %d", name, response.Code)
		}
	}
}

func TestASessionIsSharedWithOtherProcesses(t *testing.T) {
	s := newSite(t, confidential, OIDCConfig{ClientSecret: "secret"})
	s.signIn("/")
	cookie := "Cookie: " + s.browser.Jar.Cookies(mustParse(s.base + "/"))[0].String()
	admits := func(f *fixture) bool { return f.send("GET /podline/api/v1/pods", cookie).Code == http.StatusOK }

	other := s.replica(unchanged)
	if !admits(other) || other.viewer.Name() != "test-user2@zitadel.ch" {
		t.Fatalf("another process sees %+v", other.viewer)
	}
	stream := other.viewer
	if admits(s.replica(func(c *Config) { c.UserPrefix = "sso:" })) {
		t.Error("it holds where names mean something else")
	}
	late := s.replica(unchanged)
	if late.clock.Step(time.Hour + time.Second); admits(late) {
		t.Error("it outlasts its lifetime")
	}

	s.visit(http.MethodPost, s.base+SignOutPath, nil)
	if other.clock.Step(recheck); admits(other) || stream.SeesPods(t.Context(), "imported", "a") {
		t.Error("it goes on in another process after signing out")
	}
}

func TestSignInWorksWhileNothingCanBeStored(t *testing.T) {
	s := newSite(t, confidential, OIDCConfig{ClientSecret: "secret"})
	s.Handler = s.replica(func(c *Config) { c.Sessions = fullDisk{c.Sessions} }).Handler
	if status, at := s.signIn("/pods"); status != http.StatusOK || at.String() != s.base+"/pods" {
		t.Errorf("ended at %s with %d", at, status)
	}
}

type fullDisk struct{ SessionStore }

func (fullDisk) SaveSession(context.Context, stored.Session) error { return syscall.ENOSPC }

func TestCallbackWorksOnceAndInOneBrowser(t *testing.T) {
	s := newSite(t, confidential, OIDCConfig{ClientSecret: "secret"})
	own := s.browser
	own.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if strings.HasPrefix(next.URL.String(), s.base+callbackPath) {
			return http.ErrUseLastResponse
		}
		return nil
	}
	_, callback := s.signIn("/")

	s.browser = newBrowser()
	if status, _ := s.visit(http.MethodGet, callback.String(), nil); status != http.StatusBadRequest {
		t.Errorf("another browser got %d", status)
	}
	s.browser = own
	for _, want := range []int{http.StatusOK, http.StatusBadRequest} {
		if status, _ := s.visit(http.MethodGet, callback.String(), nil); status != want {
			t.Errorf("got %d, want %d", status, want)
		}
	}
}

func TestFailedExchangeSignsNobodyIn(t *testing.T) {
	s := newSite(t, confidential, OIDCConfig{ClientSecret: "mistyped"})
	if status, _ := s.signIn("/"); status != http.StatusForbidden || s.viewer != nil {
		t.Errorf("got %d, as %+v", status, s.viewer)
	}
}

func TestOnlyNavigationIsSentToTheProvider(t *testing.T) {
	s := newSite(t, confidential, OIDCConfig{ClientSecret: "secret"})
	for _, headers := range [][]string{nil, {"Accept: text/event-stream"}, {"Accept: text/html", "Sec-Fetch-Mode: cors"}} {
		if response := s.send("GET /podline/", headers...); response.Code != http.StatusUnauthorized {
			t.Errorf("%q got %d", headers, response.Code)
		}
	}
	asked := mustParse(s.send("GET /podline/", "Accept: text/html").Header().Get("Location")).Query()
	if asked.Get("code_challenge_method") != "S256" || asked.Get("nonce") == "" {
		t.Errorf("the provider is asked %v", asked)
	}
}

func TestClaims(t *testing.T) {
	flow := &oidcFlow{OIDCConfig: &OIDCConfig{UserClaim: "email", GroupsClaim: "groups"}, gate: &Gate{}}
	for _, refused := range []map[string]any{
		{"sub": "1"}, {"email": 7}, {"email": "a@example.com", "email_verified": false}, {"email": "system:admin"},
	} {
		if who, err := flow.userIn(refused); err == nil {
			t.Errorf("%v signs in as %v", refused, who)
		}
	}
	for _, groups := range []any{"dev", []any{"dev", "system:masters", 7}} {
		who, err := flow.userIn(map[string]any{"email": "a@example.com", "groups": groups})
		if err != nil || !slices.Equal(who.Groups, []string{"system:authenticated", "dev"}) {
			t.Errorf("%v gives %v, %v", groups, who, err)
		}
	}
}
