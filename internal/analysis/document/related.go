package document

import (
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Replay is Derive for the observations of an export. They include the workloads
// and Services that its pods belong to, so the findings of those are made again too.
func (r Request) Replay(observations []observation.Observation, now time.Time) *Document {
	if r.wholeNamespaces() {
		return r.Derive(observations, now)
	}
	d := r.Derive(observations, now)
	d.AddInvolving(Derive(observations, now).Findings)
	return d
}

// AddInvolving joins those of some linked findings that one of the document's pods
// had a part in, and those that they or the document's own follow from.
func (d *Document) AddInvolving(findings []diagnose.Finding) {
	own := map[string]bool{}
	for _, f := range d.Findings {
		own[f.ID] = true
	}
	d.Add(withCauses(slices.Clone(findings), func(f *diagnose.Finding) bool {
		return own[f.ID] || d.isSurroundedBy(f) || slices.ContainsFunc(d.Pods, func(p *timeline.Pod) bool { return involves(f, p) })
	})...)
}

func involves(f *diagnose.Finding, p *timeline.Pod) bool {
	switch {
	case f.SpansWorkloads():
		return slices.ContainsFunc(f.Evidence, func(e timeline.Evidence) bool { return e.Pod == p.UID })
	case !belongsTo(p, f.Subject):
		return false
	case len(f.Related) == 0 || f.Subject.Kind == observation.ServiceKind && f.Ongoing():
		return f.Episodes.Overlaps(p.Life)
	}
	return slices.ContainsFunc(f.Related, func(s diagnose.Subject) bool { return s.Ref == p.Ref })
}

func belongsTo(p *timeline.Pod, s diagnose.Subject) bool {
	switch {
	case p.Cluster != s.Cluster || p.Namespace != s.Namespace || s.Kind == observation.PodKind:
		return false
	case s.Kind == observation.ServiceKind:
		return slices.Contains(p.Services(), s.Name)
	}
	return p.Workload != nil && p.Workload.Kind == s.Kind && p.Workload.Name == s.Name
}

// isSurroundedBy reports whether a finding is about a general object that scales, guards or leads to one of the document's subjects.
func (d *Document) isSurroundedBy(f *diagnose.Finding) bool {
	isAsked := func(s diagnose.Subject) bool { return d.matches(s.Cluster, s.Ref) }
	return f.IsOfObject() && (slices.ContainsFunc(f.Related, isAsked) || f.Workload != nil && d.matches(f.Subject.Cluster, *f.Workload))
}
