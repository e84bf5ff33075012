package timeline

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/observation"
)

// Workload is the history of a topmost owner of pods, with the ReplicaSets or Jobs under it.
type Workload struct {
	Object

	// Spec is its latest state, or nil if it is not of a kind that is watched.
	Spec *observation.Workload `json:"spec,omitempty"`

	Revisions []Revision `json:"revisions,omitempty"`
	Rollouts  []Rollout  `json:"rollouts,omitempty"`
	Scales    []Scale    `json:"scales,omitempty"`
	Jobs      []Job      `json:"jobs,omitempty"`

	pods []*Pod // from the oldest
}

// Revision is one pod template that a workload ran.
type Revision struct {
	Name   string   `json:"name"`
	Number string   `json:"number,omitempty"`
	Images []string `json:"images,omitempty"`
}

// Rollout is a move from one revision to another.
type Rollout struct {
	At      time.Time `json:"at"` // when the first new pod was made
	From    string    `json:"from"`
	To      string    `json:"to"`
	Changes []string  `json:"changes,omitempty"`
}

// Scale is a change in how many pods a workload wants.
type Scale struct {
	At   time.Time `json:"at"`
	From int32     `json:"from"`
	To   int32     `json:"to"`
}

// Job is how one Job ended.
type Job struct {
	Name      string    `json:"name"`
	Succeeded bool      `json:"succeeded"`
	At        time.Time `json:"at"`
	Reason    string    `json:"reason,omitempty"`
	Message   string    `json:"message,omitempty"`
}

// Pods returns its pods from the oldest. Only a timeline fresh from Build has them.
func (w *Workload) Pods() []*Pod { return w.pods }

// Outline returns the workload without what takes all its pods to know.
func (w *Workload) Outline() *Workload {
	outline := &Workload{Object: w.Object, Spec: w.Spec}
	outline.Events = nil
	return outline
}

func buildWorkloads(owners *owners, pods []*Pod) []*Workload {
	byRef := map[identity]*Workload{}
	var workloads []*Workload
	workload := func(cluster string, ref observation.Ref) *Workload {
		id := byName(cluster, ref)
		if byRef[id] == nil {
			byRef[id] = &Workload{Object: Object{Cluster: cluster, Ref: id.ref}}
			workloads = append(workloads, byRef[id])
		}
		return byRef[id]
	}
	for _, o := range owners.all {
		// Events come for every kind of object, most of which own no pods.
		if len(o.states) > 0 || slices.Contains(slices.Concat(makers...), o.Kind) {
			workload(o.Cluster, owners.root(&o.Object, o.Ref)).take(o)
		}
	}
	for _, p := range pods {
		if p.Workload != nil {
			w := workload(p.Cluster, *p.Workload)
			w.pods = append(w.pods, p)
		}
	}
	for _, w := range workloads {
		slices.SortStableFunc(w.pods, func(a, b *Pod) int { return a.Life.From.Compare(b.Life.From) })
		slices.SortStableFunc(w.Events, func(a, b Event) int { return a.To.Compare(b.To) })
		slices.SortStableFunc(w.Jobs, func(a, b Job) int { return a.At.Compare(b.At) })
		w.findRollouts(owners)
	}
	sortObjects(workloads)
	return workloads
}

// take adds what one object of the workload tells.
func (w *Workload) take(o *owner) {
	w.Events = append(w.Events, o.Events...)
	for _, c := range o.spec().Conditions {
		if c.Status == "True" && (c.Type == "Complete" || c.Type == "Failed") {
			w.Jobs = append(w.Jobs, Job{o.Name, c.Type == "Complete", known(c.Since, o.states[len(o.states)-1].Seen.Latest), c.Reason, c.Message})
		}
	}
	if o.Ref != w.Ref || len(o.states) == 0 {
		return
	}
	w.Spec, w.CreatedAt, w.GoneAt = new(o.spec()), o.CreatedAt, o.GoneAt
	w.Scales = o.scales()
}

func (o *owner) scales() []Scale {
	var scales []Scale
	for i := 1; i < len(o.states); i++ {
		before, after := o.states[i-1].Workload.Replicas, o.states[i].Workload.Replicas
		if before != nil && after != nil && *before != *after {
			scales = append(scales, Scale{o.states[i].Seen.Latest, *before, *after})
		}
	}
	return scales
}

// findRollouts reads revisions and rollouts from the order in which pods were made.
func (w *Workload) findRollouts(owners *owners) {
	seen := map[string]bool{}
	var previous *Pod
	for _, p := range w.pods {
		if p.Revision == "" {
			continue
		}
		if !seen[p.Revision] {
			seen[p.Revision] = true
			revision := Revision{Name: p.Revision}
			if parent := owners.beside(&p.Object, p.Owner); parent != nil && parent.Name == p.Revision {
				revision.Number = parent.spec().Revision
			}
			for _, c := range p.Containers {
				if c.Spec.Image != "" && c.Kind == observation.AppContainer {
					revision.Images = append(revision.Images, c.Spec.Image)
				}
			}
			w.Revisions = append(w.Revisions, revision)
		}
		if previous != nil && previous.Revision != p.Revision {
			w.Rollouts = append(w.Rollouts, Rollout{p.Life.From, previous.Revision, p.Revision, changesBetween(previous, p)})
		}
		previous = p
	}
}

// Label names a revision for people: "revision 2", or else its hash.
func (r Revision) Label() string {
	if r.Number != "" {
		return "revision " + r.Number
	}
	return cmp.Or(r.Name, "pods")
}
