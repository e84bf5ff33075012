package history

import "context"

// AllNamespaces asks a Viewer about a whole cluster.
const AllNamespaces = ""

// A Viewer is whoever a page, export or API answer is for. Its answers fail
// closed: what cannot be checked is not allowed. A View may ask about every
// namespace for one page, and from several goroutines, so answers should be cached.
type Viewer interface {
	// Name says who saved an incident, and so who may change it.
	Name() string

	// IsAdministrator reports whether they may change or delete others' incidents.
	IsAdministrator() bool

	// SeesPods reports whether they may list the pods of a namespace, or of AllNamespaces.
	SeesPods(ctx context.Context, cluster, namespace string) bool

	// SeesLogs reports whether they may read pods' logs in a namespace.
	SeesLogs(ctx context.Context, cluster, namespace string) bool

	// SeesNodes reports whether they may list a cluster's nodes.
	SeesNodes(ctx context.Context, cluster string) bool
}

// Unrestricted returns a Viewer who sees and may change everything: the user of
// a command, or of a server without sign-in. The name may be empty.
func Unrestricted(name string) Viewer { return unrestricted(name) }

type unrestricted string

func (u unrestricted) Name() string                                { return string(u) }
func (unrestricted) IsAdministrator() bool                         { return true }
func (unrestricted) SeesPods(context.Context, string, string) bool { return true }
func (unrestricted) SeesLogs(context.Context, string, string) bool { return true }
func (unrestricted) SeesNodes(context.Context, string) bool        { return true }
