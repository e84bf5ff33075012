package timeline

import (
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

// A Change is something that a person or a pipeline did to an object.
type Change struct {
	// At is when it was made. After is set if it is only known to lie between After and At.
	At    time.Time `json:"at"`
	After time.Time `json:"after,omitzero"`

	Kind    ChangeKind      `json:"kind"`
	Cluster string          `json:"cluster"`
	Subject observation.Ref `json:"subject"`

	// Text names the object and what changed in it, and holds no value that may be secret.
	Text string `json:"text"`

	// By is the field manager that made it, such as helm or kubectl-edit.
	By string `json:"by,omitempty"`

	// Release is the one that the object belongs to.
	Release observation.Release `json:"release,omitzero"`

	// Rollout is set for a change of that kind, and says how it ended.
	Rollout *Rollout `json:"rollout,omitempty"`
}

// ChangeKind is what a Change was made to.
type ChangeKind string

// The kinds of change.
const (
	RolloutChange   ChangeKind = "rollout"
	ScaleChange     ChangeKind = "scale"
	ServiceChange   ChangeKind = "service"
	ConfigMapChange ChangeKind = "configmap"
	SecretChange    ChangeKind = "secret"
	ObjectChange    ChangeKind = "object" // of a route, an autoscaler, a budget or a network policy
)

// Extent returns the time within which the change was made.
func (c Change) Extent() Span { return Between(known(c.After, c.At), c.At) }

func (o *Object) change(kind ChangeKind, seen observation.Moment, what string) Change {
	change := Change{At: seen.Latest, Kind: kind, Cluster: o.Cluster, Subject: o.ByName(), Text: o.Kind + " " + o.Name + " " + what}
	if !seen.Exact() {
		change.After = seen.Earliest
	}
	return change
}

// edit returns the change between two states of an object. Details name what differs.
func (o *Object) edit(kind ChangeKind, before, after entry, release observation.Release, details string) Change {
	at, by := writeBehind(before, after)
	change := o.change(kind, at, "was edited"+byWhom(by)+": "+details)
	if details == "" {
		change = o.change(kind, at, "was changed"+byWhom(by))
	}
	change.By, change.Release = by, release
	return change
}

// Details returns what differs after an edit, such as the keys of a ConfigMap, or "".
func (c Change) Details() string {
	_, details, _ := strings.Cut(c.Text, ": ")
	return details
}

// AllChanges returns the Changes. A timeline that the first release saved has them only in its workloads.
func (t *Timeline) AllChanges() []Change {
	if len(t.Changes) > 0 {
		return t.Changes
	}
	return listChanges(t)
}

func listChanges(t *Timeline) []Change {
	var changes []Change
	for _, w := range t.Workloads {
		for _, rollout := range w.Rollouts {
			change := w.change(RolloutChange, observation.Moment{Earliest: rollout.After, Latest: rollout.At}, w.DescribeRollout(rollout))
			change.Rollout, change.By, change.Release = &rollout, rollout.By, rollout.Release
			changes = append(changes, change)
		}
		for _, scale := range w.Scales {
			change := w.change(ScaleChange, observation.Moment{Earliest: scale.After, Latest: scale.At}, scale.Describe())
			change.By = scale.By
			changes = append(changes, change)
		}
	}
	for _, s := range t.Services {
		changes = append(changes, s.edits...)
	}
	for _, r := range t.Resources {
		changes = append(changes, r.edits...)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return a.At.Compare(b.At) })
	return changes
}

// DescribeRollout completes "the workload …".
func (w *Workload) DescribeRollout(rollout Rollout) string {
	text := "rolled out " + rollout.Label()
	if rollout.Rollback {
		text = "was rolled back, as " + rollout.Label()
	}
	text += byWhom(rollout.By)
	if len(rollout.Changes) > 0 {
		text += ": " + strings.Join(rollout.Changes, "; ")
	}
	return text
}
