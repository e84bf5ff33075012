package episodes

import (
	"context"
	"slices"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Visible cuts some episodes down to what a viewer may see. Those of other namespaces
// go, with the links to them. So does the text of logs that the viewer may not read.
// A link to an episode that is not among them is cut too, since it cannot be checked.
func Visible(ctx context.Context, viewer access.Viewer, episodes []*story.Episode) []*story.Episode {
	sees := func(s diagnose.Subject) bool { return access.SeesAsCause(ctx, viewer, s.Cluster, s.Ref) }
	visible := make([]*story.Episode, 0, len(episodes))
	findings := make(map[string]string, len(episodes))
	for _, e := range episodes {
		seesAll := viewer.SeesPods(ctx, e.Subject.Cluster, access.AllNamespaces)
		switch {
		case e.IsOfObject() && !access.SeesObject(ctx, viewer, e.Subject.Cluster, e.Subject.Ref):
			continue
		case e.SpansWorkloads() && (seesAll || story.SharedAmong(e, sees)):
		case e.SpansWorkloads() || !sees(e.Subject):
			continue
		case !seesAll && !observation.InfoOf(e.Subject.Kind).Namespaced:
			hideOthersPods(ctx, viewer, &e.Finding)
		case !seesAll:
			e.HideUnseen(sees)
		}
		if access.IsOutside(viewer) {
			e.HideProgramText()
		}
		if e.HasLogText() && !viewer.SeesLogs(ctx, e.Subject.Cluster, e.Subject.Namespace) {
			e.HideLastWords()
		}
		findings[e.Key], visible = e.ID, append(visible, e)
	}
	for _, e := range visible {
		if e.CausedBy = findings[e.Cause]; e.CausedBy == "" {
			e.Cause = ""
		}
	}
	story.Reconsider(visible)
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
