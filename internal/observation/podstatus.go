package observation

import "time"

// PodStatus is one version of a pod's status.
type PodStatus struct {
	Phase   string `json:"phase,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	IP      string `json:"ip,omitempty"`

	Deletion   *Deletion         `json:"deletion,omitempty"`
	Conditions []Condition       `json:"conditions,omitempty"`
	Containers []ContainerStatus `json:"containers,omitempty"`

	// Listing is set when the source is a row of `kubectl get pods`.
	Listing *Listing `json:"listing,omitempty"`
}

// Deletion is a request to delete a pod.
type Deletion struct {
	// Requested is the deletion timestamp, which is a deadline, less the grace period.
	Requested    Moment   `json:"requested,omitzero"`
	GraceSeconds *int64   `json:"graceSeconds,omitempty"`
	Finalizers   []string `json:"finalizers,omitempty" stored:"1"`
}

// Condition is a condition of a pod, node or workload.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"` // True, False or Unknown
	Since   time.Time `json:"since,omitzero"`
	Reason  string    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
}

// ContainerStatus is one container's part of a PodStatus.
type ContainerStatus struct {
	Name         string        `json:"name"`
	Kind         ContainerKind `json:"kind"` // a sidecar reads as init where the spec is not at hand
	Ready        *bool         `json:"ready,omitempty"`
	Started      *bool         `json:"started,omitempty"`
	RestartCount *int32        `json:"restartCount,omitempty"`

	// At most one of these three is set.
	Waiting    *Waiting     `json:"waiting,omitempty"`
	Running    *Running     `json:"running,omitempty"`
	Terminated *Termination `json:"terminated,omitempty"`

	Last *Termination `json:"last,omitempty"`

	// MemoryLimit is the limit in force, if a resize has yet to bring it to the spec's.
	MemoryLimit string `json:"memoryLimit,omitempty" stored:"1"`
}

// Waiting is why a container is not running.
type Waiting struct {
	Reason string `json:"reason,omitempty"`

	// BackoffSeconds is the delay that a CrashLoopBackOff message names. The
	// rest of that message repeats the pod's name, and is dropped.
	BackoffSeconds int32  `json:"backoffSeconds,omitempty"`
	Message        string `json:"message,omitempty"`
}

// Running is a container instance that runs.
type Running struct {
	ID        string    `json:"id,omitempty"` // see ShortID
	StartedAt time.Time `json:"startedAt,omitzero"`
}

// Termination is a container instance that has ended.
type Termination struct {
	ID         string    `json:"id,omitempty"` // see ShortID
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	ExitCode   *int32    `json:"exitCode,omitempty"`
	Reason     string    `json:"reason,omitempty"`
	Message    string    `json:"message,omitempty"`
}

// Listing is a row of `kubectl get pods`, which sums over a pod's containers.
type Listing struct {
	Status          string `json:"status"` // such as CrashLoopBackOff or Init:0/2
	ReadyContainers int32  `json:"readyContainers"`
	Containers      int32  `json:"containers"`
	Restarts        *int32 `json:"restarts,omitempty"`
	LastRestart     Moment `json:"lastRestart,omitzero"`
	OpenGates       int32  `json:"openGates,omitempty"`
	Gates           int32  `json:"gates,omitempty"`
}

// ShortID returns the end of a container ID, which is enough to tell the
// instances of one container apart.
func ShortID(containerID string) string {
	const length = 8
	return containerID[max(0, len(containerID)-length):]
}
