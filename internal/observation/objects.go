package observation

// Node is one version of a node. Heartbeats are not kept.
type Node struct {
	Conditions     []Condition `json:"conditions,omitempty"`
	Taints         []string    `json:"taints,omitempty"` // as key:effect
	Unschedulable  bool        `json:"unschedulable,omitempty"`
	Zone           string      `json:"zone,omitempty"`
	BootID         string      `json:"bootID,omitempty"`
	KubeletVersion string      `json:"kubeletVersion,omitempty"`

	Labels map[string]string `json:"labels,omitempty" stored:"1"`

	// Allocatable is what pods may request of it in all.
	Allocatable Resources `json:"allocatable,omitzero" stored:"2"`

	// Requested is what its pods request. Only `kubectl describe node` shows it.
	Requested Resources `json:"requested,omitzero" stored:"3"`
}

// Service is one version of a Service.
type Service struct {
	Created         Moment            `json:"created,omitzero"`
	Type            string            `json:"type,omitempty"`
	Headless        bool              `json:"headless,omitempty"`
	Selector        map[string]string `json:"selector,omitempty"`
	PublishNotReady *bool             `json:"publishNotReady,omitempty"`
	TargetPorts     []string          `json:"targetPorts,omitempty"` // numbers or names

	ClusterIP string        `json:"clusterIP,omitempty" stored:"1"`
	Ports     []ServicePort `json:"ports,omitempty" stored:"2"`

	// NoEndpoints is set where a paste shows that it has none.
	NoEndpoints bool `json:"noEndpoints,omitempty" stored:"3"`

	Release Release `json:"release,omitzero" stored:"4"`
	Write   Write   `json:"write,omitzero" stored:"5"`
	// Owner is the controller that made it.
	Owner *Ref `json:"owner,omitempty" stored:"6"`

	// Host is the fingerprint of its name, as the Hosts of what names it have it.
	Host string `json:"host,omitempty" stored:"7"`
}

// ServicePort is one port of a Service.
type ServicePort struct {
	Name     string `json:"name,omitempty" stored:"1"`
	Number   int32  `json:"number" stored:"2"`
	Target   string `json:"target,omitempty" stored:"3"`   // a number or a name; empty where a table hides it
	Protocol string `json:"protocol,omitempty" stored:"4"` // empty for TCP
}

// Workload is one version of something that owns pods, or owns their owners.
type Workload struct {
	Created  Moment `json:"created,omitzero"`
	Owner    *Ref   `json:"owner,omitempty"` // the controller
	Revision string `json:"revision,omitempty"`
	Replicas *int32 `json:"replicas,omitempty"` // as desired

	// Template is left out for a Job of a CronJob, which has the same.
	Template *PodSpec `json:"template,omitempty"`

	Strategy        string `json:"strategy,omitempty"`
	MaxSurge        string `json:"maxSurge,omitempty"`
	MaxUnavailable  string `json:"maxUnavailable,omitempty"`
	MinReadySeconds int32  `json:"minReadySeconds,omitempty"`

	BackoffLimit *int32 `json:"backoffLimit,omitempty"`
	Schedule     string `json:"schedule,omitempty"`

	// Conditions leaves out when each was last updated, and the messages of those that are well.
	Conditions []Condition `json:"conditions,omitempty"`

	// Counts is nil where the source does not show them.
	Counts *Counts `json:"counts,omitempty" stored:"1"`

	Paused bool `json:"paused,omitempty" stored:"2"` // or suspended

	// Ordered is set for a StatefulSet that starts its pods one after another.
	Ordered bool `json:"ordered,omitempty" stored:"3"`

	// CurrentRevision is the revision that a StatefulSet is moving away from.
	CurrentRevision string `json:"currentRevision,omitempty" stored:"4"`

	// DeadlineSeconds is a Job's activeDeadlineSeconds, or that of a CronJob's Jobs.
	DeadlineSeconds *int64 `json:"deadlineSeconds,omitempty" stored:"5"`

	// ClaimTemplates names a StatefulSet's volumeClaimTemplates.
	ClaimTemplates []string `json:"claimTemplates,omitempty" stored:"6"`
	// Partition is the lowest ordinal that a StatefulSet's rolling update replaces, counted from its FirstOrdinal.
	Partition    int32 `json:"partition,omitempty" stored:"7"`
	FirstOrdinal int32 `json:"firstOrdinal,omitempty" stored:"8"`

	Release Release `json:"release,omitzero" stored:"9"`
	Write   Write   `json:"write,omitzero" stored:"10"`

	// Hosts are fingerprints of the hosts that its template's variables, arguments and probes name.
	Hosts []string `json:"hosts,omitempty" stored:"15"`

	// Labels are its own, and are kept where Release is.
	Labels map[string]string `json:"labels,omitempty" stored:"20"`
}

// The values of Workload.Strategy, besides RollingUpdate.
const (
	Recreate = "Recreate"
	OnDelete = "OnDelete" // a pod is replaced only when someone deletes it
)

// Counts is how many pods a workload's controller says that it has.
type Counts struct {
	Wanted    int32 `json:"wanted" stored:"1"` // for a DaemonSet, the nodes that should run it
	Existing  int32 `json:"existing" stored:"2"`
	Updated   int32 `json:"updated" stored:"3"`
	Ready     int32 `json:"ready" stored:"4"`
	Available int32 `json:"available" stored:"5"`
}
