package stored

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// A Filter selects from the summaries. A nil list selects everything, and an
// empty one nothing.
type Filter struct {
	From, To time.Time // zero for no bound

	Scopes Scopes

	Nodes, Workloads, Subjects []ID
	Selector                   labels.Selector

	// Saying selects workloads by their own names and events, as a search does.
	Saying string

	// Status selects the present pods that show it, or with DeletedStatus the others.
	Status string

	// The rest select findings.
	Code     string
	IsJoint  bool // the Code is that of a joint episode, and selects those that follow from one too
	Severity int  // the least
	Mutes    []Mute
}

// Scopes are the namespaces that a query may read. The zero value holds none.
type Scopes struct {
	All bool // even one that is added later
	IDs []ID
}

// The statuses that most pods have.
const (
	RunningStatus = "Running"
	DeletedStatus = "Deleted"
)

// A Mute hides the findings with a code on the pods that a selector matches.
type Mute struct {
	Code     string
	Selector labels.Selector
}

// A CountVisitor receives a workload's count for the minute or hour that starts at a time.
type CountVisitor func(workload ID, at time.Time, count Count)

// MostCounted is where a list of pods stops counting, so that its work has a bound.
const MostCounted = 10_000

// A Pod is a pod with its summary.
type Pod struct {
	ID, Workload, Node ID
	PodSummary
}

// A WorkloadFilter selects workloads.
type WorkloadFilter struct {
	Filter

	// Except are left out.
	Except []ID

	// A workload is known if it had a pod in one of the Watched scopes, or if it is in one
	// of the Snapshots and all its pods were ready or had succeeded. A nil list holds every scope.
	Watched, Snapshots []ID

	// Unready are not known, wherever they are.
	Unready []ID
}

// Workloads are some of the workloads that a filter selects, and how many there are.
type Workloads struct {
	First []ID
	Total int
}

// A Tally counts a workload's pods in a range.
type Tally struct {
	Workload ID
	Pods     int
	Present  int // not deleted
	Ready    int

	// Succeeded and Failed count the pods' owners, so that a Job which took
	// several tries counts once.
	Succeeded, Failed int
}
