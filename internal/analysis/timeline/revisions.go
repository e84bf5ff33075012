package timeline

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"podline/internal/observation"
)

// A revisionStep is a controller coming to want one template.
type revisionStep struct {
	controller   observation.Ref
	name, number string
	template     *observation.PodSpec
	at           time.Time // zero if it is not known
	after        time.Time // set if it is only known to lie between this and at
	reused       bool      // the template had been wanted before
	basis        Basis
}

func (s *revisionStep) date(m observation.Moment) {
	s.at, s.after = m.Latest, time.Time{}
	if !m.Exact() {
		s.after = m.Earliest
	}
}

// narrow dates a step that was not seen by the first pod that was made for it, which it cannot have followed.
func (s *revisionStep) narrow(pods []*Pod, before []revisionStep) {
	if s.after.IsZero() {
		return
	}
	within := Between(s.after, s.at)
	if s.reused { // only a pod from after every other step is surely not of the template's earlier turn
		for _, other := range before {
			within.From = later(within.From, other.at)
		}
	}
	for _, p := range pods {
		if p.Revision == s.name && within.Contains(p.Life.From) {
			s.at = earlier(s.at, p.Life.From.Add(time.Second)) // its time is cut to the second
			return
		}
	}
}

// keepInOrder ends the range of a step that was not seen no later than the next step.
func keepInOrder(steps []revisionStep) {
	for i := len(steps) - 2; i >= 0; i-- {
		if step, next := &steps[i], steps[i+1]; !step.after.IsZero() && next.at.After(step.after) {
			step.at = earlier(step.at, next.at)
		}
	}
}

// revisionSteps returns the steps of each of the workload's controllers. An
// operator's resource can have several, which are no revisions of each other.
func (w *Workload) revisionSteps() [][]revisionStep {
	sets := map[observation.Ref][]*owner{}
	controllers := map[observation.Ref]*owner{} // nil for one that has no revision of its own
	note := func(controller observation.Ref) {
		if _, known := controllers[controller]; !known {
			controllers[controller] = nil
		}
	}
	for _, part := range w.parts {
		spec := part.spec()
		switch {
		case part.Kind == observation.ReplicaSetKind && spec.Owner != nil:
			controller := observation.Ref{Kind: spec.Owner.Kind, Namespace: part.Namespace, Name: spec.Owner.Name}
			sets[controller] = append(sets[controller], part)
			note(controller)
		case part.Kind != observation.ReplicaSetKind && spec.Revision != "":
			controllers[part.Ref] = part
		}
	}
	pods := map[observation.Ref][]*Pod{}
	for _, p := range w.pods {
		if p.Revision != "" {
			pods[p.controller] = append(pods[p.controller], p)
			note(p.controller)
		}
	}

	var all [][]revisionStep
	for _, ref := range slices.SortedFunc(maps.Keys(controllers), func(a, b observation.Ref) int {
		return compareNames(&Object{Ref: a}, "", b)
	}) {
		steps := stepsOf(controllers[ref], sets[ref], pods[ref])
		for i := range steps {
			step, before := &steps[i], steps[:i]
			step.controller = ref
			step.reused = step.reused || slices.ContainsFunc(before, func(s revisionStep) bool { return s.name == step.name })
			step.narrow(pods[ref], before)
		}
		keepInOrder(steps)
		all = append(all, steps)
	}
	return all
}

func stepsOf(controller *owner, sets []*owner, pods []*Pod) []revisionStep {
	var steps []revisionStep
	if controller != nil {
		steps = controller.ownSteps()
	}
	switch {
	case len(sets) > 0:
		return withReplicaSets(steps, sets)
	case controller != nil && controller.Kind == observation.DaemonSetKind:
		return namedByPods(steps, pods)
	case controller != nil && controller.Kind == observation.StatefulSetKind:
		return withCurrentRevision(steps, controller, pods)
	}
	return stepsOfPods(pods)
}

// ownSteps reads a controller's own states. Its template changes a moment before its revision does.
func (o *owner) ownSteps() []revisionStep {
	var steps []revisionStep
	var edited observation.Moment
	for i, e := range o.states {
		state, last := e.Workload, len(steps)-1
		if state.Revision == "" {
			continue
		}
		if last >= 0 && edited.IsZero() && !reflect.DeepEqual(state.Template, steps[last].template) {
			edited, _ = writeBehind(o.states[i-1], e)
			if steps[last].number != state.Revision {
				edited.Earliest = e.Seen.Earliest // a list shows only the last write, which may have been a later one
			}
		}
		if last >= 0 && steps[last].number == state.Revision {
			// A template that differs for long is one that a newer Podline describes more fully.
			if !edited.IsZero() && e.Seen.Exact() && e.Seen.Latest.Sub(edited.Latest) > controllerLag {
				edited = observation.Moment{}
			}
			continue
		}
		step := revisionStep{name: state.Revision, number: state.Revision, template: state.Template, basis: Observed}
		if last >= 0 {
			step.date(e.Seen)
			if !edited.IsZero() && spanOf(e.Seen).Widened(controllerLag, 0).Contains(edited.Latest) {
				step.date(edited)
			}
		}
		steps, edited = append(steps, step), observation.Moment{}
	}
	return steps
}

// withReplicaSets names a Deployment's steps, and adds those that only its ReplicaSets tell of.
func withReplicaSets(own []revisionStep, sets []*owner) []revisionStep {
	var steps []revisionStep
	for _, set := range sets {
		steps = append(steps, set.numbersHeld()...)
	}
	for _, step := range own {
		i := slices.IndexFunc(steps, func(s revisionStep) bool { return s.number == step.number })
		switch {
		case i < 0:
			steps = append(steps, step)
		case steps[i].at.IsZero(), !steps[i].after.IsZero() && !step.at.IsZero() && step.after.IsZero():
			steps[i].at, steps[i].after = step.at, step.after
		}
	}
	// The controllers of other projects number their ReplicaSets in other ways, so those go by age.
	slices.SortStableFunc(steps, func(a, b revisionStep) int { return a.at.Compare(b.at) })
	slices.SortStableFunc(steps, func(a, b revisionStep) int { return byNumber(a.number, b.number) })

	var latest time.Time
	for i := range steps {
		step := &steps[i]
		if !step.at.IsZero() && step.at.Before(latest) {
			step.at, step.reused = time.Time{}, true // it was made for an earlier revision
		}
		// A step that was not seen may have come early in its range, and the next ReplicaSet been made within it.
		latest = later(latest, known(step.after, step.at))
		if i > 0 && !follows(steps[i-1].number, step.number) {
			latest = later(latest, step.at) // unless that was made for the number that is missing
			step.at = time.Time{}           // what it replaced is not known
		}
	}
	return steps
}

func follows(before, after string) bool {
	number, err := strconv.Atoi(before)
	return err != nil || strconv.Itoa(number+1) == after
}

// numbersHeld returns a step for each revision that a ReplicaSet has been. An undo gives it a new number.
func (o *owner) numbersHeld() []revisionStep {
	var steps []revisionStep
	for _, e := range o.states {
		step := revisionStep{name: o.Name, number: e.Workload.Revision, template: e.Workload.Template, at: o.CreatedAt, basis: Observed}
		if len(steps) > 0 {
			if steps[len(steps)-1].number == step.number {
				continue
			}
			step.date(e.Seen)
			step.reused = true
		}
		steps = append(steps, step)
	}
	return steps
}

// namedByPods gives a DaemonSet's generations the hashes that its pods go by.
func namedByPods(steps []revisionStep, pods []*Pod) []revisionStep {
	hashes := map[string]string{}
	for _, p := range pods {
		hashes[p.Labels[generationLabel]] = p.Revision
	}
	for i := range steps {
		step := &steps[i]
		same := slices.IndexFunc(steps[:i], func(s revisionStep) bool { return reflect.DeepEqual(s.template, step.template) })
		switch {
		case hashes[step.number] != "":
			step.name = hashes[step.number]
		case same >= 0 && same < i-1:
			step.name = steps[same].name // pods that never left keep their generation
		}
	}
	return steps
}

// withCurrentRevision adds the rollout that a StatefulSet was in when it was first seen.
// Its revisions have hashes for names, and no numbers.
func withCurrentRevision(steps []revisionStep, set *owner, pods []*Pod) []revisionStep {
	for i := range steps {
		steps[i].number = ""
	}
	current := set.states[0].Workload.CurrentRevision
	if current == "" || current == steps[0].name {
		return steps
	}
	if i := slices.IndexFunc(pods, func(p *Pod) bool { return p.Revision == steps[0].name }); i >= 0 {
		steps[0].at, steps[0].basis = pods[i].Life.From, Inferred
	}
	return slices.Insert(steps, 0, revisionStep{name: current})
}

// stepsOfPods stands in for a controller that was not seen. A revision begins with
// its first pod: a later one may only replace a pod that was deleted.
func stepsOfPods(pods []*Pod) []revisionStep {
	var steps []revisionStep
	seen := map[string]bool{}
	for _, p := range pods {
		if !seen[p.Revision] {
			seen[p.Revision] = true
			steps = append(steps, revisionStep{name: p.Revision, template: p.Spec(), at: p.Life.From, basis: Inferred})
		}
	}
	return steps
}
