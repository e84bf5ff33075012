package auth

import (
	"context"
	"slices"
	"strings"

	"podline/internal/collector/discovery"
	"podline/internal/observation"
)

func (nobody) SeesKind(context.Context, string, string, string) bool { return false }

// SeesKind asks about every group that has a kind of that name, since a Ref does not tell them apart.
func (v *viewer) SeesKind(ctx context.Context, cluster, namespace, kind string) bool {
	info := observation.InfoOf(kind)
	wanted := permission{verb: "list", group: info.Group, resource: string(info.Resource), namespace: namespace}
	if info.Resource != "" || v.trusted || v.gate.reviewer.servers[cluster] == nil {
		return v.may(ctx, cluster, wanted)
	}
	name, group, _ := strings.Cut(kind, ".")
	served := slices.DeleteFunc(slices.Clone(v.gate.reviewer.kinds(ctx, cluster)), func(k discovery.Kind) bool {
		return k.Kind != name || group != "" && k.Group != group
	})
	if len(served) == 0 { // its definition has been removed
		served = []discovery.Kind{{Group: "*", Name: "*"}}
	}
	return !slices.ContainsFunc(served, func(k discovery.Kind) bool {
		wanted.group, wanted.resource = k.Group, k.Name
		return !v.may(ctx, cluster, wanted)
	})
}

// kinds returns those that a cluster serves, and none if it does not say.
func (r *reviewer) kinds(ctx context.Context, cluster string) []discovery.Kind {
	type question struct{ cluster string }
	if kept, ok := r.rights.Get(question{cluster}); ok {
		return kept.([]discovery.Kind)
	}
	found, _, _ := r.asking.Do("kinds of "+cluster, func() (any, error) {
		var kinds []discovery.Kind
		got := r.servers[cluster].review(context.WithoutCancel(ctx), func(ctx context.Context, c *clients) (got answer) {
			kinds, got.err = discovery.All(ctx, c.rights)
			return got
		})
		lifetime := answerLifetime
		if got.err != nil {
			kinds, lifetime = nil, failureLifetime
		}
		r.rights.Add(question{cluster}, kinds, lifetime)
		return kinds, nil
	})
	return found.([]discovery.Kind)
}
