package auth

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"podline/internal/access"
)

func bearerToken(r *http.Request) (string, bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	return token, strings.EqualFold(scheme, "Bearer") && token != ""
}

// fromToken shows a token to one cluster only: the one that the request names,
// or else the first. Trying each in turn would hand one cluster's credential to the others.
func (g *Gate) fromToken(w http.ResponseWriter, r *http.Request, token string) (access.Viewer, bool) {
	if g.oidc != nil && g.oidc.seemsIssued(token) {
		return g.oidc.fromToken(w, r, token)
	}
	if len(g.config.Clusters) == 0 {
		g.challenge(w, r, "This Podline records no cluster, so none can check the token.")
		return nil, false
	}
	first := g.config.Clusters[0].Name
	cluster := r.URL.Query().Get("cluster")
	if g.reviewer.servers[cluster] == nil {
		cluster = first
	}

	bearer := g.reviewer.bearer(r.Context(), cluster, token)
	switch {
	case bearer.err != nil:
		refuse(w, r, http.StatusServiceUnavailable, "The cluster could not be asked about the token. Podline's log says why.")
		return nil, false
	case !bearer.yes:
		g.challenge(w, r, "The cluster does not accept this token. It may have expired, or be for another: name that with ?cluster=")
		return nil, false
	}

	v := g.viewer(bearer.who)
	v.only = cluster
	v.lasts = func(ctx context.Context) bool { return g.reviewer.bearer(ctx, cluster, token).yes }
	if cluster != first {
		// Whoever runs that cluster can make a token for any name, which must not pass for its namesake here.
		v.name, v.administrator = fmt.Sprintf("%s (%s)", v.name, cluster), false
	}
	return v, true
}
