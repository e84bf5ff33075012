package timeline

import (
	"slices"

	"podline/internal/observation"
)

// WithoutProgramText returns a copy that holds nothing which a program wrote or was run with.
// Any message about a container may repeat some of that, so none is kept.
func (t *Timeline) WithoutProgramText() *Timeline {
	bare := *t
	bare.Pods = append([]*Pod{}, copies(t.Pods, func(p *Pod) {
		p.Events = edited(p.Events, func(e *Event) {
			if e.aboutContainer() {
				e.Message = ""
			}
		})
		p.Containers = append([]*Container{}, copies(p.Containers, func(c *Container) {
			c.Spec = withoutCommands(c.Spec)
			c.Runs = edited(c.Runs, func(r *Run) { r.Message, r.Log, r.Evidence = "", "", nil })
			c.Probes = edited(c.Probes, func(s *ProbeSpan) { s.Message = "" })
			c.Waits = edited(c.Waits, func(w *Wait) { w.Message = "" })
		})...)
	})...)
	bare.Workloads = copies(t.Workloads, func(w *Workload) {
		if w.Spec != nil && w.Spec.Template != nil {
			spec, template := *w.Spec, *w.Spec.Template
			template.Containers = edited(template.Containers, func(c *observation.Container) { *c = withoutCommands(*c) })
			w.Spec, spec.Template = &spec, &template
		}
	})
	return &bare
}

func withoutCommands(c observation.Container) observation.Container {
	for _, probe := range []**observation.Probe{&c.Liveness, &c.Readiness, &c.Startup} {
		if *probe != nil {
			bare := **probe
			bare.Command, *probe = nil, &bare
		}
	}
	return c
}

func edited[T any](items []T, change func(*T)) []T {
	items = slices.Clone(items)
	for i := range items {
		change(&items[i])
	}
	return items
}
