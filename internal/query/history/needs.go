package history

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/access"
	"podline/internal/analysis/document"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// Needs are the Services that a workload names, and the workloads that name one of its own.
type Needs struct{ Services, Clients []document.Subject }

// Needs returns those of a workload or Service as they are now. It leaves out what the viewer may not see.
func (v *View) Needs(ctx context.Context, subject document.Subject) (Needs, error) {
	var needs Needs
	if class := observation.ClassOf(subject.Kind); subject.Kind == "" || class == observation.PodClass || class == observation.NodeClass {
		return needs, nil
	}
	index, err := v.history.references.of(ctx, v.store, subject.Cluster)
	if err != nil {
		return needs, err
	}
	ref := subject.Ref().ByName()
	own, served := index.workloads[ref], map[string]bool{}
	add := func(list *[]document.Subject, other observation.Ref) {
		if access.Sees(ctx, v.viewer, subject.Cluster, other) {
			*list = append(*list, document.Subject{Cluster: subject.Cluster, Kind: other.Kind, Namespace: other.Namespace, Name: other.Name})
		}
	}
	for name, service := range index.services {
		selectsIt := name.Namespace == ref.Namespace && len(service.Selector) > 0 && labels.SelectorFromValidatedSet(service.Selector).Matches(own.labels)
		if selectsIt || name == ref {
			served[service.Host] = true
		} else if slices.Contains(own.hosts, service.Host) {
			add(&needs.Services, name)
		}
	}
	for name, other := range index.workloads {
		if name != ref && slices.ContainsFunc(other.hosts, func(host string) bool { return served[host] }) {
			add(&needs.Clients, name)
		}
	}
	for _, list := range [][]document.Subject{needs.Services, needs.Clients} {
		slices.SortFunc(list, func(a, b document.Subject) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
		})
	}
	return needs, nil
}

// references holds an index for each cluster for a while, since making one reads the latest state of every workload.
type references struct {
	mu      sync.Mutex
	indexes map[string]*referenceIndex
}

type referenceIndex struct {
	made      time.Time
	services  map[observation.Ref]*observation.Service
	workloads map[observation.Ref]referrer
}

type referrer struct {
	labels labels.Set
	hosts  []string
}

const (
	referencesLast = time.Minute
	mostReferrers  = 50_000
)

var referringKinds = []string{
	observation.ServiceKind, observation.ConfigMapKind,
	observation.DeploymentKind, observation.StatefulSetKind, observation.DaemonSetKind, observation.CronJobKind, observation.ReplicaSetKind,
}

func (r *references) of(ctx context.Context, store Store, cluster string) (*referenceIndex, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if index := r.indexes[cluster]; index != nil && time.Since(index.made) < referencesLast {
		return index, nil
	}
	subjects, err := store.PresentOfKinds(ctx, cluster, referringKinds, mostReferrers)
	if err != nil {
		return nil, err
	}
	isRead := make(map[stored.ID]bool, len(subjects))
	for _, s := range subjects {
		isRead[s.ID] = true
	}
	// Only a custom resource's ReplicaSets say what their owner does not.
	subjects = slices.DeleteFunc(subjects, func(s stored.Subject) bool { return s.Kind == observation.ReplicaSetKind && isRead[s.Owner] })
	states := map[observation.Ref]observation.Observation{}
	if err := store.LatestStates(ctx, subjects, func(_ stored.ID, o observation.Observation) {
		if name := o.Subject.ByName(); o.Gone == nil && !o.Seen.Latest.Before(states[name].Seen.Latest) {
			states[name] = o
		}
	}); err != nil {
		return nil, err
	}
	if r.indexes == nil {
		r.indexes = map[string]*referenceIndex{}
	}
	r.indexes[cluster] = indexOf(states)
	return r.indexes[cluster], nil
}

func indexOf(states map[observation.Ref]observation.Observation) *referenceIndex {
	index := &referenceIndex{made: time.Now(), services: map[observation.Ref]*observation.Service{}, workloads: map[observation.Ref]referrer{}}
	for name, o := range states {
		if o.Service != nil && o.Service.Host != "" {
			index.services[name] = o.Service
		}
		w := o.Workload
		if w == nil || w.Template == nil {
			continue
		}
		if name.Kind == observation.ReplicaSetKind && w.Owner != nil {
			if w.Replicas != nil && *w.Replicas == 0 {
				continue
			}
			name.Kind, name.Name = w.Owner.Kind, w.Owner.Name
		}
		hosts := slices.Concat(index.workloads[name].hosts, w.Hosts)
		for _, use := range w.Template.Configs {
			config := states[observation.Ref{Kind: use.Kind, Namespace: name.Namespace, Name: use.Name}]
			hosts = append(hosts, config.Hosts()...)
		}
		index.workloads[name] = referrer{w.Template.Labels, hosts}
	}
	return index
}
