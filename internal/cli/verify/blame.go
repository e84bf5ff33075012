package verify

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A revision is the one that is being verified, with its pods.
type revision struct {
	workload observation.Ref
	pods     map[string]bool // by UID

	// began is when its first pod was made, or zero if it has none.
	began time.Time

	// hasRun is set once one of its containers has started.
	hasRun bool
}

func revisionIn(d *document.Document, workload observation.Ref, p progress) revision {
	r := revision{workload: workload, pods: map[string]bool{}}
	if w := d.WorkloadOf(document.Subject{Kind: workload.Kind, Namespace: workload.Namespace, Name: workload.Name}); w != nil {
		r.workload = w.Ref // findings name the operator's resource, if one owns it
	}
	for _, pod := range d.Pods {
		// Once a rollout is done, what stays is the revision's, unless a partition holds it back.
		stays := p.done && pod.Life.Open && pod.Departure == nil && workload.Kind != observation.StatefulSetKind
		if !stays && !isOfRevision(d, pod, workload.Kind, p.revision) {
			continue
		}
		r.pods[pod.UID] = true
		r.hasRun = r.hasRun || slices.ContainsFunc(pod.Containers, func(c *timeline.Container) bool { return len(c.Runs) > 0 })
		if r.began.IsZero() || pod.Life.From.Before(r.began) {
			r.began = pod.Life.From
		}
	}
	return r
}

func isOfRevision(d *document.Document, pod *timeline.Pod, kind, wanted string) bool {
	switch kind {
	case observation.DeploymentKind:
		w := d.Workload(pod)
		return w != nil && slices.ContainsFunc(w.Revisions, func(r timeline.Revision) bool { return r.Number == wanted && r.Name == pod.Revision })
	case observation.StatefulSetKind:
		return pod.Labels[appsv1.StatefulSetRevisionLabel] == wanted
	case observation.DaemonSetKind:
		return pod.Labels["pod-template-generation"] == wanted
	}
	return pod.Owner != nil && pod.Owner.UID == wanted
}

// A blame sorts the findings that touch a revision by whose fault they are.
type blame struct {
	own, outside []diagnose.Finding

	// isExplained is set if one of its own faults has a known cause.
	isExplained bool

	// isDisturbed is set while trouble from outside goes on.
	isDisturbed bool
}

// blame looks at the findings of at least a severity that have held since a time.
func (r revision) blame(findings []diagnose.Finding, least diagnose.Severity, since time.Time) blame {
	var b blame
	index := diagnose.IndexOf(findings)
	for i := range findings {
		f := &findings[i]
		if f.Severity.Rank() < least.Rank() || f.IsNote() || !f.Episodes.Overlaps(timeline.Since(since)) || !r.isTouchedBy(f) {
			continue
		}
		chain := append(index.Causes(f), f)
		if slices.ContainsFunc(chain, r.isOutside) {
			b.outside, b.isDisturbed = append(b.outside, *f), b.isDisturbed || f.Ongoing()
		} else {
			b.own, b.isExplained = append(b.own, *f), b.isExplained || f.Code != "unexplained"
		}
	}
	return b
}

// isTouchedBy reports whether a finding is about the revision, rather than about the one before it.
func (r revision) isTouchedBy(f *diagnose.Finding) bool {
	const together = time.Minute // what one deploy applies
	involvesItsPods := slices.ContainsFunc(f.Related, func(s diagnose.Subject) bool { return r.pods[s.UID] })
	beganWithIt := f.Ongoing() && !f.Episodes[len(f.Episodes)-1].From.Before(r.began.Add(-together))
	switch {
	case f.Subject.Kind == observation.PodKind:
		return r.pods[f.Subject.UID]
	case f.Subject.Ref == r.workload:
		return involvesItsPods || (len(f.Related) == 0 && beganWithIt)
	case f.Subject.Kind == observation.ServiceKind:
		// An outage is told by the pods that cause it, and under Recreate it is meant.
		return f.Code == "service-wrong-port" && beganWithIt && len(r.pods) > 0
	}
	return false
}

// isOutside reports whether a finding would hold whatever the revision were.
func (r revision) isOutside(f *diagnose.Finding) bool {
	switch observation.ClassOf(f.Subject.Kind) {
	case observation.PodClass:
		return !r.pods[f.Subject.UID] || f.IsFromOutside()
	case observation.StateClass:
		return false // a claim or a quota that does not meet what the revision asks for
	case observation.ServiceClass:
		return f.Workload != nil && f.Workload.ByName() != r.workload
	default:
		return f.Subject.Ref != r.workload
	}
}
