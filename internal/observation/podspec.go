package observation

import "time"

// PodSpec is the part of a pod that seldom changes: its spec, labels and owner.
// It is also a workload's pod template.
type PodSpec struct {
	// Partial marks a fragment: an empty field is unknown rather than absent,
	// and there may be more containers.
	Partial bool `json:"partial,omitempty"`

	Created Moment            `json:"created,omitzero"`
	Labels  map[string]string `json:"labels,omitempty"`
	Owner   *Ref              `json:"owner,omitempty"` // the controller
	Node    string            `json:"node,omitempty"`

	// MirrorUID is the UID under which the kubelet reports a static pod's
	// events and probes.
	MirrorUID string `json:"mirrorUID,omitempty"`

	RestartPolicy  string      `json:"restartPolicy,omitempty"`
	GraceSeconds   *int64      `json:"graceSeconds,omitempty"`
	ReadinessGates []string    `json:"readinessGates,omitempty"`
	Containers     []Container `json:"containers,omitempty"` // init and sidecar, then app, then ephemeral
}

// ContainerKind is a container's role in its pod.
type ContainerKind string

// The roles of a container.
const (
	AppContainer       ContainerKind = "app"
	InitContainer      ContainerKind = "init"
	SidecarContainer   ContainerKind = "sidecar"
	EphemeralContainer ContainerKind = "ephemeral"
)

// Container is one container's spec.
type Container struct {
	// Partial marks a fragment: a probe, port, limit or hook that is not shown
	// may exist all the same.
	Partial bool `json:"partial,omitempty"`

	Name          string        `json:"name"` // empty in a fragment that does not show it
	Kind          ContainerKind `json:"kind"`
	Image         string        `json:"image,omitempty"`
	Ports         []Port        `json:"ports,omitempty"`
	RestartPolicy string        `json:"restartPolicy,omitempty"` // where it overrides the pod's

	Requests Resources `json:"requests,omitzero"`
	Limits   Resources `json:"limits,omitzero"`

	Liveness  *Probe `json:"liveness,omitempty"`
	Readiness *Probe `json:"readiness,omitempty"`
	Startup   *Probe `json:"startup,omitempty"`

	PostStart *Hook `json:"postStart,omitempty"`
	PreStop   *Hook `json:"preStop,omitempty"`
}

// Probe returns the container's probe of that kind, or nil.
func (c *Container) Probe(kind ProbeKind) *Probe {
	switch kind {
	case Liveness:
		return c.Liveness
	case Readiness:
		return c.Readiness
	case Startup:
		return c.Startup
	}
	return nil
}

// Port is a port that a container declares.
type Port struct {
	Name   string `json:"name,omitempty"`
	Number int32  `json:"number"`
}

// Resources holds quantities as Kubernetes writes them, such as "500m".
type Resources struct {
	CPU    string `json:"cpu,omitempty"`
	Memory string `json:"memory,omitempty"`
}

// ProbeKind is what a probe decides.
type ProbeKind string

// The kinds of probe.
const (
	Liveness  ProbeKind = "liveness"
	Readiness ProbeKind = "readiness"
	Startup   ProbeKind = "startup"
)

// ProbeKinds lists the kinds in the order that a run meets them.
var ProbeKinds = []ProbeKind{Startup, Liveness, Readiness}

// Handler is how a probe or hook reaches its container.
type Handler string

// The handlers.
const (
	HTTPHandler  Handler = "http"
	HTTPSHandler Handler = "https"
	TCPHandler   Handler = "tcp"
	GRPCHandler  Handler = "grpc"
	ExecHandler  Handler = "exec"
	SleepHandler Handler = "sleep" // hooks only
)

// Probe is a probe's settings, with Kubernetes' defaults filled in.
type Probe struct {
	Handler Handler  `json:"handler,omitempty"`
	Port    string   `json:"port,omitempty"` // a number or a name
	Path    string   `json:"path,omitempty"` // without its query, which may hold a secret
	Command []string `json:"command,omitempty"`

	InitialDelaySeconds int32  `json:"initialDelaySeconds"`
	PeriodSeconds       int32  `json:"periodSeconds"`
	TimeoutSeconds      int32  `json:"timeoutSeconds"`
	SuccessThreshold    int32  `json:"successThreshold"`
	FailureThreshold    int32  `json:"failureThreshold"`
	GraceSeconds        *int64 `json:"graceSeconds,omitempty"`
}

// InitialDelay is the wait between a container's start and its first probe.
func (p *Probe) InitialDelay() time.Duration { return seconds(p.InitialDelaySeconds) }

// Period is the time between two probes.
func (p *Probe) Period() time.Duration { return seconds(p.PeriodSeconds) }

// Timeout is how long one probe may take.
func (p *Probe) Timeout() time.Duration { return seconds(p.TimeoutSeconds) }

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

// Hook is a lifecycle hook. Its command is not kept.
type Hook struct {
	Handler      Handler `json:"handler,omitempty"`
	SleepSeconds int64   `json:"sleepSeconds,omitempty"`
}
