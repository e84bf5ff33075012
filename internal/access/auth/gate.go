// Package auth decides who a request is from, and asks each cluster's own RBAC
// what they may see. It fails closed: whatever cannot be checked is refused.
package auth

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"podline/internal/access"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
)

// Config says how people sign in. With none of OIDC, Proxy, Tokens and
// TrustLoopback there is no sign-in, and every request sees everything.
type Config struct {
	// BaseURL is where browsers reach Podline, or nil.
	BaseURL *url.URL

	OIDC  *OIDCConfig
	Proxy *ProxyConfig

	// Tokens asks for sign-in by bearer token alone. Beside OIDC or Proxy, tokens are always taken.
	Tokens bool

	// TrustLoopback needs no sign-in of a connection to a loopback address, as if
	// Podline listened only there. In a pod, that is one from kubectl port-forward.
	TrustLoopback bool

	// Pod is set beside TrustLoopback if Podline runs in one.
	Pod *Pod

	// UserPrefix and GroupPrefix go before the names that OIDC or the proxy gives,
	// as the API server's own prefixes do.
	UserPrefix, GroupPrefix string

	Administrators, AdministratorGroups []string

	// Clusters are those with an API server to ask. The first checks tokens that name no other.
	Clusters []Cluster

	// Sessions keeps sign-ins for other replicas, and for the next start. If it is nil they stay in memory.
	Sessions SessionStore

	// Recorded returns the clusters that any replica records. It may be nil.
	Recorded func() []string

	// Clock is the real one if nil.
	Clock clock.PassiveClock
}

// Cluster is a cluster that is being recorded.
type Cluster struct {
	Name    string
	Connect func() (*rest.Config, error)
}

// SignIn reports whether requests must say who they are from.
func (c *Config) SignIn() bool { return c.OIDC != nil || c.Proxy != nil || c.Tokens || c.TrustLoopback }

// SignOutPath is where a page posts to end its session, below the base URL.
const SignOutPath = "/auth/sign-out"

// A Gate stands before every route.
type Gate struct {
	config   Config
	prefix   string // the base URL's path, without a slash at its end
	origins  *http.CrossOriginProtection
	reviewer *reviewer
	oidc     *oidcFlow   // nil without OIDC
	alone    atomic.Bool // its pod is known to have no other container
}

// New returns a Gate. It contacts nothing yet, so that a provider or a cluster
// that is down does not keep Podline from starting.
func New(config Config) (*Gate, error) {
	if config.Clock == nil {
		config.Clock = clock.RealClock{}
	}
	if config.Recorded == nil {
		config.Recorded = func() []string { return nil }
	}
	g := &Gate{config: config, origins: http.NewCrossOriginProtection(), reviewer: newReviewer(config.Clusters, config.Clock)}
	if base := config.BaseURL; base != nil {
		g.prefix = strings.TrimSuffix(base.Path, "/")
		if err := g.origins.AddTrustedOrigin(base.Scheme + "://" + base.Host); err != nil {
			return nil, err
		}
	}
	if config.OIDC != nil {
		if config.BaseURL == nil {
			return nil, errors.New("sign-in by OIDC needs --base-url, to which the provider sends people back")
		}
		var err error
		if g.oidc, err = newOIDCFlow(g); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// Wrap returns a handler that passes a request on to next only once it knows
// who that is from; see ViewerOf. It serves the routes below /auth/ itself.
//
// It takes the base URL's path off the request, unless a proxy already has, so
// next is written as if it were at the root.
func (g *Gate) Wrap(next http.Handler) http.Handler {
	guarded := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if viewer, ok := g.admit(w, r); ok {
			next.ServeHTTP(w, r.WithContext(withViewer(r.Context(), viewer)))
		}
	})
	stripped := http.StripPrefix(g.prefix, guarded)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.prefix != "" && r.URL.Path == g.prefix:
			http.Redirect(w, r, (&url.URL{Path: g.prefix + "/", RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
		case strings.HasPrefix(r.URL.Path, g.prefix+"/"):
			stripped.ServeHTTP(w, r)
		default:
			guarded(w, r)
		}
	})
}

// admit returns who the request is for, or else answers it.
func (g *Gate) admit(w http.ResponseWriter, r *http.Request) (access.Viewer, bool) {
	if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" {
		return nobody{}, true
	}
	open := !g.config.SignIn() || g.isLocal(r)
	switch {
	case (open || g.config.Proxy != nil) && !g.knowsHost(r.Host):
		refuse(w, r, http.StatusForbidden, fmt.Sprintf("Podline does not answer to the name %.100q. If that is its address, give it as --base-url.", r.Host))
	case g.origins.Check(r) != nil:
		refuse(w, r, http.StatusForbidden, "This change was asked for by a page of another site, and so was refused.")
	case g.config.Pod != nil && r.URL.Path == KeyPath:
		g.takeKey(w, r)
	case open:
		return g.localViewer(), true
	case r.URL.Path == "/metrics" || strings.HasPrefix(r.URL.Path, "/static/"):
		return nobody{}, true
	case g.oidc != nil && strings.HasPrefix(r.URL.Path, "/auth/"):
		g.oidc.routes.ServeHTTP(w, r)
	case g.oidc != nil && strings.HasPrefix(r.URL.Path, metadataPath):
		g.oidc.serveMetadata(w, r)
	default:
		return g.identify(w, r)
	}
	return nil, false
}

// localViewer is whoever needs no sign-in. The right to port-forward is of one cluster, so it does not reach another replica's.
func (g *Gate) localViewer() access.Viewer {
	if !slices.ContainsFunc(g.config.Recorded(), g.IsForeign) {
		return access.Unrestricted("")
	}
	v := g.viewer(user{})
	v.administrator, v.trusted = true, true
	return v
}

// IsForeign reports whether sign-in is on, and a cluster is recorded only by other replicas. Its RBAC then cannot be asked.
func (g *Gate) IsForeign(cluster string) bool {
	return g.config.SignIn() && g.reviewer.servers[cluster] == nil && slices.Contains(g.config.Recorded(), cluster)
}

// knowsHost stops DNS rebinding, by which a hostile page reaches a server on
// its visitor's machine under a name of its own. That gains nothing against
// cookies and tokens, which such a page does not have.
func (g *Gate) knowsHost(host string) bool {
	name := strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return true
	}
	return g.config.BaseURL != nil && strings.EqualFold(name, g.config.BaseURL.Hostname())
}

func (g *Gate) identify(w http.ResponseWriter, r *http.Request) (access.Viewer, bool) {
	// What one person may see must not be kept for the next by a shared cache.
	w.Header().Set("Cache-Control", "private, no-cache")

	// A proxy may pass on its own provider's token, so what it vouches for comes first.
	if who, ok := g.fromProxy(r); ok {
		return g.viewer(who), true
	}
	if token, ok := bearerToken(r); ok {
		return g.fromToken(w, r, token)
	}
	if g.oidc != nil {
		viewer, err := g.oidc.viewerOf(r)
		switch {
		case viewer != nil:
			return viewer, true
		case err != nil:
			refuse(w, r, http.StatusServiceUnavailable, "Podline cannot read its database, and so cannot tell who you are. Try again soon.")
			return nil, false
		case isNavigation(r):
			g.oidc.begin(w, r)
			return nil, false
		}
	}
	g.challenge(w, r, g.howToSignIn())
	return nil, false
}

func (g *Gate) howToSignIn() string {
	const scripts = "A script sends a Kubernetes token, as in: Authorization: Bearer TOKEN"
	switch {
	case g.oidc != nil:
		return "You are not signed in. Open " + g.oidc.base + "/ in a browser. " + scripts
	case g.config.Proxy != nil:
		return "You are not signed in. Come through the proxy that signs people in. " + scripts
	case g.config.Pod != nil:
		return "You are not signed in. " + g.config.Pod.howToSignIn() + scripts
	case g.config.TrustLoopback:
		return "You are not signed in. Come through kubectl port-forward. " + scripts
	}
	return "You are not signed in. " + scripts
}

// isNavigation reports whether a person is opening a page, and so can be sent to sign in.
func isNavigation(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") &&
		slices.Contains([]string{"", "navigate"}, r.Header.Get("Sec-Fetch-Mode"))
}

// challenge answers with 401, and tells an agent where it can get a token.
func (g *Gate) challenge(w http.ResponseWriter, r *http.Request, message string) {
	header := `Bearer realm="podline"`
	if g.oidc != nil {
		header += fmt.Sprintf(", resource_metadata=%q", g.oidc.base+metadataPath)
	}
	w.Header().Set("WWW-Authenticate", header)
	refuse(w, r, http.StatusUnauthorized, message)
}

func refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	if !strings.HasPrefix(r.URL.Path, "/api/") {
		http.Error(w, message, status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": message}) // the client has gone, if this fails
}
