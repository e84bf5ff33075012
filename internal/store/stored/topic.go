package stored

import "podline/internal/observation"

// A Topic is something that summaries depend on.
type Topic struct {
	Aspect string // it is stored, in a hash
	Object
}

// StatesOf is the topic of the states of all objects of a kind in a namespace, or in
// the cluster if the kind has no namespace. The store itself announces each new one, but for pods'.
func StatesOf(cluster, namespace, kind string) Topic {
	return Topic{"states", Object{Cluster: cluster, Ref: observation.Ref{Kind: kind, Namespace: namespace}.ByName()}}
}
