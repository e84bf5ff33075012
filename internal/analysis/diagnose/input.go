package diagnose

// Inputs is a set of things that rules read besides their subject. Whoever
// gathers observations from a store asks Judge.Reads which ones a subject needs.
//
// A pod always comes with its owners, its node, its Services and, if it has been
// unwell, a few of its twins. A workload always comes with its ReplicaSets or Jobs,
// and with its pods: whole where their histories are short, and otherwise in outline.
// A Service always comes with all its endpoints and the outlines of its newest few pods.
type Inputs uint16

// The inputs.
const (
	// PodHistories is the whole history of a workload's, Service's or node's pods, with their owners.
	PodHistories Inputs = 1 << iota

	// Neighbours is the namespace's workloads, Services and quotas, and the outlines of its present pods.
	// Those that have no node come with their events.
	Neighbours

	// Nodes is the latest state of each of the cluster's nodes, without their events.
	Nodes

	// NodeLoad is the outline of every present pod in the cluster, so that their
	// requests can be added up. A large cluster gives none rather than some.
	NodeLoad

	// Storage is the namespace's claims and quotas, and the cluster's volumes and storage classes.
	Storage

	// Quotas is the namespace's quotas.
	Quotas

	// Configs is the ConfigMaps and Secrets that the subject's templates name.
	Configs

	// Services is the Services of a workload's pods, past or present, with their endpoints.
	Services
	// Relations is what a general object names, with the histories of those that are workloads; the pods that it
	// selects, with their nodes; and the general objects beside it.
	Relations
	// Routes is the namespace's Ingresses and Gateway API routes.
	Routes

	// CronJobs is the cluster's CronJobs, with their Jobs.
	CronJobs
)

// Has reports whether the set holds the input.
func (set Inputs) Has(input Inputs) bool { return set&input != 0 }
