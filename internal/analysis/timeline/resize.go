package timeline

import "podline/internal/observation"

// attachLimits notes the memory limit under which each run ended, where that is not the one in the latest spec.
func (b *podBuilder) attachLimits(c *Container) {
	specs := b.record.of(observation.KindPodSpec)
	seen := map[*Run]bool{}
	for _, e := range b.statuses {
		status := b.statusOf(c, e)
		if status == nil {
			continue
		}
		for len(specs) > 1 && specs[1].Version <= e.Version {
			specs = specs[1:]
		}
		limit := status.MemoryLimit
		if limit == "" && len(specs) > 1 {
			if then := containerNamed(specs[0].PodSpec, c.Name); then != nil {
				limit = then.Limits.Memory
			}
		}
		if limit == c.Spec.Limits.Memory {
			limit = ""
		}
		if limit == "" && len(seen) == 0 {
			continue
		}

		// A run's last word is while it runs. Failing that, it is the status that first shows its end.
		if status.Running != nil {
			if run := c.runStartedAt(status.Running.StartedAt); run != nil {
				run.MemoryLimit, seen[run] = limit, true
			}
		}
		for _, ended := range []*observation.Termination{status.Terminated, status.Last} {
			if ended == nil {
				continue
			}
			if run := c.runStartedAt(ended.StartedAt); run != nil && !seen[run] {
				run.MemoryLimit, seen[run] = limit, true
			}
		}
	}
}
