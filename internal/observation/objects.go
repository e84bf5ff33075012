package observation

// Node is one version of a node. Heartbeats are not kept.
type Node struct {
	Conditions     []Condition `json:"conditions,omitempty"`
	Taints         []string    `json:"taints,omitempty"` // as key:effect
	Unschedulable  bool        `json:"unschedulable,omitempty"`
	Zone           string      `json:"zone,omitempty"`
	BootID         string      `json:"bootID,omitempty"`
	KubeletVersion string      `json:"kubeletVersion,omitempty"`
}

// Service is one version of a Service.
type Service struct {
	Created         Moment            `json:"created,omitzero"`
	Type            string            `json:"type,omitempty"`
	Headless        bool              `json:"headless,omitempty"`
	Selector        map[string]string `json:"selector,omitempty"`
	PublishNotReady *bool             `json:"publishNotReady,omitempty"`
	TargetPorts     []string          `json:"targetPorts,omitempty"` // numbers or names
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

	// Conditions holds a Job's conditions. Other workloads' repeat what their pods say.
	Conditions []Condition `json:"conditions,omitempty"`
}
