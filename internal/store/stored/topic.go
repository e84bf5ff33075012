package stored

import "podline/internal/observation"

// A Topic is something that summaries depend on.
type Topic struct {
	Aspect string // it is stored, in a hash
	Object
}

// FindingsOf is the topic of one object's findings.
func FindingsOf(object Object) Topic { return Topic{"findings", object.Identity()} }

// AddressedFindings is the topic of a cluster's findings about what other programs connect to.
func AddressedFindings(cluster string) Topic { return Topic{"addresses", Object{Cluster: cluster}} }

// StatesOf is the topic of the states of all objects of a kind in a namespace, or in
// the cluster if the kind has no namespace. The store itself announces each new one, but for pods'.
func StatesOf(cluster, namespace, kind string) Topic {
	return Topic{"states", Object{Cluster: cluster, Ref: observation.Ref{Kind: kind, Namespace: namespace}.ByName()}}
}
