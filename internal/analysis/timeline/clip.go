package timeline

import (
	"slices"
	"time"
)

// Clip returns the part of the timeline that touches the range. What it keeps,
// it keeps whole, so that a run that began earlier still says when.
func (t *Timeline) Clip(r Span) *Timeline {
	clipped := *t
	clipped.Pods = []*Pod{}
	for _, p := range t.Pods {
		if p.Life.Overlaps(r) {
			clipped.Pods = append(clipped.Pods, p.clip(r))
		}
	}
	clipped.Gaps = slices.DeleteFunc(append([]Gap{}, touching(t.Gaps, r)...), func(g Gap) bool {
		return !slices.ContainsFunc(clipped.Pods, func(p *Pod) bool { return g.Hides(g.Resources[0], p) && g.Overlaps(p.Life) })
	})
	clipped.Workloads = copies(t.Workloads, func(w *Workload) {
		w.Events = touching(w.Events, r)
		w.Rollouts = dated(w.Rollouts, r, func(x Rollout) time.Time { return x.At })
		w.Scales = dated(w.Scales, r, func(x Scale) time.Time { return x.At })
		w.Levels, w.Conditions = touching(w.Levels, r), touching(w.Conditions, r)
		w.Jobs = dated(w.Jobs, r, func(x Job) time.Time { return x.At })
	})
	clipped.Services = copies(t.Services, func(s *Service) {
		s.Events, s.Levels = touching(s.Events, r), touching(s.Levels, r)
		s.Outages, s.Addresses = touching(s.Outages, r), touching(s.Addresses, r)
	})
	clipped.Nodes = copies(t.Nodes, func(n *Node) {
		n.Events, n.Conditions, n.Cordons, n.lost = touching(n.Events, r), touching(n.Conditions, r), touching(n.Cordons, r), nil
		n.Reboots = dated(n.Reboots, r, func(t time.Time) time.Time { return t })
	})
	clipped.Resources = copies(t.Resources, func(resource *Resource) { resource.clip(r) })
	clipped.Changes = touching(t.Changes, r)
	return &clipped
}

func (p *Pod) clip(r Span) *Pod {
	clipped := *p
	clipped.Vitals = JoinVitals(p.Vitals, r)
	clipped.Events, clipped.Conditions, clipped.Endpoints = touching(p.Events, r), touching(p.Conditions, r), touching(p.Endpoints, r)
	clipped.Containers = append([]*Container{}, copies(p.Containers, func(c *Container) {
		c.Runs, c.Backoffs, c.Waits = touching(c.Runs, r), touching(c.Backoffs, r), touching(c.Waits, r)
		c.Ready, c.Probes = touching(c.Ready, r), touching(c.Probes, r)
	})...)
	return &clipped
}

func copies[T any](items []*T, change func(*T)) []*T {
	var copied []*T
	for _, item := range items {
		clone := *item
		change(&clone)
		copied = append(copied, &clone)
	}
	return copied
}

// touching returns the items that touch the range. The result may share their memory.
func touching[S ~[]T, T any, P interface {
	*T
	Extent() Span
}](items S, r Span) S {
	var stretches []S
	for first := 0; first < len(items); first++ {
		end := first
		for end < len(items) && P(&items[end]).Extent().Overlaps(r) {
			end++
		}
		if end > first {
			stretches = append(stretches, items[first:end:end])
		}
		first = end
	}
	switch len(stretches) {
	case 0:
		return items[:0:0]
	case 1:
		return stretches[0]
	}
	return slices.Concat(stretches...)
}

func dated[T any](items []T, r Span, at func(T) time.Time) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !r.Contains(at(item)) })
}
