package auth

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
)

type claims = map[string]any

// providerWith starts a provider that puts some claims in the ID token, and others in
// its user info. Without the latter, asking for them fails.
func providerWith(t *testing.T, key *rsa.PrivateKey, inToken, inUserInfo claims) string {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	serve := func(path string, answer claims) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(answer)
		})
	}
	mux.Handle("/keys", &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}})
	serve("/.well-known/openid-configuration", claims{
		"issuer": server.URL, "token_endpoint": server.URL + "/token",
		"userinfo_endpoint": server.URL + "/userinfo", "jwks_uri": server.URL + "/keys",
	})
	inToken["iss"], inToken["aud"], inToken["sub"] = server.URL, "podline", "1"
	inToken["nonce"], inToken["exp"] = "n", time.Now().Add(time.Hour).Unix()
	payload, _ := json.Marshal(inToken)
	signed := oidctest.SignIDToken(key, "k", oidc.RS256, string(payload))
	serve("/token", claims{"access_token": "a", "token_type": "Bearer", "id_token": signed})
	if inUserInfo != nil {
		serve("/userinfo", inUserInfo)
	}
	return server.URL
}

func TestGroupsMayComeFromUserInfo(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	const email = "a@example.com"
	for name, c := range map[string]struct {
		inToken, inUserInfo claims
		want                []string
	}{
		"only there":      {claims{"email": email}, claims{"sub": "1", "email": "b@example.com", "groups": []string{"dev"}}, []string{"dev"}},
		"with the user":   {claims{}, claims{"sub": "1", "email": email, "groups": []string{"dev"}}, []string{"dev"}},
		"the token first": {claims{"email": email, "groups": []string{"ops"}}, claims{"sub": "1", "groups": []string{"dev"}}, []string{"ops"}},
		"someone else's":  {claims{"email": email}, claims{"sub": "2", "groups": []string{"dev"}}, nil},
		"no answer":       {claims{"email": email}, nil, nil},
	} {
		issuer := providerWith(t, key, c.inToken, c.inUserInfo)
		config := &OIDCConfig{Issuer: issuer, ClientID: "podline", UserClaim: "email", GroupsClaim: "groups"}
		gate, err := New(Config{BaseURL: mustParse("http://127.0.0.1"), OIDC: config})
		if err != nil {
			t.Fatal(err)
		}
		told, err := gate.oidc.exchange(t.Context(), "code", url.Values{"nonce": {"n"}})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		who, err := gate.oidc.userIn(told)
		if err != nil || who.Username != email || !slices.Equal(who.Groups[1:], c.want) {
			t.Errorf("%s: signed in as %+v, %v; want the groups %v", name, who, err, c.want)
		}
	}
}
