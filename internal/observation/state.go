package observation

import "cmp"

// State is one version of an object of any kind that has no type of its own,
// such as a claim or a quota.
type State struct {
	Created    Moment            `json:"created,omitzero" stored:"1"`
	Labels     map[string]string `json:"labels,omitempty" stored:"2"`
	Conditions []Condition       `json:"conditions,omitempty" stored:"3"`

	// Fields maps the path of a field in the API to its value as text. A list is
	// joined with commas, and each entry of a map has a path of its own.
	Fields map[string]string `json:"fields,omitempty" stored:"4"`

	// Release and Write are kept for ConfigMaps and Secrets.
	Release Release `json:"release,omitzero" stored:"5"`
	Write   Write   `json:"write,omitzero" stored:"6"`
	// Hosts are fingerprints of the hosts that a ConfigMap's values name.
	Hosts []string `json:"hosts,omitempty" stored:"7"`

	// Group is the API group of an object of a general kind.
	Group     string     `json:"group,omitempty" stored:"10"`
	Relations []Relation `json:"relations,omitempty" stored:"11"`
}

// A Relation ties an object to one that it names, or to the pods that it selects.
type Relation struct {
	Verb Verb   `json:"verb" stored:"1"`
	Kind string `json:"kind" stored:"2"`
	// Namespace is empty for the object's own.
	Namespace string `json:"namespace,omitempty" stored:"3"`
	Name      string `json:"name,omitempty" stored:"4"`
	// Selector stands in for Name, as kubectl takes it. With neither, it means every pod.
	Selector string `json:"selector,omitempty" stored:"5"`
	Port     string `json:"port,omitempty" stored:"6"` // a number or a name
	// Via is the host and path that a route takes there, or the name of the webhook.
	Via string `json:"via,omitempty" stored:"7"`
}

// A Verb says what a Relation is, as in "it scales that".
type Verb string

// The verbs.
const (
	OwnedBy  Verb = "is owned by"
	Selects  Verb = "selects"
	Scales   Verb = "scales"
	RoutesTo Verb = "routes to"
	Guards   Verb = "guards"
	Names    Verb = "names"
)

// Target returns the object that the relation names, for an object in the given namespace.
func (r Relation) Target(namespace string) Ref {
	return Ref{Kind: r.Kind, Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}.ByName()
}

// The paths in State.Fields that rules read.
const (
	// Of claims and volumes.
	PhaseField        = "status.phase"
	StorageClassField = "spec.storageClassName"
	AccessModesField  = "spec.accessModes" // written in full: ReadWriteOnce

	// Of claims.
	VolumeNameField     = "spec.volumeName"
	RequestedSizeField  = "spec.resources.requests.storage"
	VolumeSelectorField = "spec.selector" // as kubectl takes it: "tier=fast"

	// Of volumes.
	CapacityField       = "spec.capacity.storage"
	ClaimNameField      = "spec.claimRef.name"
	ClaimNamespaceField = "spec.claimRef.namespace"

	// Of storage classes.
	ProvisionerField  = "provisioner"
	BindingModeField  = "volumeBindingMode"
	DefaultClassField = "metadata.annotations.storageclass.kubernetes.io/is-default-class"

	// Of quotas. The name of a resource follows: "status.hard.limits.memory".
	HardPrefix = "status.hard."
	UsedPrefix = "status.used."

	// Of general kinds. They also have each phase and error of their status, under its own path.
	StatusPrefix    = "status."
	GenerationField = "metadata.generation"
	DeletionField   = "metadata.deletionTimestamp"
	FinalizersField = "metadata.finalizers"
	// BehindField is set while the status is of an earlier generation.
	BehindField = "status.observedGeneration"
	// UnreadField is set where there is a status, but nothing in it that Podline keeps.
	UnreadField = "status"

	// Of autoscalers.
	MinReplicasField     = "spec.minReplicas"
	MaxReplicasField     = "spec.maxReplicas"
	CurrentReplicasField = "status.currentReplicas"
	DesiredReplicasField = "status.desiredReplicas"

	// Of disruption budgets.
	MinAvailableField   = "spec.minAvailable"
	MaxUnavailableField = "spec.maxUnavailable"
	AllowedField        = "status.disruptionsAllowed"
	HealthyPodsField    = "status.currentHealthy"
	ExpectedPodsField   = "status.expectedPods"

	// Of routes: the Services that kubectl's description of one says do not exist.
	MissingField = "missing"

	// Of network policies: Ingress or Egress, where it has that type and no rule for it.
	DeniesField = "spec.denies"

	// Of ConfigMaps. A key follows, and the value is a fingerprint. A Secret has no fields.
	DataPrefix = "data."

	// Of a subject of ClusterKind. A Resource follows: "listed.nodes". Its value is
	// ListedAll where a paste shows every such object in the subject's namespace,
	// so that one that it does not show does not exist.
	ListedPrefix = "listed."
	ListedAll    = "all"
	// BundleField, on such a subject, says that the input is a bundle, whose reader has no cluster to ask.
	BundleField = "bundle"
)
