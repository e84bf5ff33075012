package document

import (
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A Request says what a document is about. The zero Request asks for everything.
type Request struct {
	Subjects []Subject `json:"subjects,omitempty"`

	// From and To bound the range. Either may be zero, for no bound.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`

	// Unjudged counts the errors in a paste that became no observation. With any, it is not shown to be healthy.
	Unjudged int `json:"unjudgedErrors,omitempty"`
}

// A Subject is a pod, workload, Service or node, or a whole namespace if it has
// no Kind. An empty Cluster or UID matches any.
type Subject struct {
	Cluster   string `json:"cluster,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	UID       string `json:"uid,omitempty"`
}

// Span returns the range asked for.
func (r Request) Span() timeline.Span {
	return timeline.Span{From: r.From, To: r.To, Open: r.To.IsZero()}
}

func (s Subject) matches(cluster string, ref observation.Ref) bool {
	if (s.Cluster != "" && s.Cluster != cluster) || (s.Namespace != ref.Namespace && (s.Kind != "" || s.Namespace != "")) {
		return false
	}
	return s.Kind == "" || (s.Kind == ref.Kind && s.Name == ref.Name && (s.UID == "" || ref.UID == "" || s.UID == ref.UID))
}

func (r Request) matches(cluster string, ref observation.Ref) bool {
	return len(r.Subjects) == 0 || slices.ContainsFunc(r.Subjects, func(s Subject) bool { return s.matches(cluster, ref) })
}

func (r Request) names(o *timeline.Object) bool { return r.matches(o.Cluster, o.Ref) }

func (r Request) includes(p *timeline.Pod) bool {
	return len(r.Subjects) == 0 || slices.ContainsFunc(r.Subjects, func(s Subject) bool { return s.Includes(p) })
}

// Is reports whether the subject is the object, or its namespace.
func (s Subject) Is(o *timeline.Object) bool { return s.matches(o.Cluster, o.Ref) }

// Includes reports whether the pod is the subject, or belongs to it.
func (s Subject) Includes(p *timeline.Pod) bool {
	is := func(ref *observation.Ref) bool { return ref != nil && s.matches(p.Cluster, *ref) }
	if is(&p.Ref) || is(p.Workload) || is(p.Owner) || is(p.Controller) {
		return true
	}
	if p.Node != "" && is(&observation.Ref{Kind: observation.NodeKind, Name: p.Node}) {
		return true
	}
	// Finding its Services takes a walk through its whole history.
	if s.Kind != observation.ServiceKind {
		return false
	}
	return slices.ContainsFunc(p.Services(), func(name string) bool {
		return is(&observation.Ref{Kind: observation.ServiceKind, Namespace: p.Namespace, Name: name})
	})
}

// choose returns the subjects, their pods, and what those pods refer to.
func (r Request) choose(whole *timeline.Timeline) *timeline.Timeline {
	chosen := *whole
	chosen.Pods, chosen.Workloads, chosen.Services, chosen.Nodes = nil, nil, nil, nil

	referred := map[any]bool{}
	for _, pod := range whole.Pods {
		if !r.includes(pod) {
			continue
		}
		chosen.Pods = append(chosen.Pods, pod)
		referred[whole.Node(pod)], referred[whole.Workload(pod)] = true, true
		for _, service := range pod.Services() {
			referred[whole.Service(pod, service)] = true
		}
	}
	for _, resource := range whole.Resources {
		for _, relation := range resource.Relations(observation.RoutesTo, observation.Scales) {
			if r.names(&resource.Object) {
				referred[whole.Find(resource.Cluster, relation.Target(resource.Namespace))] = true
			}
		}
	}
	for _, workload := range whole.Workloads {
		if workload.IsKnownAs(r.names) {
			chosen.Workloads = append(chosen.Workloads, workload)
		} else if referred[workload] {
			chosen.Workloads = append(chosen.Workloads, workload.Outline())
		}
	}
	for _, service := range whole.Services {
		if r.names(&service.Object) {
			chosen.Services = append(chosen.Services, service)
		} else if referred[service] {
			chosen.Services = append(chosen.Services, service.Outline())
		}
	}
	for _, node := range whole.Nodes {
		if r.names(&node.Object) || referred[node] {
			chosen.Nodes = append(chosen.Nodes, node)
		}
	}
	chosen.Resources = r.resourcesOf(&chosen)
	chosen.Changes = slices.DeleteFunc(slices.Clone(whole.Changes), func(c timeline.Change) bool {
		return chosen.Find(c.Cluster, c.Subject) == nil
	})
	return &chosen
}

// resourcesOf returns the claims, ConfigMaps and Secrets that the chosen pods and workloads
// use, the quotas of the workloads that are asked for, and the general objects that surround any of them.
func (r Request) resourcesOf(chosen *timeline.Timeline) []*timeline.Resource {
	type key struct{ cluster, namespace, kind, name string }
	used := map[key]bool{}
	use := func(user *timeline.Object, spec *observation.PodSpec) {
		for _, config := range spec.Configs {
			used[key{user.Cluster, user.Namespace, config.Kind, config.Name}] = true
		}
		for _, volume := range spec.Volumes {
			if volume.Type == "persistentVolumeClaim" {
				used[key{user.Cluster, user.Namespace, observation.ClaimKind, volume.Source}] = true
			}
		}
	}
	for _, p := range chosen.Pods {
		use(&p.Object, p.Spec())
	}
	for _, w := range chosen.Workloads {
		if w.Spec != nil && w.Spec.Template != nil {
			use(&w.Object, w.Spec.Template)
		}
		if w.IsKnownAs(r.names) {
			used[key{w.Cluster, w.Namespace, observation.QuotaKind, ""}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(chosen.Resources), func(resource *timeline.Resource) bool {
		byName := key{resource.Cluster, resource.Namespace, resource.Kind, resource.Name}
		byKind := key{resource.Cluster, resource.Namespace, resource.Kind, ""}
		isUsedQuota := resource.Kind == observation.QuotaKind && used[byKind]
		return !used[byName] && !isUsedQuota && !r.names(&resource.Object) && !chosen.Surrounds(resource)
	})
}

// WorkloadOf returns the workload that a subject names, or nil.
func (d *Document) WorkloadOf(s Subject) *timeline.Workload {
	i := slices.IndexFunc(d.Workloads, func(w *timeline.Workload) bool { return w.IsKnownAs(s.Is) })
	if i < 0 || s.Kind == "" {
		return nil
	}
	return d.Workloads[i]
}

// SubjectOf returns how a request names what a finding is about.
func SubjectOf(s diagnose.Subject) Subject {
	return Subject{Cluster: s.Cluster, Kind: s.Kind, Namespace: s.Namespace, Name: s.Name, UID: s.UID}
}

func (r Request) wholeNamespaces() bool {
	return !slices.ContainsFunc(r.Subjects, func(s Subject) bool { return s.Kind != "" })
}
