package timeline

import (
	"slices"
	"time"

	"podline/internal/observation"
)

// Pod is one pod's history. A name that was reused is several pods.
type Pod struct {
	Object

	// Life runs from the first thing known of the pod until it left the API.
	Life Span `json:"life"`

	// Partial is set where the input did not show the whole spec.
	Partial bool `json:"partial,omitempty"`

	Node     string            `json:"node,omitempty"`
	IP       string            `json:"ip,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Owner    *observation.Ref  `json:"owner,omitempty"`    // its controller
	Workload *observation.Ref  `json:"workload,omitempty"` // its topmost owner, without a UID
	Revision string            `json:"revision,omitempty"` // the Name of one of the workload's Revisions

	// Controller is the owner of its Owner, where that is not its Workload, as an operator's Deployment is not.
	Controller *observation.Ref `json:"controller,omitempty"`

	RestartPolicy  string   `json:"restartPolicy,omitempty"`
	GraceSeconds   *int64   `json:"graceSeconds,omitempty"`
	ReadinessGates []string `json:"readinessGates,omitempty"`

	// The last state seen. Status is the word that `kubectl get pods` would show.
	Status  string `json:"status,omitempty"`
	Phase   string `json:"phase,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`

	Containers []*Container `json:"containers"`
	Conditions []Condition  `json:"conditions,omitempty"`
	Endpoints  []Endpoint   `json:"endpoints"`
	Listings   []Listing    `json:"listings,omitempty"`
	Departure  *Departure   `json:"departure,omitempty"`
	Throttling *Throttling  `json:"eventsThrottled,omitempty"`

	// ProbeSource is how its node's probe counters were read, and ProbeProblem why they were not.
	ProbeSource  string `json:"probeSource,omitempty"`
	ProbeProblem string `json:"probeProblem,omitempty"`

	// Vitals are its containers' lines. A document of many pods has them only with its observations.
	Vitals []observation.Series `json:"vitals,omitempty"`

	// Claims names the PersistentVolumeClaims that it mounts.
	Claims []string `json:"claims,omitempty"`

	spec       *observation.PodSpec
	deletion   *observation.Deletion
	controller observation.Ref // what rolls it out: the owner of its ReplicaSet, or else its own
	eventsOnly bool
}

// Spec returns all that is known of its spec. Only a timeline fresh from Build has it.
func (p *Pod) Spec() *observation.PodSpec { return p.spec }

// Deletion returns the latest request to delete it, or nil. Only a timeline fresh from Build has it.
func (p *Pod) Deletion() *observation.Deletion { return p.deletion }

// EventsOnly reports whether nothing but events tells of it. Only a timeline fresh from Build knows.
func (p *Pod) EventsOnly() bool { return p.eventsOnly }

// IsManifest reports whether it is only written down, and no cluster has told of it.
func (p *Pod) IsManifest() bool {
	return p.Snapshot && !p.Partial && p.CreatedAt.IsZero() && p.Phase == "" && len(p.Events)+len(p.Conditions)+len(p.Listings) == 0
}

// The statuses of a pod that is not meant to be ready.
const (
	GatedStatus      = "SchedulingGated"
	PartlyDoneStatus = "NotReady" // one container has finished, and another runs
)

// Condition is a stretch in which a pod's or node's condition held one value.
type Condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
	Span
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// Holds reports whether the condition is true.
func (c Condition) Holds() bool { return c.Status == "True" }

// The condition types that Podline reasons from.
const (
	ReadyCondition           = "Ready"
	ContainersReadyCondition = "ContainersReady"
	ScheduledCondition       = "PodScheduled"
	DisruptionCondition      = "DisruptionTarget"
)

// Endpoint is a stretch in which a Service listed the pod in one state.
type Endpoint struct {
	Service string                    `json:"service"`
	State   observation.EndpointState `json:"state"`
	Span
	Basis Basis `json:"basis"`
}

// Serving reports whether the Service sends traffic to the pod.
func (e Endpoint) Serving() bool { return e.State == observation.EndpointReady }

// Listing is a pasted row of `kubectl get pods`.
type Listing struct {
	At time.Time `json:"at"`
	observation.Listing
}

// Throttling is proof that the kubelet dropped some of a pod's events.
type Throttling struct {
	From  time.Time `json:"from"`
	Proof Evidence  `json:"proof"`
}

// Container returns the container of that name, or nil.
func (p *Pod) Container(name string) *Container {
	for _, c := range p.Containers {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// Ready returns the times at which the pod was Ready.
func (p *Pod) Ready() Spans {
	return Extents(p.Conditions, func(c Condition) bool { return c.Type == ReadyCondition && c.Holds() })
}

// LastCondition returns the latest value of a condition.
func (p *Pod) LastCondition(conditionType string) (Condition, bool) {
	for _, c := range slices.Backward(p.Conditions) {
		if c.Type == conditionType {
			return c, true
		}
	}
	return Condition{}, false
}

// Services returns the names of the Services that ever listed the pod.
func (p *Pod) Services() []string {
	var names []string
	for _, e := range p.Endpoints {
		if !slices.Contains(names, e.Service) {
			names = append(names, e.Service)
		}
	}
	return names
}

// Restarts returns the sum of its containers' restart counts.
func (p *Pod) Restarts() int {
	total := 0
	for _, c := range p.Containers {
		total += c.Restarts()
	}
	if n := len(p.Listings); n > 0 && p.Listings[n-1].Restarts != nil {
		return max(total, int(*p.Listings[n-1].Restarts))
	}
	return total
}

// RunsToCompletion reports whether a container that exits 0 is left alone.
func (p *Pod) RunsToCompletion() bool {
	return p.RestartPolicy == "OnFailure" || p.RestartPolicy == "Never" ||
		(p.Owner != nil && p.Owner.Kind == observation.JobKind)
}

// Succeeded reports whether it finished its work. One that is stopped and exits 0 gets the same phase.
func (p *Pod) Succeeded() bool {
	return p.Phase == "Succeeded" && (p.Departure == nil || p.Departure.Reason == Finished)
}

// DefaultGrace is the grace period of a pod that sets none.
const DefaultGrace = 30 * time.Second

// Grace returns how long a container has to stop, when killed for the given probe if not nil.
func (p *Pod) Grace(probe *observation.Probe) time.Duration {
	switch {
	case probe != nil && probe.GraceSeconds != nil:
		return time.Duration(*probe.GraceSeconds) * time.Second
	case p.GraceSeconds != nil:
		return time.Duration(*p.GraceSeconds) * time.Second
	}
	return DefaultGrace
}

// leaving returns the time from which the pod was on its way out, as a set.
func (p *Pod) leaving() Spans {
	if p.Departure == nil {
		return nil
	}
	return Spans{Since(p.Departure.At)}
}

// RestartsOnSuccess reports whether the kubelet starts the container again after it exits 0.
func (p *Pod) RestartsOnSuccess(c *Container) bool {
	switch {
	case c.Kind == observation.SidecarContainer:
		return true
	case c.Kind == observation.InitContainer:
		return false
	case c.Spec.RestartPolicy != "":
		return c.Spec.RestartPolicy == "Always"
	}
	return !p.RunsToCompletion()
}
