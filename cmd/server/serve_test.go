package main

import (
	"net"
	"testing"
)

type listenerAt struct {
	net.Listener
	ip string
}

func (l listenerAt) Addr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(l.ip), Port: 8080} }

func TestLinksLeadWhereABrowserCanGo(t *testing.T) {
	for ip, want := range map[string]string{"::": "http://localhost:8080", "0.0.0.0": "http://localhost:8080", "::1": "http://[::1]:8080"} {
		if got := localURL(listenerAt{ip: ip}).String(); got != want {
			t.Errorf("listening on %s, it links to %s", ip, got)
		}
	}
}
