package observation

import "time"

// A Batch is observations that are committed together, or not at all.
type Batch struct {
	Observations []Observation

	// Cursor is where the watch that made the batch stands after it, if one did.
	Cursor *Cursor
}

// A Cursor is the place from which one watch resumes. Cluster, Resource and
// Namespace identify it.
type Cursor struct {
	Cluster   string
	Resource  Resource
	Namespace string // empty for all

	// Version is the resource version to resume from. It is empty once the
	// cluster has refused it.
	Version string

	// Fingerprint tells the cluster from another that later takes its name.
	Fingerprint string

	// CoveredFrom and Contact bound the Coverage that resuming continues.
	CoveredFrom time.Time
	Contact     time.Time
}
