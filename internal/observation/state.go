package observation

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

	// Of ConfigMaps. A key follows, and the value is a fingerprint. A Secret has no fields.
	DataPrefix = "data."

	// Of a subject of ClusterKind. A Resource follows: "listed.nodes". Its value is
	// ListedAll where a paste shows every such object in the subject's namespace,
	// so that one that it does not show does not exist.
	ListedPrefix = "listed."
	ListedAll    = "all"
)
