package harness

import (
	"cmp"
	"net"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// A Relay passes connections on to the API server, so that one client's can be
// broken while the cluster carries on.
type Relay struct {
	URL string

	mu    sync.Mutex
	cut   bool
	links []*link
}

type link struct {
	client, server net.Conn
	hung           atomic.Bool
}

// Relay starts a relay on loopback, which ends with the test.
func (c *Cluster) Relay() *Relay {
	c.t.Helper()
	server, _, err := rest.DefaultServerUrlFor(c.Config)
	Must(c.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(c.t, err)
	relay := &Relay{URL: "https://" + listener.Addr().String()}
	c.t.Cleanup(func() {
		_ = listener.Close()
		relay.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			relay.connect(client, net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443")))
		}
	}()
	return relay
}

func (r *Relay) connect(client net.Conn, address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.cut {
		if server, err := net.Dial("tcp", address); err == nil {
			l := &link{client: client, server: server}
			r.links = append(r.links, l)
			go l.copy(client, server)
			go l.copy(server, client)
			return
		}
	}
	_ = client.Close()
}

func (l *link) copy(to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if l.hung.Load() {
			return
		}
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			l.close()
			return
		}
	}
}

func (l *link) close() {
	_ = l.client.Close()
	_ = l.server.Close()
}

// Cut closes every connection, and refuses new ones until Heal.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.links {
		l.close()
	}
	r.cut, r.links = true, nil
}

// Heal accepts connections again.
func (r *Relay) Heal() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut = false
}

// Hang makes the open connections carry nothing ever again, without closing
// them, as when a firewall forgets them. New ones work.
func (r *Relay) Hang() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.links {
		l.hung.Store(true)
	}
}
