package collector

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"podline/internal/collector/discovery"
	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// A Kind is one that a cluster serves.
type Kind struct {
	Name       string // as a Ref has it
	Namespaced bool
	resource   resource
}

// ErrNoSuchKind is wrapped by the error for a word that means no kind in a cluster.
var ErrNoSuchKind = errors.New("the cluster has no kind called")

// Find returns the kind that kubectl would take a word for, such as deploy, rollout or certificates.cert-manager.io.
func (c *Collector) Find(ctx context.Context, word string) (Kind, error) {
	info := observation.InfoOf(observation.KindNamed(word))
	if row := kube.ConverterNamed(info.Name); row != nil {
		return Kind{row.Name, row.Namespaced, resource{Converter: row}}, nil
	}
	name := word
	if info.Group != "" {
		name = info.Name + "." + info.Group
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	kinds, err := discovery.Find(ctx, c.api.clients.Load().rest, name)
	switch {
	case err != nil:
		return Kind{}, fmt.Errorf("asking the cluster for its kinds: %w", err)
	case len(kinds) == 0:
		return Kind{}, fmt.Errorf("%w %q", ErrNoSuchKind, word)
	}
	r := resourceOf(kinds[0])
	if row := kube.ConverterNamed(r.Name); row != nil {
		r = resource{Converter: row}
	}
	return Kind{r.Name, r.Namespaced, r}, nil
}

// ofGeneralKinds lists the namespace's autoscalers, routes and the like, the owners of what it holds, and the subject.
func (s *survey) ofGeneralKinds(ctx context.Context) []listing {
	resources := map[observation.Resource]resource{}
	for _, r := range s.api.find(ctx, slices.Concat(defaultKinds(), s.owners)) {
		resources[r.Resource] = r
	}
	if s.kind.Converter != nil {
		resources[s.kind.Resource] = s.kind
	}
	var listings []listing
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		if r := resources[name]; r.General && r.Namespaced {
			listings = append(listings, listing{resource: r, namespace: s.about.Namespace})
		}
	}
	return listings
}

// ofBudgets lists those that may hold up the drain of a node.
func (s *survey) ofBudgets(ctx context.Context) []listing {
	isCordoned := func(o observation.Observation) bool { return o.Node != nil && o.Node.Unschedulable }
	if !slices.ContainsFunc(s.result.Observations, isCordoned) {
		return nil
	}
	budgets, err := s.Find(ctx, observation.BudgetKind)
	if err != nil {
		return nil
	}
	return []listing{{resource: budgets.resource}}
}

// ofLoneObject lists a subject that is in no namespace.
func (s *survey) ofLoneObject() []listing {
	kind := s.about.Kind
	if s.kind.General {
		kind = s.kind.served.Kind
	}
	return []listing{
		{resource: s.kind, with: named(s.about.Name)},
		{resource: resourceNamed(observation.EventsResource), with: about(kind, s.about.Name)},
	}
}

// ofNamedServices lists the Services in each namespace to which the subject leads.
func (s *survey) ofNamedServices() []listing {
	namespaces := map[string]bool{}
	for _, o := range s.result.Observations {
		if o.State != nil {
			for _, relation := range o.State.Relations {
				namespaces[relation.Namespace] = relation.Verb == observation.RoutesTo && relation.Namespace != ""
			}
		}
	}
	var listings []listing
	for namespace, isLedTo := range namespaces {
		if isLedTo {
			listings = append(listings, listing{resource: resourceNamed(observation.ServicesResource), namespace: namespace})
		}
	}
	return listings
}
