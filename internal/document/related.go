package document

import (
	"slices"
	"time"

	"podline/internal/diagnose"
	"podline/internal/observation"
	"podline/internal/timeline"
)

// Replay is Derive for the observations of an export. They include the workloads
// and Services that its pods belong to, so the findings of those are made again too.
func (r Request) Replay(observations []observation.Observation, now time.Time) *Document {
	d := r.Derive(observations, now)
	if !r.wholeNamespaces() {
		d.AddInvolving(Derive(observations, now).Findings)
	}
	return d
}

// AddInvolving joins those findings about workloads, Services and shared onsets
// that one of the document's pods had a part in.
func (d *Document) AddInvolving(findings []diagnose.Finding) {
	d.Add(slices.DeleteFunc(slices.Clone(findings), func(f diagnose.Finding) bool {
		return !slices.ContainsFunc(d.Pods, func(p *timeline.Pod) bool { return involves(&f, p) })
	})...)
}

func involves(f *diagnose.Finding, p *timeline.Pod) bool {
	switch {
	case f.Code == diagnose.SharedOnsetCode:
		return slices.ContainsFunc(f.Evidence, func(e timeline.Evidence) bool { return e.Pod == p.UID })
	case !belongsTo(p, f.Subject):
		return false
	case len(f.Related) == 0:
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
