package main

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podline/internal/access/auth"
)

// accessFlags say where Podline is reached, and how people sign in.
type accessFlags struct {
	baseURL        string
	proxyAddresses []string
	oidc           auth.OIDCConfig
	proxy          auth.ProxyConfig
	common         auth.Config
}

func (f *accessFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.baseURL, "base-url", "", "`URL` at which browsers reach Podline, such as https://tools.example.com/podline")

	flags.StringVar(&f.oidc.Issuer, "oidc-issuer", "", "sign people in with the OpenID Connect provider at this `URL`")
	flags.StringVar(&f.oidc.ClientID, "oidc-client-id", "", "Podline's client `id` at the provider")
	flags.StringVar(&f.oidc.ClientSecret, "oidc-client-secret", "", "its `secret`, if it has one; better given as PODLINE_OIDC_CLIENT_SECRET")
	flags.StringVar(&f.oidc.CAFile, "oidc-ca", "", "`file` of the authority that signs the provider's certificate (default: the system's)")
	flags.StringSliceVar(&f.oidc.Scopes, "oidc-scopes", []string{"email", "profile"}, "`scopes` to ask for besides openid; many providers need groups")
	flags.StringVar(&f.oidc.UserClaim, "oidc-user-claim", "email", "`claim` that holds the user's name in Kubernetes")
	flags.StringVar(&f.oidc.GroupsClaim, "oidc-groups-claim", "groups", "`claim` that holds the user's groups")
	flags.DurationVar(&f.oidc.SessionLifetime, "session-lifetime", 8*time.Hour, "how long a sign-in by OIDC lasts")

	flags.StringSliceVar(&f.proxyAddresses, "trusted-proxy", nil, "take the user from headers that this `address` or CIDR range sends; may be repeated")
	flags.StringVar(&f.proxy.UserHeader, "proxy-user-header", "X-Forwarded-User", "`header` in which the proxy names the user")
	flags.StringVar(&f.proxy.GroupsHeader, "proxy-groups-header", "", "`header` in which the proxy lists the user's groups, such as X-Forwarded-Groups")

	flags.BoolVar(&f.common.Tokens, "token-sign-in", false, "require a Kubernetes bearer token, where there is no other sign-in")
	flags.BoolVar(&f.common.TrustLoopback, "trust-loopback", false, "show everything over loopback, as to kubectl port-forward in a pod with no sidecar, and require a token elsewhere")
	flags.StringVar(&f.common.UserPrefix, "user-prefix", "", "`prefix` that the API server puts before such users' names")
	flags.StringVar(&f.common.GroupPrefix, "group-prefix", "", "`prefix` that the API server puts before their groups")
	flags.StringSliceVar(&f.common.Administrators, "admin", nil, "`user` who may change any incident and see imported clusters; may be repeated")
	flags.StringSliceVar(&f.common.AdministratorGroups, "admin-group", nil, "`group` of such users; may be repeated")
}

// config checks the flags. The caller adds the clusters; see withClusters.
func (f *accessFlags) config() (auth.Config, error) {
	config := f.common
	var err error
	if config.BaseURL, err = parseBaseURL(f.baseURL); err != nil {
		return config, err
	}
	if config.OIDC, err = f.oidcConfig(); err != nil {
		return config, err
	}
	if config.Proxy, err = f.proxyConfig(); err != nil {
		return config, err
	}
	if config.TrustLoopback && (config.OIDC != nil || config.Proxy != nil) {
		return config, errors.New("--trust-loopback would let everyone in who comes through a proxy on this machine; leave it out beside --oidc-issuer or --trusted-proxy")
	}
	if !config.SignIn() && len(config.Administrators)+len(config.AdministratorGroups) > 0 {
		return config, errors.New("--admin and --admin-group need a sign-in: --oidc-issuer, --trusted-proxy or --token-sign-in")
	}
	if config.TrustLoopback {
		config.Pod = ownPod()
	}
	return config, nil
}

// withClusters returns config with the clusters whose RBAC decides who sees them.
func withClusters(config auth.Config, clusters []cluster) auth.Config {
	for _, c := range clusters {
		config.Clusters = append(config.Clusters, auth.Cluster{Name: c.name, Connect: c.connect})
	}
	return config
}

// parseBaseURL returns nil for "", and otherwise a URL whose path has no slash at its end.
func parseBaseURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	base, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" || base.User != nil ||
		strings.ContainsAny(text, "?#") || base.EscapedPath() != base.Path || base.Path != "" && base.Path != path.Clean(base.Path) {
		return nil, fmt.Errorf("--base-url is %q; it takes a scheme, a host and perhaps a plain path, such as https://tools.example.com/podline", text)
	}
	return base, nil
}

func (f *accessFlags) oidcConfig() (*auth.OIDCConfig, error) {
	if f.oidc.Issuer == "" && f.oidc.ClientID == "" {
		return nil, nil
	}
	issuer, err := url.Parse(f.oidc.Issuer)
	switch {
	case f.oidc.Issuer == "" || f.oidc.ClientID == "":
		return nil, errors.New("sign-in by OIDC needs both --oidc-issuer and --oidc-client-id")
	case err != nil || issuer.Host == "" || issuer.Scheme != "https" && (issuer.Scheme != "http" || !isLoopback(issuer.Hostname())):
		return nil, fmt.Errorf("--oidc-issuer is %q; it takes an https URL, exactly as the provider gives it", f.oidc.Issuer)
	case f.oidc.SessionLifetime < time.Minute:
		return nil, fmt.Errorf("--session-lifetime is %s; it takes a minute or more", f.oidc.SessionLifetime)
	}
	return &f.oidc, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func (f *accessFlags) proxyConfig() (*auth.ProxyConfig, error) {
	if len(f.proxyAddresses) == 0 {
		return nil, nil
	}
	proxy := f.proxy
	for _, text := range f.proxyAddresses {
		listed, err := netip.ParsePrefix(text)
		if address, notOne := netip.ParseAddr(text); notOne == nil {
			listed, err = address.Prefix(address.BitLen())
		}
		if err != nil || listed.Bits() == 0 {
			return nil, fmt.Errorf("--trusted-proxy is %q; it takes the proxy's own address or range, such as 127.0.0.1 or 10.0.3.0/24", text)
		}
		proxy.Addresses = append(proxy.Addresses, listed)
	}
	return &proxy, nil
}
