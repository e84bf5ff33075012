package collector

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/analysis/messages"
	"podline/internal/observation"
)

// mostNeeded bounds the other namespaces that a survey reads.
const mostNeeded = 4

// readNeeds reads the namespaces of those Services that a troubled namespace names and that have no ready endpoint, DNS among them.
func (s *survey) readNeeds(ctx context.Context) error {
	troubled := s.troubledPods()
	if len(troubled) == 0 {
		return nil
	}
	if err := s.read(ctx, s.configMapsOf(troubled)); err != nil {
		return err
	}
	needed, err := s.neededServices(ctx)
	if err != nil {
		return err
	}
	var listings []listing
	for _, namespace := range namespacesOf(needed) {
		listings = append(listings, listing{resource: resourceNamed(observation.SlicesResource), namespace: namespace})
	}
	own := len(s.result.Observations)
	if err := s.read(ctx, listings); err != nil {
		return err
	}
	endpoints := slices.Clone(s.result.Observations[own:])
	s.result.Observations = s.result.Observations[:own]
	down := slices.DeleteFunc(needed, func(service observation.Observation) bool {
		return slices.ContainsFunc(endpoints, func(o observation.Observation) bool {
			isIts := o.Endpoint != nil && o.Endpoint.Service == service.Subject.Name && o.Subject.Namespace == service.Subject.Namespace
			return isIts && o.Endpoint.State == observation.EndpointReady
		})
	})
	namespaces := namespacesOf(down)
	namespaces, listings = namespaces[:min(len(namespaces), mostNeeded)], nil
	for _, namespace := range namespaces {
		listings = append(listings, s.ofWhole(namespace)...)
	}
	for _, o := range slices.Concat(down, endpoints) {
		if slices.Contains(namespaces, o.Subject.Namespace) {
			s.result.Observations = append(s.result.Observations, o)
		}
	}
	return s.read(ctx, listings)
}

func (s *survey) troubledPods() map[observation.Ref]bool {
	isTroubled := func(c observation.ContainerStatus) bool { return c.Last != nil || c.Ready == nil || !*c.Ready }
	pods := map[observation.Ref]bool{}
	for _, o := range s.result.Observations {
		if o.PodStatus != nil && o.PodStatus.Phase != string(corev1.PodSucceeded) && slices.ContainsFunc(o.PodStatus.Containers, isTroubled) {
			pods[o.Subject] = true
		}
	}
	return pods
}

func (s *survey) configMapsOf(pods map[observation.Ref]bool) []listing {
	var names []string
	var listings []listing
	for _, o := range s.result.Observations {
		if o.PodSpec == nil || !pods[o.Subject] {
			continue
		}
		for _, use := range o.PodSpec.Configs {
			if use.Kind == observation.ConfigMapKind && len(names) < mostByName && !slices.Contains(names, use.Name) {
				names = append(names, use.Name)
				listings = append(listings, listing{resourceNamed(observation.ConfigMapsResource), o.Subject.Namespace, named(use.Name)})
			}
		}
	}
	return listings
}

// neededServices returns the Services of other namespaces that what has been read names.
func (s *survey) neededServices(ctx context.Context) ([]observation.Observation, error) {
	hosts := map[string]bool{}
	for _, o := range s.result.Observations {
		for _, host := range o.Hosts() {
			hosts[host] = true
		}
	}
	if len(hosts) == 0 {
		return nil, nil
	}
	var needed []observation.Observation
	services := resourceNamed(observation.ServicesResource)
	_, err := s.api.list(ctx, services, "", "", func(page []runtime.Object) error {
		for _, object := range page {
			for _, o := range s.tracker.Changed(object, s.seen) {
				if hosts[o.Service.Host] || messages.IsClusterDNS(o.Subject, o.Service) {
					needed = append(needed, o)
				}
			}
		}
		return nil
	})
	switch {
	case apierrors.IsForbidden(err):
		s.result.Problems = append(s.result.Problems, missingPermission("list", services, ""))
	case err != nil:
		return nil, fmt.Errorf("listing %s: %w", services.Resource, err)
	}
	return slices.DeleteFunc(needed, func(o observation.Observation) bool { return len(o.Service.Selector) == 0 }), nil
}

func namespacesOf(observations []observation.Observation) []string {
	namespaces := make([]string, len(observations))
	for i, o := range observations {
		namespaces[i] = o.Subject.Namespace
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}
