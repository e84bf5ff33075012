package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/transport"
)

// OIDCConfig is sign-in by an OpenID Connect provider.
type OIDCConfig struct {
	Issuer       string
	ClientID     string
	ClientSecret string // empty for a public client
	CAFile       string // empty for the system's authorities
	Scopes       []string

	UserClaim, GroupsClaim string

	SessionLifetime time.Duration
}

const (
	callbackPath  = "/auth/callback"
	signedOutPath = "/auth/signed-out"

	// Each attempt has a cookie of its own, so that several tabs can sign in at once.
	attemptCookie   = "podline_attempt_"
	attemptLifetime = 10 * time.Minute

	providerTimeout = 10 * time.Second
)

// oidcFlow is the authorization code flow with PKCE.
type oidcFlow struct {
	*OIDCConfig
	gate     *Gate
	base     string // the base URL, without a slash at its end
	client   *http.Client
	provider atomic.Pointer[oidc.Provider]
	sessions *cache.LRUExpireCache // of *session, by digest
	routes   *http.ServeMux
}

func newOIDCFlow(g *Gate) (*oidcFlow, error) {
	trusting, err := transport.New(&transport.Config{TLS: transport.TLSConfig{CAFile: g.config.OIDC.CAFile}})
	if err != nil {
		return nil, fmt.Errorf("--oidc-ca: %w", err)
	}
	f := &oidcFlow{
		OIDCConfig: g.config.OIDC,
		gate:       g,
		base:       strings.TrimSuffix(g.config.BaseURL.String(), "/"),
		client:     &http.Client{Transport: trusting, Timeout: providerTimeout},
		sessions:   cache.NewLRUExpireCacheWithClock(sessionsKept, g.config.Clock),
		routes:     http.NewServeMux(),
	}
	f.routes.HandleFunc("GET "+callbackPath, f.finish)
	f.routes.HandleFunc("POST "+SignOutPath, f.signOut)
	f.routes.HandleFunc("GET "+signedOutPath, func(w http.ResponseWriter, _ *http.Request) {
		f.notice(w, http.StatusOK, "You are signed out of Podline.")
	})
	return f, nil
}

func (f *oidcFlow) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider := f.provider.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, f.client), f.Issuer); err != nil {
			return nil, nil, err
		}
		f.provider.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: f.ClientID, ClientSecret: f.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: f.base + callbackPath, Scopes: append([]string{oidc.ScopeOpenID}, f.Scopes...),
	}, nil
}

// begin sends the browser to the provider. What the way back needs is kept in
// the browser, so that visitors who never return cost nothing.
func (f *oidcFlow) begin(w http.ResponseWriter, r *http.Request) {
	_, client, err := f.discover(r.Context())
	if err != nil {
		slog.Warn("cannot reach the OIDC provider", "issuer", f.Issuer, "error", err)
		f.notice(w, http.StatusBadGateway, "Podline cannot reach the sign-in provider. Its log says why.")
		return
	}
	const longestReturn = 2000 // a browser drops a cookie above 4 KiB
	page := r.URL.RequestURI()
	if len(url.QueryEscape(page)) > longestReturn {
		page = "/"
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	attempt := url.Values{"nonce": {nonce}, "verifier": {verifier}, "page": {page}}
	f.setCookie(w, attemptCookie+state, attempt.Encode(), callbackPath, attemptLifetime)
	http.Redirect(w, r, client.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), http.StatusFound)
}

func (f *oidcFlow) finish(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	cookie, err := r.Cookie(attemptCookie + query.Get("state"))
	if err != nil {
		f.notice(w, http.StatusBadRequest, "This sign-in has expired, or did not begin in this browser at "+f.base+".")
		return
	}
	f.setCookie(w, cookie.Name, "", callbackPath, 0)
	if refusal := query.Get("error"); refusal != "" {
		f.notice(w, http.StatusForbidden, fmt.Sprintf("The provider refused the sign-in: %.60s. %.300s", refusal, query.Get("error_description")))
		return
	}

	attempt, _ := url.ParseQuery(cookie.Value) // what is missing fails the exchange
	claims, err := f.exchange(r.Context(), query.Get("code"), attempt)
	if err != nil {
		slog.Warn("a sign-in failed", "error", err)
		f.notice(w, http.StatusForbidden, "The provider's answer could not be verified. Podline's log says why.")
		return
	}
	who, err := f.userIn(claims)
	if err != nil {
		f.notice(w, http.StatusForbidden, "You cannot sign in: "+err.Error()+".")
		return
	}
	f.startSession(r.Context(), w, who)
	http.Redirect(w, r, f.base+"/"+strings.TrimLeft(attempt.Get("page"), "/"), http.StatusSeeOther)
}

// exchange returns the claims of the verified ID token that a code stands for.
func (f *oidcFlow) exchange(ctx context.Context, code string, attempt url.Values) (map[string]any, error) {
	ctx = oidc.ClientContext(ctx, f.client)
	provider, client, err := f.discover(ctx)
	if err != nil {
		return nil, err
	}
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(attempt.Get("verifier")))
	if err != nil {
		return nil, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: f.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	if id.Nonce == "" || id.Nonce != attempt.Get("nonce") {
		return nil, errors.New("the ID token is from another attempt")
	}
	return f.claimsOf(ctx, provider, id, tokens)
}

// claimsOf returns those of a verified token, with the user and groups even where it lacks them.
func (f *oidcFlow) claimsOf(ctx context.Context, provider *oidc.Provider, id *oidc.IDToken, tokens *oauth2.Token) (map[string]any, error) {
	claims := map[string]any{}
	if err := id.Claims(&claims); err != nil {
		return nil, err
	}
	// Some providers keep the ID token bare, and tell the rest only when asked. Okta
	// does that with groups alone.
	lacksUser := claims[f.UserClaim] == nil
	lacksGroups := f.GroupsClaim != "" && claims[f.GroupsClaim] == nil && provider.UserInfoEndpoint() != ""
	if !lacksUser && !lacksGroups {
		return claims, nil
	}
	more, err := userInfo(ctx, provider, tokens, id.Subject)
	switch {
	case lacksUser:
		maps.Copy(claims, more)
		return claims, err
	case err != nil:
		slog.Warn("signing someone in without groups, since the provider's user info cannot be read", "error", err)
	}
	claims[f.GroupsClaim] = more[f.GroupsClaim]
	return claims, nil
}

// userInfo asks the provider for its claims about the subject of an ID token.
func userInfo(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, subject string) (map[string]any, error) {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, err
	}
	if info.Subject != subject {
		return nil, errors.New("the provider's user info is of someone else")
	}
	claims := map[string]any{}
	return claims, info.Claims(&claims)
}

// userIn reads claims as the API server does.
func (f *oidcFlow) userIn(claims map[string]any) (user, error) {
	name, _ := claims[f.UserClaim].(string)
	if name == "" {
		return user{}, fmt.Errorf("the provider gave no %q claim; Podline's --oidc-user-claim or --oidc-scopes needs changing", f.UserClaim)
	}
	if verified, stated := claims["email_verified"]; f.UserClaim == "email" && stated && verified != true && verified != "true" {
		return user{}, errors.New("the provider has not verified your email address")
	}

	who, ok := f.gate.vouchedFor(name, listed(claims[f.GroupsClaim]))
	if !ok {
		return user{}, errors.New("names that begin with " + reserved + " are Kubernetes' own")
	}
	return who, nil
}

// listed returns the names in a claim, which holds one or a list.
func listed(claim any) (names []string) {
	switch claim := claim.(type) {
	case string:
		names = []string{claim}
	case []any:
		for _, item := range claim {
			name, _ := item.(string)
			names = append(names, name)
		}
	}
	return names
}
