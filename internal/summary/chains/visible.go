package chains

import (
	"context"
	"slices"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Visible returns what a viewer may see of some findings. Those of other namespaces
// go, with the links to them. So does the text of logs that the viewer may not read.
// A link to a finding that is not among them is cut too, since it cannot be checked.
func Visible(ctx context.Context, viewer access.Viewer, findings []diagnose.Finding) []diagnose.Finding {
	visible := make([]diagnose.Finding, 0, len(findings))
	kept := make(map[string]bool, len(findings))
	for _, f := range findings {
		if f.IsOfObject() && !access.SeesObject(ctx, viewer, f.Subject.Cluster, f.Subject.Ref) {
			continue
		}
		// One that spans workloads is made from what its viewer may see.
		if f.SpansWorkloads() || access.SeesAsCause(ctx, viewer, f.Subject.Cluster, f.Subject.Ref) {
			kept[f.ID] = true
			visible = append(visible, f)
		}
	}
	for i := range visible {
		f := &visible[i]
		if !kept[f.CausedBy] {
			f.CausedBy = ""
		}
		if access.IsOutside(viewer) {
			f.HideProgramText()
		}
		if f.HasLogText() && !viewer.SeesLogs(ctx, f.Subject.Cluster, f.Subject.Namespace) {
			f.HideLastWords()
		}
		if !observation.InfoOf(f.Subject.Kind).Namespaced && !viewer.SeesPods(ctx, f.Subject.Cluster, access.AllNamespaces) {
			hideOthersPods(ctx, viewer, f)
		}
	}
	return visible
}

// hideOthersPods takes out of a node's finding the pods of the namespaces that the viewer may not see.
func hideOthersPods(ctx context.Context, viewer access.Viewer, f *diagnose.Finding) {
	f.Related = slices.DeleteFunc(slices.Clone(f.Related), func(s diagnose.Subject) bool {
		return !access.Sees(ctx, viewer, s.Cluster, s.Ref)
	})
	f.Evidence = slices.DeleteFunc(slices.Clone(f.Evidence), func(e timeline.Evidence) bool {
		if e.Pod == "" {
			return e.Lane == timeline.EventsLane // a node's events can name any pod
		}
		return !slices.ContainsFunc(f.Related, func(s diagnose.Subject) bool { return s.UID == e.Pod })
	})
}
