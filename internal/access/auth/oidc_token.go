package auth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"podline/internal/access"
)

// metadataPath is where an agent learns who issues Podline's tokens, as in RFC 9728. It may add the resource's own path.
const metadataPath = "/.well-known/oauth-protected-resource"

// resource is what an agent asks the provider for a token to.
func (f *oidcFlow) resource() string { return f.base + "/mcp" }

func (f *oidcFlow) serveMetadata(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	_ = json.NewEncoder(w).Encode(map[string]any{ // the client has gone, if this fails
		"resource": f.resource(), "resource_name": "Podline", "authorization_servers": []string{f.Issuer},
		"scopes_supported": append([]string{oidc.ScopeOpenID}, f.Scopes...), "bearer_methods_supported": []string{"header"},
	})
}

// seemsIssued reports whether a token says that it is the provider's, and for Podline. Any other is the cluster's to judge.
func (f *oidcFlow) seemsIssued(token string) bool {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	var claims struct {
		Iss string
		Aud any // one, or a list
	}
	decoded, _ := base64.RawURLEncoding.DecodeString(payload)
	if json.Unmarshal(decoded, &claims) != nil || claims.Iss != f.Issuer {
		return false
	}
	return slices.ContainsFunc(listed(claims.Aud), f.isAudience)
}

func (f *oidcFlow) isAudience(name string) bool {
	return name == f.resource() || name == f.base || name == f.ClientID
}

func (f *oidcFlow) fromToken(w http.ResponseWriter, r *http.Request, token string) (access.Viewer, bool) {
	type question [sha256.Size]byte
	reviewer := f.gate.reviewer
	check := func(ctx context.Context) answer {
		return reviewer.remember(ctx, reviewer.tokens, question(sha256.Sum256([]byte(token))), func(ctx context.Context) answer {
			return f.checkToken(ctx, token)
		})
	}
	switch got := check(r.Context()); {
	case got.err != nil:
		refuse(w, r, http.StatusServiceUnavailable, "Podline cannot reach the sign-in provider. Its log says why.")
	case !got.yes:
		f.gate.challenge(w, r, "The provider's token is not accepted. It may have expired; Podline's log says why.")
	default:
		v := f.gate.viewer(got.who)
		v.lasts = func(ctx context.Context) bool { return check(ctx).yes }
		return v, true
	}
	return nil, false
}

func (f *oidcFlow) checkToken(ctx context.Context, token string) answer {
	ctx = oidc.ClientContext(ctx, f.client)
	provider, _, err := f.discover(ctx)
	if err != nil {
		slog.Warn("cannot reach the OIDC provider", "issuer", f.Issuer, "error", err)
		return answer{err: err}
	}
	verified, err := provider.Verifier(&oidc.Config{SkipClientIDCheck: true, Now: f.now}).Verify(ctx, token)
	if err != nil || !slices.ContainsFunc(verified.Audience, f.isAudience) {
		slog.Info("refused a token", "error", err)
		return answer{}
	}
	claims, err := f.claimsOf(ctx, provider, verified, &oauth2.Token{AccessToken: token})
	var who user
	if err == nil {
		who, err = f.userIn(claims)
	}
	if err != nil {
		slog.Warn("refused a token", "error", err)
	}
	return answer{yes: err == nil, who: who}
}
