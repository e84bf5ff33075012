package diagnose

import (
	"slices"
	"strings"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// title names the resource at the start of a sentence.
func (r resource) title() string {
	kind := either(r.Kind == observation.UnnamedKind, "object", r.Kind)
	if r.Name == "" {
		return "The " + kind
	}
	return capital(kind) + " " + r.Name
}

// conditions returns the stretches in which it had a condition with that status.
func (r resource) conditions(conditionType, status string) []timeline.Condition {
	return pick.Where(r.Conditions, func(c timeline.Condition) bool { return c.Type == conditionType && c.Status == status })
}

// subjectAt returns how a finding names what one of its relations names.
func (r resource) subjectAt(relation observation.Relation) Subject {
	return Subject{Cluster: r.Cluster, Ref: relation.Target(r.Namespace)}
}

// named returns the objects that its relations with those verbs name.
func (r resource) named(verbs ...observation.Verb) []Subject {
	var subjects []Subject
	for _, relation := range r.Relations(verbs...) {
		if subject := r.subjectAt(relation); relation.Name != "" && !slices.Contains(subjects, subject) {
			subjects = append(subjects, subject)
		}
	}
	return subjects[:min(len(subjects), maxRelated)]
}

// workloadAt returns the workload that a reference means, or nil.
func (s scene) workloadAt(subject Subject) *timeline.Workload {
	w, _ := s.world.Find(subject.Cluster, subject.Ref).(*timeline.Workload)
	return w
}

// troubledPods returns the newest pods that failed at about some time, of a workload which may be nil.
func (s scene) troubledPods(w *timeline.Workload, during timeline.Span) []Subject {
	if w == nil {
		return nil
	}
	return newest(related(pick.Where(w.Pods(), func(p *timeline.Pod) bool {
		present := timeline.Spans{during.Widened(nearby, 0)}.Within(timeline.Spans{p.Life})
		return len(present) > 0 && (p.Restarts() > 0 || present.Without(p.Ready()).Length(s.now) > 0 || during.Open && !isReadyNow(p))
	})))
}

// edit returns the command that edits it.
func (r resource) edit() string {
	return editCommand(r.Namespace, shellWord(strings.ToLower(r.Kind), "KIND"), r.Name)
}

func citeCondition(c timeline.Condition) timeline.Evidence {
	text := c.Type + "=" + c.Status + when(c.Reason != "", " ("+c.Reason+")") + when(c.Message != "", ": "+c.Message)
	return timeline.Evidence{At: c.From, Lane: timeline.ConditionLane(c.Type), Text: text}
}

// lastWarning returns the latest of its Warning events that have one of the reasons, or any reason if none is given.
func (r resource) lastWarning(reasons ...string) (timeline.Event, bool) {
	warnings := pick.Where(r.Events, func(e timeline.Event) bool {
		return slices.Contains(reasons, e.Reason) || len(reasons) == 0 && e.Type == "Warning"
	})
	if len(warnings) == 0 {
		return timeline.Event{}, false
	}
	// Controllers tell one failure in several events, of which the longest says the most.
	latest := last(warnings)
	together := pick.Where(warnings, func(e timeline.Event) bool { return latest.To.Sub(e.To) <= blip+slack })
	return slices.MaxFunc(together, func(a, b timeline.Event) int { return len(a.Message) - len(b.Message) }), true
}

// IsOfObject reports whether it tells what an object of a general kind holds, which is only for those who may list that kind.
func (f *Finding) IsOfObject() bool {
	return observation.IsGeneral(f.Subject.Kind) && ruleOf(f.Code).ofObject
}

// ownedBy returns the general objects that name one as their owner.
func (j *Judge) ownedBy(owner *timeline.Object) []*timeline.Resource {
	index := j.index()
	if index.owned == nil {
		index.owned = map[Subject][]*timeline.Resource{}
		for _, r := range j.world.Resources {
			for _, relation := range r.Relations(observation.OwnedBy) {
				key := Subject{Cluster: r.Cluster, Ref: relation.Target(r.Namespace)}
				index.owned[key] = append(index.owned[key], r)
			}
		}
	}
	return index.owned[SubjectOf(owner)]
}
