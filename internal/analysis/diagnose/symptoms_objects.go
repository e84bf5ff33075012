package diagnose

import (
	"cmp"
	"slices"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// symptoms leaves what is wrong with a pod that exists to that pod.
func (w workload) symptoms() []symptom {
	var found []symptom
	short := timeline.Extents(w.Levels, func(level timeline.Replicas) bool {
		// Of a workload whose pods are not shown, its counts are all there is.
		unshown := len(w.Pods()) == 0 && level.Available < level.Wanted
		return !w.runsJobs() && (level.Existing < level.Wanted || unshown)
	})
	if short = pick.Where(short, w.outlastsStart); len(short) > 0 && !w.startsInOrder(last(short)) {
		text := sentence("%s %s fewer pods than it wants%s", w.title(), either(last(short).Open, "has had", "had"), w.lasting(last(short)))
		evidence := timeline.Evidence{At: last(short).From, Lane: timeline.ReplicasLane, Text: cmp.Or(w.availability(), text)}
		if last(short).Open {
			text = prose(text, w.availability(), when(w.Spec != nil && w.Spec.Paused, "It is paused."))
		}
		found = append(found, symptom{podsMissing, short, text, []timeline.Evidence{evidence}})
	}
	for _, c := range slices.Concat(w.conditions("ReplicaFailure", "True"), w.conditions("Progressing", "False")) {
		if w.lasted(c.Span, blip) {
			text := sentence("%s has the condition %s=%s%s", w.title(), c.Type, c.Status, when(c.Reason != "", ", for "+c.Reason))
			found = append(found, conditionSymptom(podsMissing, timeline.ReplicasLane, c, text))
		}
	}
	for _, job := range pick.Where(w.Jobs, func(job timeline.Job) bool { return !job.Succeeded }) {
		text := sentence("Job %s failed%s", job.Name, when(job.Reason != "", ", for "+job.Reason))
		evidence := timeline.Evidence{At: job.At, Lane: timeline.EventsLane, Text: prose(text, job.Message)}
		found = append(found, symptom{jobFailed, instant(job.At), prose(text, reporting("Kubernetes", job.Message)), []timeline.Evidence{evidence}})
	}
	return append(found, w.warnings(&w.Object)...)
}

// outlastsStart reports whether a shortage is longer than the workload's pods take to start.
func (w workload) outlastsStart(span timeline.Span) bool {
	young := !w.CreatedAt.IsZero() && w.now.Sub(w.CreatedAt) < usualStart
	return w.lasted(span, usualStart) && !young
}

// startsInOrder reports whether a StatefulSet was short only because it starts its pods one by one.
func (w workload) startsInOrder(span timeline.Span) bool {
	if w.Kind != observation.StatefulSetKind {
		return false
	}
	return slices.ContainsFunc(w.Pods(), func(p *timeline.Pod) bool {
		return p.Life.Overlaps(span) && !p.Ready().Covers(timeline.Between(span.From, span.End(w.now)))
	})
}

func (s service) symptoms() []symptom {
	var found []symptom
	leadsNowhere := func(span timeline.Span, text string) {
		evidence := timeline.Evidence{At: span.From, Lane: timeline.EndpointsLane, Text: text}
		found = append(found, symptom{noEndpoint, timeline.Spans{span}, text, []timeline.Evidence{evidence}})
	}
	if s.shownEmpty() {
		leadsNowhere(timeline.Since(s.now), sentence("Service %s has no endpoints", s.Name))
	}
	long := pick.Where(s.unplannedOutages(), func(o timeline.Outage) bool { return o.Length(s.now) >= briefOutage })
	if len(long) > 0 {
		text := sentence("Service %s had no ready endpoint%s", s.Name, s.lasting(last(long).Span))
		evidence := timeline.Evidence{At: last(long).From, Lane: timeline.EndpointsLane, Text: text}
		found = append(found, symptom{noEndpoint | didHarm, outageEpisodes(long), text, []timeline.Evidence{evidence}})
	}
	return append(found, s.warnings(&s.Object)...)
}

func (n node) symptoms() []symptom {
	var found []symptom
	if lost := n.outages(); len(lost) > 0 {
		text := sentence("Node %s was not ready%s", n.Name, n.lasting(lost...))
		found = append(found, symptom{nodeDown, lost, text, shownAt(timeline.NodeLane, last(lost).From, text)})
	}
	for _, c := range n.Conditions {
		troubled := messages.Pressures[c.Type] != "" || c.Type == "NetworkUnavailable"
		if troubled && c.Holds() && n.lasted(c.Span, persistent) {
			text := sentence("Node %s has the condition %s", n.Name, c.Type)
			found = append(found, conditionSymptom(nodeShort|nodeDown, timeline.NodeLane, c, text))
		}
	}
	// A node that is down has much to complain of.
	for _, warning := range n.warnings(&n.Object) {
		warning.explainedBy |= nodeDown
		found = append(found, warning)
	}
	return found
}

// symptoms leaves a claim that is not bound to the pods that wait for it.
func (r resource) symptoms() []symptom {
	var found []symptom
	if failures := r.failedStretches(); len(failures) > 0 && !r.isAutoscaler() {
		text := sentence("%s had %s", r.title(), last(failures).Sign)
		found = append(found, symptom{warned, timeline.Extents(failures, nil), text, shownAt(timeline.HealthLane, last(failures).From, text)})
	}
	if ends := r.deadEnds(); len(ends) > 0 {
		text := sentence("%s leads nowhere", r.title())
		found = append(found, symptom{warned, timeline.Extents(ends, nil), text, shownAt(timeline.ChangesLane, last(ends).From, text)})
	}
	if held := r.heldPods(); len(held) > 0 {
		text := sentence("Pod %s stays on a cordoned node", last(held).pod.Name)
		found = append(found, symptom{podLingers, timeline.Extents(held, nil), text, shownAt(timeline.NodeLane, last(held).From, text)})
	}
	return found
}

func conditionSymptom(explainedBy symptoms, lane timeline.Lane, c timeline.Condition, text string) symptom {
	return symptom{explainedBy, timeline.Spans{c.Span}, prose(text, reporting("Kubernetes", c.Message)), shownAt(lane, c.From, text, c.Message)}
}
