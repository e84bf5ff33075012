package timeline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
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

	// Levels are how many pods it wanted and had, as its controller counted them.
	Levels     []Replicas  `json:"levels,omitempty"`
	Conditions []Condition `json:"conditions,omitempty"`

	pods     []*Pod   // from the oldest
	parts    []*owner // itself, and the controllers under it
	versions Versions[observation.Workload]
	gone     observation.Moment
}

// Scale is a change in how many pods a workload wants.
type Scale struct {
	At   time.Time `json:"at"`
	From int32     `json:"from"`
	To   int32     `json:"to"`

	// After is set if it is only known to lie between After and At.
	After time.Time `json:"after,omitzero"`

	// By is the field manager that scaled it, or "the autoscaler".
	By string `json:"by,omitempty"`
}

// Describe completes "the workload …".
func (s Scale) Describe() string {
	return fmt.Sprintf("was scaled from %d to %d%s", s.From, s.To, byWhom(s.By))
}

// Extent returns the time within which it was scaled.
func (s Scale) Extent() Span { return Between(known(s.After, s.At), s.At) }

// Replicas is a stretch in which a workload had one count of pods.
type Replicas struct {
	Span
	observation.Counts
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
	workload := func(part *Object, ref observation.Ref) *Workload {
		id := byName(part.Cluster, ref)
		if byRef[id] == nil {
			byRef[id] = &Workload{Object: Object{Cluster: part.Cluster, Ref: id.ref, Snapshot: part.Snapshot, AsOf: part.AsOf}}
			workloads = append(workloads, byRef[id])
		}
		return byRef[id]
	}
	for _, o := range owners.all {
		// Events come for every kind of object, most of which own no pods.
		if len(o.states) > 0 || observation.ClassOf(o.Kind) == observation.WorkloadClass {
			workload(&o.Object, owners.root(&o.Object, o.Ref)).take(o)
		}
	}
	for _, p := range pods {
		if p.Workload != nil {
			w := workload(&p.Object, *p.Workload)
			w.pods = append(w.pods, p)
		}
	}
	for _, w := range workloads {
		slices.SortStableFunc(w.pods, func(a, b *Pod) int { return a.Life.From.Compare(b.Life.From) })
		slices.SortStableFunc(w.Events, func(a, b Event) int { return a.To.Compare(b.To) })
		slices.SortStableFunc(w.Jobs, func(a, b Job) int { return a.At.Compare(b.At) })
		w.findRollouts()
	}
	sortObjects(workloads)
	return workloads
}

// take adds what one object of the workload tells.
func (w *Workload) take(o *owner) {
	w.parts = append(w.parts, o)
	w.Events = append(w.Events, o.Events...)
	if c, finished := o.outcome(); finished {
		at := known(c.Since, o.states[len(o.states)-1].Seen.Latest)
		w.Jobs = append(w.Jobs, Job{Name: o.Name, Succeeded: c.Type == jobComplete, At: at, Reason: c.Reason, Message: c.Message})
	}
	if o.Ref != w.Ref || len(o.states) == 0 {
		return
	}
	w.Spec, w.CreatedAt, w.GoneAt = new(o.spec()), o.CreatedAt, o.GoneAt
	w.Snapshot, w.AsOf, w.gone = o.Snapshot, o.AsOf, o.gone
	w.Scales, w.Levels, w.Conditions = o.scales(), o.levels(), o.conditions()
	w.versions = versionsOf(o.states, func(e entry) *observation.Workload { return e.Workload })
}

func (o *owner) scales() []Scale {
	var scales []Scale
	var seen []observation.Moment
	for i := 1; i < len(o.states); i++ {
		before, after := o.states[i-1].Workload.Replicas, o.states[i].Workload.Replicas
		if before != nil && after != nil && *before != *after {
			scales = append(scales, Scale{At: o.states[i].Seen.Latest, From: *before, To: *after, By: scaler(o.states[i-1], o.states[i])})
			seen = append(seen, o.states[i].Seen)
		}
	}

	// A change that was not seen as it happened is dated by its event. One outage may hold several.
	for i := range slices.Backward(scales) {
		if seen[i].Exact() {
			continue
		}
		scale := &scales[i]
		scale.After = seen[i].Earliest
		// Events are cut to the second, so those of a scale just after the outage may seem to lie in it.
		isLast := i+1 == len(scales) || scales[i+1].Extent().From.Truncate(time.Second).After(scale.At)
		if !isLast {
			scale.At = earlier(scale.At, scales[i+1].At)
		}
		if acted := o.lastScaling(Between(scale.After, scale.At), scale.To, isLast); !acted.IsZero() {
			scale.At, scale.After = acted, time.Time{}
		}
	}
	return scales
}

// Versions returns its own object's states. Only a timeline fresh from Build has them.
func (w *Workload) Versions() Versions[observation.Workload] { return w.versions }

// ConditionsBelow returns the conditions of the workload and of the controllers
// under it. Only a timeline fresh from Build has them.
func (w *Workload) ConditionsBelow() []Condition {
	var conditions []Condition
	for _, part := range w.parts {
		conditions = append(conditions, part.conditions()...)
	}
	return conditions
}

// Controllers returns the latest states of the workload and of what is under it, but for ReplicaSets and Jobs
// that have an owner. An operator's resource has no state of its own. Only a timeline fresh from Build has them.
func (w *Workload) Controllers() []*observation.Workload {
	var states []*observation.Workload
	for _, part := range w.parts {
		if n := len(part.states); n > 0 && part.GoneAt.IsZero() && !part.isRevision() {
			states = append(states, part.states[n-1].Workload)
		}
	}
	return states
}

// IsKnownAs reports whether the workload, or one of its Controllers, matches. Users name an operator's workload by its Deployment.
func (w *Workload) IsKnownAs(matches func(*Object) bool) bool {
	return matches(&w.Object) || slices.ContainsFunc(w.parts, func(part *owner) bool { return !part.isRevision() && matches(&part.Object) })
}

// part returns the controller under the workload that a reference means, or nil.
func (w *Workload) part(ref observation.Ref) *owner {
	for _, part := range w.parts {
		if part.Ref == ref && len(part.states) > 0 {
			return part
		}
	}
	return nil
}

// Replaces reports whether the pod's controller would replace it to bring it up to date. Under OnDelete it
// replaces none, and a StatefulSet leaves alone those below its partition. Only a timeline fresh from Build knows.
func (w *Workload) Replaces(p *Pod) bool {
	return w.Upgrades(p) && w.controllerOf(p).Strategy != observation.OnDelete
}

// Upgrades reports whether the pod would come back on the newest revision if it were deleted.
func (w *Workload) Upgrades(p *Pod) bool {
	spec := w.controllerOf(p)
	ordinal, err := strconv.Atoi(p.Name[strings.LastIndex(p.Name, "-")+1:])
	return spec.Partition == 0 || err != nil || ordinal >= int(spec.FirstOrdinal+spec.Partition)
}

func (w *Workload) controllerOf(p *Pod) observation.Workload {
	if part := w.part(p.controller); part != nil {
		return part.spec()
	}
	return observation.Workload{}
}

// WantedAt returns how many pods it wanted at t, and false if that is not known.
func (w *Workload) WantedAt(t time.Time) (int32, bool) {
	for _, scale := range slices.Backward(w.Scales) {
		if !scale.At.After(t) {
			return scale.To, true
		}
	}
	if len(w.Scales) > 0 {
		return w.Scales[0].From, true
	}
	return wanted(w.versions.At(t))
}

func wanted(spec *observation.Workload) (int32, bool) {
	switch {
	case spec == nil:
		return 0, false
	case spec.Replicas != nil:
		return *spec.Replicas, true
	case spec.Counts != nil:
		return spec.Counts.Wanted, true
	}
	return 0, false
}

func (o *owner) conditions() []Condition {
	return conditionsThatEnd(o.states, func(e entry) []observation.Condition { return e.Workload.Conditions }, o.Lifetime())
}

// conditionsThatEnd allows that a controller removes a condition such as ReplicaFailure when it ends, rather than making it False.
func conditionsThatEnd(states []entry, of func(entry) []observation.Condition, life Span) []Condition {
	var types []string
	withEnded := func(e entry) []observation.Condition {
		conditions := slices.Clone(of(e))
		for _, c := range conditions {
			if !slices.Contains(types, c.Type) {
				types = append(types, c.Type)
			}
		}
		for _, name := range types {
			if !slices.ContainsFunc(conditions, func(c observation.Condition) bool { return c.Type == name }) {
				conditions = append(conditions, observation.Condition{Type: name})
			}
		}
		return conditions
	}
	conditions := buildConditions(states, withEnded, life)
	return slices.DeleteFunc(conditions, func(c Condition) bool { return c.Status == "" })
}

func (o *owner) levels() []Replicas {
	var levels []Replicas
	for _, e := range o.states {
		counts, last := e.Workload.Counts, len(levels)-1
		if counts == nil || (last >= 0 && levels[last].Counts == *counts) {
			continue
		}
		from := e.Seen.Latest
		if last >= 0 {
			from = later(from, levels[last].From)
			levels[last].closeAt(from)
		}
		levels = append(levels, Replicas{Span: Since(from), Counts: *counts})
	}
	if len(levels) > 0 && !o.GoneAt.IsZero() {
		levels[len(levels)-1].closeAt(o.GoneAt)
	}
	return withHoles(levels, o.undated())
}

// lastScaling returns when, within the span, the controller last said that it scaled to so many
// replicas, or zero. If that number stood at the span's end, whatever it did last will do.
func (o *owner) lastScaling(span Span, replicas int32, stood bool) time.Time {
	window := span.Widened(time.Second, 0)
	target := fmt.Sprint(" to ", replicas, " ")
	for _, e := range slices.Backward(o.Events) {
		scaled := e.Reason == "ScalingReplicaSet"
		acted := scaled || e.Reason == "SuccessfulCreate" || e.Reason == "SuccessfulDelete"
		namesNumber := scaled && strings.Contains(e.Message+" ", target)
		if window.Contains(e.To) && (namesNumber || acted && stood) {
			return e.To
		}
	}
	return time.Time{}
}

// undated returns the times in which its counts may have changed unseen, or were delivered late. Counts carry no times.
func (o *owner) undated() Spans {
	spans := slices.Clone(o.unwatched)
	for _, e := range o.states {
		if late := spanOf(e.Seen); !o.Snapshot && late.Length(late.To) > controllerLag {
			spans = append(spans, late)
		}
	}
	return uniteInPlace(spans, 0)
}

// withHoles leaves out of the levels the times in which they are not known.
func withHoles(levels []Replicas, holes Spans) []Replicas {
	if len(holes) == 0 {
		return levels
	}
	var kept []Replicas
	for _, level := range levels {
		for _, span := range (Spans{level.Span}).Without(holes) {
			kept = append(kept, Replicas{span, level.Counts})
		}
	}
	return kept
}
