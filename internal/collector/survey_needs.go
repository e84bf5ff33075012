package collector

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/analysis/messages"
	"podline/internal/observation"
)

// mostNeeded bounds the other namespaces that a survey reads.
const mostNeeded = 4

// readNeeds reads the namespaces of the Services that a troubled namespace names, beginning with those that have no ready
// endpoint. That of DNS, which every pod needs and which can be large, is read only then.
func (s *survey) readNeeds(ctx context.Context) error {
	troubled := s.troubledPods()
	if len(troubled)+len(s.webhookNamespaces()) == 0 {
		return nil
	}
	if err := s.read(ctx, s.configMapsOf(troubled)); err != nil {
		return err
	}
	if err := s.read(ctx, s.besideFailedSandboxes()); err != nil {
		return err
	}
	own := len(s.result.Observations)
	needed, err := s.readServices(ctx)
	if err != nil {
		return err
	}
	var listings []listing
	for _, namespace := range namespacesOf(needed) {
		listings = append(listings, listing{resource: resourceNamed(observation.SlicesResource), namespace: namespace})
	}
	if err := s.read(ctx, listings); err != nil {
		return err
	}
	serves := map[observation.Ref]bool{}
	for _, o := range s.result.Observations[own:] {
		if o.Endpoint != nil && o.Endpoint.State == observation.EndpointReady {
			serves[observation.Ref{Kind: observation.ServiceKind, Namespace: o.Subject.Namespace, Name: o.Endpoint.Service}] = true
		}
	}
	namespaces := namespacesOf(slices.DeleteFunc(slices.Clone(needed), func(o observation.Observation) bool { return serves[o.Subject.ByName()] }))
	for _, namespace := range s.webhookNamespaces() {
		if !slices.Contains(namespaces, namespace) {
			namespaces = slices.Insert(namespaces, 0, namespace)
		}
	}
	for _, o := range needed {
		if !messages.IsClusterDNS(o.Subject, o.Service) && !slices.Contains(namespaces, o.Subject.Namespace) {
			namespaces = append(namespaces, o.Subject.Namespace)
		}
	}
	namespaces, listings = namespaces[:min(len(namespaces), mostNeeded)], nil
	for _, namespace := range namespaces {
		listings = append(listings, s.ofWhole(namespace)...)
	}
	others := slices.DeleteFunc(s.result.Observations[own:], func(o observation.Observation) bool { return !slices.Contains(namespaces, o.Subject.Namespace) })
	s.result.Observations = s.result.Observations[:own+len(others)]
	return s.read(ctx, listings)
}

// webhookNamespaces returns those of the webhooks that could not be called.
func (s *survey) webhookNamespaces() []string {
	var namespaces []string
	for _, o := range s.result.Observations {
		if o.Event == nil || o.Event.Reason != "FailedCreate" {
			continue
		}
		if labels := strings.Split(messages.WebhookAddress(o.Event.Message), "."); len(labels) > 2 && strings.HasPrefix(labels[2], "svc") {
			namespaces = append(namespaces, labels[1])
		}
	}
	slices.Sort(namespaces)
	return slices.DeleteFunc(slices.Compact(namespaces), func(namespace string) bool { return namespace == s.about.Namespace })
}

// besideFailedSandboxes lists the pods on the nodes where a sandbox could not be made, among which is the network's agent.
func (s *survey) besideFailedSandboxes() []listing {
	failed, nodes := map[observation.Ref]bool{}, map[string]bool{}
	for _, o := range s.result.Observations {
		failed[o.Subject] = failed[o.Subject] || (o.Event != nil && o.Event.Reason == "FailedCreatePodSandBox")
	}
	var listings []listing
	for _, o := range s.result.Observations {
		if o.PodSpec != nil && failed[o.Subject] && !nodes[o.PodSpec.Node] && len(nodes) < mostNeeded {
			nodes[o.PodSpec.Node] = true
			listings = append(listings, listing{resource: resourceNamed(observation.PodsResource), with: fields.Set{"spec.nodeName": o.PodSpec.Node}})
		}
	}
	return listings
}

// twinsOfTroubledPods lists the pods beside a node's troubled ones, which show whether the trouble keeps to that node.
func (s *survey) twinsOfTroubledPods() []listing {
	var namespaces []string
	for pod := range s.troubledPods() {
		namespaces = append(namespaces, pod.Namespace)
	}
	slices.Sort(namespaces)
	var listings []listing
	for _, namespace := range slices.Compact(namespaces) {
		listings = append(listings, listing{resource: resourceNamed(observation.PodsResource), namespace: namespace})
	}
	return listings[:min(len(listings), mostNeeded)]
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

// readServices reads the Services of all other namespaces, and returns those that what has been read before needs.
func (s *survey) readServices(ctx context.Context) ([]observation.Observation, error) {
	hosts := map[string]bool{}
	for _, o := range s.result.Observations {
		for _, host := range o.Hosts() {
			hosts[host] = true
		}
	}
	if len(hosts)+len(s.webhookNamespaces()) == 0 {
		return nil, nil
	}
	var needed []observation.Observation
	services := resourceNamed(observation.ServicesResource)
	_, err := s.api.list(ctx, services, "", "", func(page []runtime.Object) error {
		for _, object := range page {
			for _, o := range s.tracker.Changed(object, s.seen) {
				s.result.Observations = append(s.result.Observations, o)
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
