package auth

import (
	"context"
	"slices"
	"strings"

	"podline/internal/access"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
)

type viewerKey struct{}

func withViewer(ctx context.Context, viewer access.Viewer) context.Context {
	return context.WithValue(ctx, viewerKey{}, viewer)
}

// ViewerOf returns who a request is for. One that did not pass a Gate, or needed
// no sign-in where others do, is for a Viewer who sees nothing.
func ViewerOf(ctx context.Context) access.Viewer {
	if viewer, ok := ctx.Value(viewerKey{}).(access.Viewer); ok {
		return viewer
	}
	return nobody{}
}

// CanSignOut reports whether the request has a session that a post to SignOutPath would end.
func CanSignOut(ctx context.Context) bool {
	signedIn, ok := ViewerOf(ctx).(*viewer)
	return ok && signedIn.hasSession
}

// HiddenFrom returns the clusters that cannot be asked about a request's user.
func HiddenFrom(ctx context.Context) []access.Hidden {
	signedIn, ok := ViewerOf(ctx).(*viewer)
	if !ok {
		return nil
	}
	var hidden []access.Hidden
	g := signedIn.gate
	for _, cluster := range g.config.Clusters {
		if !signedIn.trusted && g.reviewer.servers[cluster.Name].failing.Load() {
			hidden = append(hidden, access.Hidden{Cluster: cluster.Name, Reason: "the API server cannot be asked what you may see"})
		}
	}
	for _, cluster := range g.config.Recorded() {
		if g.IsForeign(cluster) {
			hidden = append(hidden, access.Hidden{Cluster: cluster, Reason: "this replica has no credentials there, so it cannot ask what you may see"})
		}
	}
	return hidden
}

type nobody struct{}

func (nobody) Name() string                                  { return "" }
func (nobody) IsAdministrator() bool                         { return false }
func (nobody) SeesPods(context.Context, string, string) bool { return false }
func (nobody) SeesLogs(context.Context, string, string) bool { return false }
func (nobody) SeesNodes(context.Context, string) bool        { return false }

// A user is someone as Kubernetes knows them.
type user = authenticationv1.UserInfo

// reserved begins the names of Kubernetes' own users and groups, such as system:masters.
const reserved = "system:"

// vouchedFor returns the user whom a provider or a proxy names. Neither may
// speak for Kubernetes' own, so such a user is refused and such groups are dropped.
func (g *Gate) vouchedFor(name string, groups []string) (user, bool) {
	who := user{Username: g.config.UserPrefix + name, Groups: []string{reserved + "authenticated"}}
	for _, group := range groups {
		if prefixed := g.config.GroupPrefix + group; group != "" && !strings.HasPrefix(prefixed, reserved) {
			who.Groups = append(who.Groups, prefixed)
		}
	}
	return who, name != "" && !strings.HasPrefix(who.Username, reserved)
}

// viewer is a signed-in user.
type viewer struct {
	gate          *Gate
	who           user
	key           userKey
	name          string
	administrator bool
	hasSession    bool
	trusted       bool // they came over loopback, and RBAC is not asked

	// only is the one cluster that a token's user exists in.
	only string

	// lasts reports whether they are still signed in, which matters to a live stream.
	lasts func(context.Context) bool
}

func (g *Gate) viewer(who user) *viewer {
	inGroup := func(group string) bool { return slices.Contains(g.config.AdministratorGroups, group) }
	return &viewer{
		gate: g, who: who, key: keyOf(who), name: who.Username,
		administrator: slices.Contains(g.config.Administrators, who.Username) || slices.ContainsFunc(who.Groups, inGroup),
		lasts:         func(context.Context) bool { return true },
	}
}

func (v *viewer) Name() string          { return v.name }
func (v *viewer) IsAdministrator() bool { return v.administrator }

func (v *viewer) SeesPods(ctx context.Context, cluster, namespace string) bool {
	return v.may(ctx, cluster, permission{verb: "list", resource: "pods", namespace: namespace})
}

func (v *viewer) SeesLogs(ctx context.Context, cluster, namespace string) bool {
	return v.may(ctx, cluster, permission{verb: "get", resource: "pods", subresource: "log", namespace: namespace})
}

func (v *viewer) SeesNodes(ctx context.Context, cluster string) bool {
	return v.may(ctx, cluster, permission{verb: "list", resource: "nodes"})
}

// permission is something that RBAC can allow.
type permission struct{ verb, group, resource, subresource, namespace string }

func (a permission) attributes() *authorizationv1.ResourceAttributes {
	return &authorizationv1.ResourceAttributes{Verb: a.verb, Group: a.group, Resource: a.resource, Subresource: a.subresource, Namespace: a.namespace}
}

func (v *viewer) may(ctx context.Context, cluster string, wanted permission) bool {
	switch {
	case !v.lasts(ctx):
		return false
	case v.gate.reviewer.servers[cluster] == nil:
		return v.administrator && !v.gate.IsForeign(cluster) // it is imported, so it has no RBAC to ask
	case v.trusted:
		return true
	case v.only != "" && v.only != cluster:
		return false
	}

	// Asking about the whole cluster first spares one question for each namespace,
	// both for whoever may see them all and when the cluster does not answer.
	everywhere := wanted
	everywhere.namespace = access.AllNamespaces
	allowed, err := v.gate.reviewer.allows(ctx, cluster, v.who, v.key, everywhere)
	if !allowed && err == nil && wanted != everywhere {
		allowed, _ = v.gate.reviewer.allows(ctx, cluster, v.who, v.key, wanted) // false on an error, which is logged
	}
	return allowed
}
