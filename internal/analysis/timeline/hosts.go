package timeline

import (
	"slices"
	"time"

	"podline/internal/observation"
)

// HostsOf returns the fingerprints of the hosts that a pod's template named, and its ConfigMaps at a time.
// Only a timeline fresh from Build knows.
func (t *Timeline) HostsOf(p *Pod, at time.Time) []string {
	var hosts []string
	if w := t.Workload(p); w != nil {
		maker := w.Spec
		for _, part := range w.parts {
			if p.Owner != nil && part.Kind == observation.ReplicaSetKind && part.Name == p.Owner.Name {
				maker = new(part.spec())
			}
		}
		if maker != nil {
			hosts = slices.Clone(maker.Hosts)
		}
	}
	for _, use := range p.Spec().Configs {
		if config := t.Resource(p.Cluster, observation.Ref{Kind: use.Kind, Namespace: p.Namespace, Name: use.Name}); config != nil && config.State != nil {
			hosts = append(hosts, config.versions.At(at).Hosts...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Makers returns the latest states of those parts of a workload that have a template from which pods are still made.
// Only a timeline fresh from Build has them.
func (w *Workload) Makers() []observation.Workload {
	if w.Spec != nil && w.Spec.Template != nil {
		return []observation.Workload{*w.Spec}
	}
	var makers []observation.Workload
	for _, part := range w.parts {
		spec := part.spec()
		isRetired := part.Kind == observation.ReplicaSetKind && spec.Replicas != nil && *spec.Replicas == 0
		if spec.Template != nil && part.GoneAt.IsZero() && !isRetired {
			makers = append(makers, spec)
		}
	}
	return makers
}
