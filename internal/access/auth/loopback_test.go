package auth

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

// inPod returns the Gate of a pod with a spec, or of one that may not be listed.
func inPod(t *testing.T, spec string) (*fixture, *httptest.Server) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if spec == "" || r.URL.Path != "/api/v1/namespaces/tools/pods" || r.FormValue("fieldSelector") != "metadata.name=podline-0" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"kind": "PodList", "apiVersion": "v1", "items": [{"spec": {%s}}]}`, spec)
	}))
	t.Cleanup(server.Close)
	connect := func() (*rest.Config, error) { return &rest.Config{Host: server.URL}, nil }
	pod := &Pod{Namespace: "tools", Name: "podline-0", Key: "KEY", Cluster: Cluster{Connect: connect}}
	return newFixture(t, Config{TrustLoopback: true, Pod: pod}), server
}

// arrive sends a request to one of the pod's addresses.
func (f *fixture) arrive(address, path string, header http.Header) *httptest.ResponseRecorder {
	ctx := context.WithValue(context.Background(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(address)})
	request, response := httptest.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+path, nil), httptest.NewRecorder()
	request.Header = header
	f.ServeHTTP(response, request)
	return response
}

func TestLoopbackIsTrustedOnlyInAPodOfItsOwn(t *testing.T) {
	for spec, want := range map[string]int{
		`"containers": [{}]`:                                                  http.StatusOK,
		`"containers": [{}], "initContainers": [{}]`:                          http.StatusOK,
		`"containers": [{}, {}]`:                                              http.StatusUnauthorized,
		`"containers": [{}], "initContainers": [{"restartPolicy": "Always"}]`: http.StatusUnauthorized,
		`"containers": [{}], "hostNetwork": true`:                             http.StatusUnauthorized,
		"": http.StatusUnauthorized,
	} {
		f, server := inPod(t, spec)
		for _, when := range []string{"at first", "once the API server is down"} {
			if got := f.arrive("127.0.0.1", "/", http.Header{}).Code; got != want {
				t.Errorf("%s gives %d %s", spec, got, when)
			}
			server.Close()
			f.clock.Step(2 * answerLifetime)
		}
	}
}

func TestTheKeySignsAPortForwardIn(t *testing.T) {
	f, _ := inPod(t, `"containers": [{}, {}]`)
	refusal := f.arrive("127.0.0.1", KeyPath+"?key=other", http.Header{})
	if len(refusal.Result().Cookies()) > 0 || !strings.Contains(refusal.Body.String(), "kubectl -n tools exec podline-0") {
		t.Errorf("another key gives %s", refusal.Body)
	}
	cookie := f.arrive("127.0.0.1", KeyPath+"?key=KEY", http.Header{}).Header().Get("Set-Cookie")
	for _, header := range []http.Header{{"Cookie": {cookie}}, {"Authorization": {"Bearer KEY"}}} {
		forwarded, direct := f.arrive("127.0.0.1", "/", header).Code, f.arrive("192.0.2.9", "/", header).Code
		if forwarded != http.StatusOK || direct != http.StatusUnauthorized {
			t.Errorf("%v gives %d on loopback, and %d at the pod's address", header, forwarded, direct)
		}
	}
}
