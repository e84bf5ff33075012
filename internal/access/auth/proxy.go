package auth

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// ProxyConfig is sign-in by a proxy that names the user in headers.
type ProxyConfig struct {
	// Addresses are the proxy's own. The headers of any other peer are ignored.
	Addresses []netip.Prefix

	UserHeader string

	// GroupsHeader holds groups, separated by commas. If empty, users have none.
	GroupsHeader string
}

func (g *Gate) fromProxy(r *http.Request) (user, bool) {
	proxy := g.config.Proxy
	if proxy == nil {
		return user{}, false
	}
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	isPeer := func(listed netip.Prefix) bool { return listed.Contains(peer.Addr().Unmap().WithZone("")) }
	names := r.Header.Values(proxy.UserHeader)
	// With two names, the proxy has added its own to the client's instead of replacing it.
	if err != nil || !slices.ContainsFunc(proxy.Addresses, isPeer) || len(names) != 1 {
		return user{}, false
	}

	var groups []string
	for group := range strings.SplitSeq(strings.Join(r.Header.Values(proxy.GroupsHeader), ","), ",") {
		groups = append(groups, strings.TrimSpace(group))
	}
	return g.vouchedFor(names[0], groups)
}
