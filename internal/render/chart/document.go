package chart

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// inFull is how many pods are drawn with all their lanes, where they are not a workload's.
const inFull = 3

// Document returns the lanes for whatever a document is about.
func Document(d *document.Document) []*Group {
	groups := []*Group{changesGroup(d)}
	drawn := map[*timeline.Pod]bool{}
	for _, subject := range d.Subjects {
		pods := slices.DeleteFunc(slices.Clone(d.Pods), func(p *timeline.Pod) bool { return !subject.Includes(p) })
		own := subjectGroups(d, subject, pods)
		if len(own) == 0 {
			continue
		}
		if len(d.Subjects) > 1 {
			own[0].Title = subject.Kind + " " + subject.Name
		}
		groups = append(groups, own...)
		for _, p := range pods {
			drawn[p] = true
		}
	}
	rest := slices.DeleteFunc(slices.Clone(d.Pods), func(p *timeline.Pod) bool { return drawn[p] })
	if len(rest) > inFull {
		groups = append(groups, Pods(&d.Timeline, rest)...)
		rest = nil
	}
	for _, p := range rest {
		own := Pod(&d.Timeline, p)
		if len(d.Pods) > 1 {
			own[0].Title, own[0].Subject = cmp.Or(p.Name, "unnamed pod"), &p.Object
		}
		groups = append(groups, own...)
	}
	if !slices.ContainsFunc(d.Subjects, func(s document.Subject) bool { return s.Kind != "" }) {
		groups = append(groups, objectGroups(&d.Timeline)...)
	}
	makeKeysUnique(groups)
	return withoutEmpty(groups)
}

func subjectGroups(d *document.Document, subject document.Subject, pods []*timeline.Pod) []*Group {
	switch observation.ClassOf(subject.Kind) {
	case observation.PodClass, observation.StateClass, observation.ClusterClass:
	case observation.ServiceClass:
		if i := slices.IndexFunc(d.Services, func(s *timeline.Service) bool { return subject.Is(&s.Object) }); i >= 0 {
			return Service(&d.Timeline, d.Services[i], pods)
		}
	case observation.NodeClass:
		if i := slices.IndexFunc(d.Nodes, func(n *timeline.Node) bool { return subject.Is(&n.Object) }); i >= 0 {
			return Node(&d.Timeline, d.Nodes[i], pods)
		}
	case observation.WorkloadClass, observation.UnknownClass:
		// The document has a workload of an unknown kind only if it owns pods. No kind at all is a namespace.
		if w := d.WorkloadOf(subject); w != nil {
			return Workload(&d.Timeline, w, pods)
		}
	}
	if r := slices.IndexFunc(d.Resources, func(r *timeline.Resource) bool { return subject.Is(&r.Object) }); r >= 0 && subject.Kind != "" {
		return []*Group{Object(d.Resources[r])}
	}
	return nil
}

// FrameOf returns the frame in which a document is drawn.
func FrameOf(d *document.Document, zone *time.Location, width int) Frame {
	window := d.Window()
	return Frame{Clock: ClockOf(&d.Timeline, zone), From: window.From, To: window.To, Width: width}
}
