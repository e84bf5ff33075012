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

	ServiceAccount  string    `json:"serviceAccount,omitempty" stored:"1"`
	Scheduler       string    `json:"scheduler,omitempty" stored:"2"` // empty for the default
	SchedulingGates []string  `json:"schedulingGates,omitempty" stored:"3"`
	DeadlineSeconds *int64    `json:"deadlineSeconds,omitempty" stored:"4"`
	PullSecrets     []string  `json:"pullSecrets,omitempty" stored:"5"`
	Volumes         []Volume  `json:"volumes,omitempty" stored:"6"` // without the service account's token
	Placement       Placement `json:"placement,omitzero" stored:"7"`

	// Requests and Limits are those of the pod as a whole.
	Requests Resources `json:"requests,omitzero" stored:"8"`
	Limits   Resources `json:"limits,omitzero" stored:"9"`

	// RestartedAt is a template's annotation that `kubectl rollout restart` sets.
	RestartedAt string `json:"restartedAt,omitempty" stored:"10"`

	// Configs lists the ConfigMaps and Secrets that it names, in volumes and variables.
	Configs []ConfigUse `json:"configs,omitempty" stored:"11"`

	// Priority is below zero for a pod that is meant to make way for any other.
	Priority int32 `json:"priority,omitempty" stored:"12"`
	// DeviceClaims names the ResourceClaims that it asks for by name, and DeviceTemplates the templates of the others.
	DeviceClaims    []string `json:"deviceClaims,omitempty" stored:"13"`
	DeviceTemplates []string `json:"deviceTemplates,omitempty" stored:"14"`
}

// Volume is one of a pod's volumes.
type Volume struct {
	Name   string `json:"name" stored:"1"`
	Type   string `json:"type,omitempty" stored:"2"`   // as the API names it: persistentVolumeClaim, configMap, emptyDir
	Source string `json:"source,omitempty" stored:"3"` // the name of the claim, ConfigMap or Secret
}

// ConfigUse is a ConfigMap or Secret that a pod names.
type ConfigUse struct {
	Kind string `json:"kind" stored:"1"`
	Name string `json:"name" stored:"2"`
}

// Placement is what a pod asks of its node. Selectors are written as kubectl
// takes them: "disk=ssd,zone in (a,b)".
type Placement struct {
	NodeSelector map[string]string `json:"nodeSelector,omitempty" stored:"1"`

	// NodeAffinity holds the required terms, of which a node must match one.
	// A term names the node itself as if that were its label metadata.name.
	NodeAffinity []string `json:"nodeAffinity,omitempty" stored:"2"`

	// AntiAffinity and Spread hold the required terms, each as "SELECTOR per TOPOLOGY-KEY".
	AntiAffinity []string `json:"antiAffinity,omitempty" stored:"3"`
	Spread       []string `json:"spread,omitempty" stored:"4"`

	// Tolerations are written as key:effect, where an empty part matches any.
	// The two that every pod is given are left out.
	Tolerations []string `json:"tolerations,omitempty" stored:"5"`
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

	// RestartRules are its restartPolicyRules.
	RestartRules []RestartRule `json:"restartRules,omitempty" stored:"1"`

	// Settings maps "env NAME", "env from NAME", "arg --flag", "arg 2", "command" and
	// "mount PATH" to a fingerprint of the value. Only a template has them, and no value is kept.
	Settings map[string]string `json:"settings,omitempty" stored:"2"`
}

// RestartRule says what the kubelet does when a container exits with certain codes.
type RestartRule struct {
	Action    string  `json:"action" stored:"1"`   // Restart or RestartAllContainers
	Operator  string  `json:"operator" stored:"2"` // In or NotIn
	ExitCodes []int32 `json:"exitCodes,omitempty" stored:"3"`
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
	Name     string `json:"name,omitempty"`
	Number   int32  `json:"number"`
	Protocol string `json:"protocol,omitempty" stored:"1"` // empty for TCP
	HostPort int32  `json:"hostPort,omitempty" stored:"2"`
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
	Host    string   `json:"host,omitempty" stored:"1"`

	// Inexact is set when the probe cannot be copied from what is kept: it has a
	// query, headers or a gRPC service, or `kubectl describe` lost its command's quoting.
	Inexact bool `json:"inexact,omitempty" stored:"2"`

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
