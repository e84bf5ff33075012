package harness

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// A Proxy passes requests on to the API server as its administrator. Unlike a
// Relay it reads them, so it can make one resource's watch list again.
type Proxy struct {
	*httptest.Server

	// Intercept is shown each request, and reports whether it has answered it.
	Intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]

	cut       atomic.Bool
	forgotten sync.Map // by resource
}

// Proxy starts a proxy on loopback, which ends with the test.
func (c *Cluster) Proxy() *Proxy {
	c.t.Helper()
	server, _, err := rest.DefaultServerUrlFor(c.Config)
	Must(c.t, err)
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	forward.Transport, err = rest.TransportFor(c.Config)
	Must(c.t, err)

	p := &Proxy{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch intercept := p.Intercept.Load(); {
		case intercept != nil && (*intercept)(w, r):
		case p.cut.Load():
			panic(http.ErrAbortHandler)
		case r.FormValue("watch") == "true" && p.forgotten.CompareAndDelete(path.Base(r.URL.Path), true):
			w.WriteHeader(http.StatusGone)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	c.t.Cleanup(func() {
		p.Cut()
		p.Close()
	})
	return p
}

// Cut closes every connection, and each new one until Heal.
func (p *Proxy) Cut() {
	p.cut.Store(true)
	p.CloseClientConnections()
}

// Heal passes requests on again.
func (p *Proxy) Heal() { p.cut.Store(false) }

// Forget refuses the next watch of a resource, as the API server does once it has dropped that history.
func (p *Proxy) Forget(resource string) { p.forgotten.Store(resource, true) }
