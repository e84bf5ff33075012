package timeline

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"podline/internal/observation"
)

// Revision is one pod template that a workload ran.
type Revision struct {
	Name   string   `json:"name"`
	Number string   `json:"number,omitempty"`
	Images []string `json:"images,omitempty"`
}

// Label names a revision for people: "revision 2", or else its hash.
func (r Revision) Label() string {
	if r.Number != "" {
		return "revision " + r.Number
	}
	return cmp.Or(r.Name, "pods")
}

// Rollout is a controller's move from one revision to another.
type Rollout struct {
	At      time.Time `json:"at"`
	From    string    `json:"from"`
	To      string    `json:"to"`
	Changes []string  `json:"changes,omitempty"`

	// After is set if it is only known to have begun between After and At.
	After time.Time `json:"after,omitzero"`

	// By is the field manager that changed the template, and Release the one that the controller belongs to.
	By      string              `json:"by,omitempty"`
	Release observation.Release `json:"release,omitzero"`

	// Number and FromNumber are those of the two revisions at the time, where the controller numbers them.
	Number     string `json:"number,omitempty"`
	FromNumber string `json:"fromNumber,omitempty"`

	// Controller is the object that rolled, where that is not the workload itself.
	Controller *observation.Ref `json:"controller,omitempty"`

	// Rollback is set when it returned to an earlier template.
	Rollback bool `json:"rollback,omitempty"`

	Outcome RolloutOutcome `json:"outcome"`
	EndedAt time.Time      `json:"endedAt,omitzero"`

	// Basis is inferred where the controller was not seen, only its pods.
	Basis Basis `json:"basis"`

	// next is when the following rollout began.
	next time.Time
}

// RolloutOutcome is how a rollout ended.
type RolloutOutcome string

// The outcomes.
const (
	RolloutUnfinished RolloutOutcome = "unfinished"
	RolloutComplete   RolloutOutcome = "complete"
	RolloutUndone     RolloutOutcome = "rolled-back"
	RolloutSuperseded RolloutOutcome = "superseded"
	RolloutUnknown    RolloutOutcome = "unknown" // none of its pods was seen
)

// Label names the revision that it moved to.
func (r Rollout) Label() string {
	if r.Number != "" {
		return "revision " + r.Number
	}
	return "revision " + r.To
}

// Reign returns the time for which its revision was the one wanted. Only a timeline fresh from Build knows.
func (r Rollout) Reign() Span { return spanTo(r.At, known(r.next, forever)) }

func (w *Workload) findRollouts() {
	for _, steps := range w.revisionSteps() {
		first := len(w.Rollouts)
		for i, step := range steps {
			w.noteRevision(step)
			if i > 0 && !step.at.IsZero() {
				w.Rollouts = append(w.Rollouts, w.rolloutTo(step, steps[i-1]))
			}
		}
		w.findOutcomes(w.Rollouts[first:])
	}
	for _, p := range w.pods {
		noted := slices.ContainsFunc(w.Revisions, func(r Revision) bool { return r.Name == p.Revision })
		if p.Revision != "" && !noted {
			w.Revisions = slices.Insert(w.Revisions, 0, Revision{Name: p.Revision, Images: imagesOf(p.Spec())})
		}
	}
	slices.SortStableFunc(w.Rollouts, func(a, b Rollout) int { return a.At.Compare(b.At) })
}

// noteRevision keeps the revisions in the order in which they were last wanted.
func (w *Workload) noteRevision(step revisionStep) {
	w.Revisions = slices.DeleteFunc(w.Revisions, func(r Revision) bool { return r.Name == step.name })
	w.Revisions = append(w.Revisions, Revision{Name: step.name, Number: step.number, Images: imagesOf(step.template)})
}

func imagesOf(template *observation.PodSpec) []string {
	if template == nil {
		return nil
	}
	var images []string
	for _, c := range template.Containers {
		if c.Image != "" && c.Kind == observation.AppContainer {
			images = append(images, c.Image)
		}
	}
	return images
}

func (w *Workload) rolloutTo(step, previous revisionStep) Rollout {
	rollout := Rollout{
		At: step.at, From: previous.name, To: step.name, FromNumber: previous.number, Number: step.number,
		Changes: changesBetween(previous.template, step.template), Basis: step.basis, Rollback: step.reused,
	}
	if !step.after.IsZero() {
		rollout.After, rollout.Basis = step.after, Inferred
	}
	if controller := w.part(step.controller); controller != nil {
		rollout.By, rollout.Release = controller.writerAround(step.at), controller.spec().Release
	}
	if step.controller != w.Ref {
		rollout.Controller = &step.controller
	}
	return rollout
}

// findOutcomes takes the rollouts of one controller.
func (w *Workload) findOutcomes(rollouts []Rollout) {
	for i := range rollouts {
		r := &rollouts[i]
		undone := false
		if i+1 < len(rollouts) {
			r.next, undone = rollouts[i+1].At, rollouts[i+1].Rollback
		}
		completed, seen := w.completion(*r)
		switch {
		case undone:
			r.Outcome, r.EndedAt = RolloutUndone, r.next
		case !completed.IsZero() && r.Reign().Contains(completed):
			r.Outcome, r.EndedAt = RolloutComplete, completed
		case r.next.IsZero() && !w.sawStart(*r) && w.reportsComplete(*r):
			r.Outcome = RolloutComplete // when is not known
		case !seen && (w.Snapshot || !w.sawStart(*r)):
			r.Outcome = RolloutUnknown
		case !r.next.IsZero():
			r.Outcome, r.EndedAt = RolloutSuperseded, r.next
		default:
			r.Outcome = RolloutUnfinished
		}
	}
}

// reportsComplete reports whether a Deployment had finished a rollout when it was first seen. It goes on saying so whatever its pods do later.
func (w *Workload) reportsComplete(r Rollout) bool {
	controller := w.part(*cmp.Or(r.Controller, &w.Ref))
	if controller == nil {
		return false
	}
	state := controller.states[0].Workload
	return state.Revision == r.Number && slices.ContainsFunc(state.Conditions, func(c observation.Condition) bool {
		return c.Reason == "NewReplicaSetAvailable"
	})
}

// sawStart reports whether the workload was already being watched when the rollout began.
func (w *Workload) sawStart(r Rollout) bool {
	return slices.ContainsFunc(w.parts, func(part *owner) bool {
		return len(part.states) > 0 && !part.states[0].Seen.Latest.After(r.At)
	})
}

// completion returns when the wanted pods of a rollout were ready and the old ones
// told to stop, or zero. It also reports whether any new pod was seen.
func (w *Workload) completion(r Rollout) (at time.Time, seen bool) {
	var readyAt []time.Time
	var heldBack int32
	at = r.At
	for _, p := range w.PodsOf(r) {
		switch {
		case p.Revision == r.To:
			seen = true
			if ready := p.Ready().reaching(r.At); len(ready) > 0 {
				readyAt = append(readyAt, ready[0].From)
			}
		case p.Departure != nil:
			at = later(at, p.Departure.At)
		case !w.Upgrades(p):
			heldBack++
		default:
			at = forever
		}
	}
	want, isKnown := w.WantedAt(earlier(at, r.next))
	if !isKnown {
		want = 1
	}
	want = max(want-heldBack, 0)
	if len(readyAt) < int(want) || at.Equal(forever) {
		return time.Time{}, seen
	}
	if want > 0 {
		slices.SortFunc(readyAt, time.Time.Compare)
		at = later(at, readyAt[want-1])
	}
	return at, seen
}

// Concerns reports whether a pod of its workload is under its controller. An operator's resource may have several.
func (r Rollout) Concerns(p *Pod) bool { return r.Controller == nil || p.controller == *r.Controller }

// PodsOf returns the pods, old and new, that a rollout's controller had during its reign.
func (w *Workload) PodsOf(r Rollout) []*Pod {
	var pods []*Pod
	for _, p := range w.pods {
		// A pod's creation is dated in whole seconds, so the next rollout's first can seem to come before it.
		ofTheNext := !r.next.IsZero() && p.Revision != r.To && p.Life.From.After(r.next.Add(-clockSlack))
		if r.Concerns(p) && !ofTheNext && p.Life.Overlaps(r.Reign()) {
			pods = append(pods, p)
		}
	}
	return pods
}

// byNumber orders revision numbers, with those that are not numbers first.
func byNumber(a, b string) int {
	x, _ := strconv.Atoi(a)
	y, _ := strconv.Atoi(b)
	return cmp.Compare(x, y)
}
