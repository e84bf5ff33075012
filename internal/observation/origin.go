package observation

import "time"

// A Tool deploys objects, and marks them as its own.
type Tool string

// The tools. Argo CD and Flux put back whatever is changed by hand, and Helm does not.
const (
	Helm   Tool = "Helm"
	ArgoCD Tool = "Argo CD"
	Flux   Tool = "Flux"
)

// A Release is what a Tool deploys as one: a Helm release, an Argo CD application, or a Flux Kustomization or HelmRelease.
type Release struct {
	Tool Tool   `json:"tool,omitempty" stored:"1"`
	Name string `json:"name,omitempty" stored:"2"`
	// Namespace is where the tool keeps the release, if the object says so.
	Namespace string `json:"namespace,omitempty" stored:"3"`
}

// String names it for people: "Helm release shop".
func (r Release) String() string {
	if r.Tool == ArgoCD {
		return "Argo CD application " + r.Name
	}
	return string(r.Tool) + " release " + r.Name
}

// A Write is the latest write to an object, other than to its status, as its managedFields show it.
// A state in which only this differs is not stored.
type Write struct {
	// By is the field manager, such as helm or kubectl-edit.
	By string    `json:"by,omitempty" stored:"1"`
	At time.Time `json:"at,omitzero" stored:"2"`
	// ScaledBy is the manager that set the replicas through the scale subresource. The API does not date that.
	ScaledBy string `json:"scaledBy,omitempty" stored:"3"`
}

// LastWrite returns the Write in the observation's body, or nil for a body that has none.
func (o *Observation) LastWrite() *Write {
	switch {
	case o.Workload != nil:
		return &o.Workload.Write
	case o.Service != nil:
		return &o.Service.Write
	case o.State != nil:
		return &o.State.Write
	}
	return nil
}
