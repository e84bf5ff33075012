package auth

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

func TestAnAgentSignsInWithTheProvidersToken(t *testing.T) {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	forged, _ := rsa.GenerateKey(rand.Reader, 2048)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	server := httptest.NewServer(provider)
	defer server.Close()
	provider.SetIssuer(server.URL)
	const base = "https://tools.example/podline"
	f := newFixture(t, Config{
		BaseURL: mustParse(base), OIDC: &OIDCConfig{Issuer: server.URL, ClientID: "web", UserClaim: "email", GroupsClaim: "groups"},
		Clusters: []Cluster{(&standIn{grants: []string{"sre list pods/ shop"}}).cluster(t, "prod")},
	})

	challenges, err := oauthex.ParseWWWAuthenticate(f.send("POST " + base + "/mcp").Header().Values("WWW-Authenticate"))
	if err != nil || len(challenges) != 1 {
		t.Fatalf("the challenges are %v: %v", challenges, err)
	}
	for _, address := range []string{challenges[0].Params["resource_metadata"], "https://tools.example" + metadataPath + "/podline/mcp"} {
		var metadata oauthex.ProtectedResourceMetadata
		err := json.Unmarshal(f.send("GET "+address).Body.Bytes(), &metadata)
		if err != nil || metadata.Resource != base+"/mcp" || !slices.Equal(metadata.AuthorizationServers, []string{server.URL}) {
			t.Errorf("%s gives %+v: %v", address, metadata, err)
		}
	}

	send := func(signer *rsa.PrivateKey, audience string, lifetime time.Duration) *httptest.ResponseRecorder {
		claims := fmt.Sprintf(`{"iss": %q, "aud": %s, "exp": %d, "sub": "1", "email": "ada@example.com", "groups": ["sre"]}`,
			server.URL, audience, f.clock.Now().Add(lifetime).Unix())
		return f.send("POST "+base+"/mcp", "Authorization: Bearer "+oidctest.SignIDToken(signer, "k", oidc.RS256, claims))
	}
	for name, refused := range map[string]*httptest.ResponseRecorder{
		"for another program": send(key, `"grafana"`, time.Hour),
		"that has expired":    send(key, `"web"`, -time.Hour),
		"of another signer":   send(forged, `"web"`, time.Hour),
	} {
		if refused.Code != http.StatusUnauthorized || !strings.Contains(refused.Header().Get("WWW-Authenticate"), "resource_metadata") {
			t.Errorf("a token %s gives %d, %v", name, refused.Code, refused.Header())
		}
	}
	for _, audience := range []string{`"web"`, `["other", "` + base + `/mcp"]`} {
		send(key, audience, time.Hour)
		if f.viewer == nil || !f.viewer.SeesPods(t.Context(), "prod", "shop") || f.viewer.SeesPods(t.Context(), "prod", "bank") {
			t.Fatalf("a token for %s is of %+v", audience, f.viewer)
		}
	}
	if f.clock.Step(2 * time.Hour); f.viewer.SeesPods(t.Context(), "prod", "shop") {
		t.Error("a live stream outlasts its token")
	}
}
