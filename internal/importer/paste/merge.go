package paste

import (
	"cmp"
	"slices"

	"podline/internal/observation"
)

// mergeSpecs returns what two sightings show of one spec together. Where they
// disagree the later stands, unless only the earlier is whole.
func mergeSpecs(earlier, later *observation.PodSpec) *observation.PodSpec {
	if earlier == nil || later == nil {
		return cmp.Or(earlier, later)
	}
	if later.Partial && !earlier.Partial {
		earlier, later = later, earlier
	}
	merged := *later
	merged.Created = mergeCreation(later.Created, earlier.Created)
	merged.Node, merged.MirrorUID = cmp.Or(later.Node, earlier.Node), cmp.Or(later.MirrorUID, earlier.MirrorUID)
	merged.RestartPolicy, merged.GraceSeconds = cmp.Or(later.RestartPolicy, earlier.RestartPolicy), cmp.Or(later.GraceSeconds, earlier.GraceSeconds)
	if later.Owner == nil || later.Owner.Name == "" && earlier.Owner != nil {
		merged.Owner = earlier.Owner
	}
	if later.Labels == nil {
		merged.Labels = earlier.Labels
	}
	if later.ReadinessGates == nil {
		merged.ReadinessGates = earlier.ReadinessGates
	}

	merged.Containers = slices.Clone(later.Containers)
	for _, c := range earlier.Containers {
		if i := matchContainer(merged.Containers, c); i >= 0 {
			merged.Containers[i] = mergeContainers(c, merged.Containers[i])
		} else if merged.Partial && len(merged.Containers) < MaxContainers {
			merged.Containers = append(merged.Containers, c)
		}
	}
	return &merged
}

// mergeCreation prefers a date to an age, and the narrower of two ages.
func mergeCreation(a, b observation.Moment) observation.Moment {
	switch {
	case a.IsZero() || b.IsZero():
		return cmp.Or(a, b)
	case observation.IsRelative(a.Latest) != observation.IsRelative(b.Latest):
		if observation.IsRelative(a.Latest) {
			return b
		}
	case b.Latest.Sub(b.Earliest) < a.Latest.Sub(a.Earliest):
		return b
	}
	return a
}

// matchContainer returns the index of c's namesake. If either has no name, that
// is the only one of its kind that it can be.
func matchContainer(containers []observation.Container, c observation.Container) int {
	if i := slices.IndexFunc(containers, func(other observation.Container) bool { return other.Name == c.Name }); i >= 0 {
		return i
	}
	match := -1
	for i, other := range containers {
		if agree(other.Name, c.Name) && other.Kind == c.Kind {
			if match >= 0 {
				return -1
			}
			match = i
		}
	}
	return match
}

func mergeContainers(earlier, later observation.Container) observation.Container {
	if later.Partial && !earlier.Partial {
		earlier, later = later, earlier
	}
	merged := later
	merged.Name, merged.Image = cmp.Or(later.Name, earlier.Name), cmp.Or(later.Image, earlier.Image)

	// A description that is otherwise whole shows none of these.
	merged.PostStart, merged.PreStop = cmp.Or(later.PostStart, earlier.PostStart), cmp.Or(later.PreStop, earlier.PreStop)
	merged.RestartPolicy = cmp.Or(later.RestartPolicy, earlier.RestartPolicy)
	if earlier.Kind == observation.SidecarContainer || later.Partial && later.Kind == observation.AppContainer {
		merged.Kind = earlier.Kind
	}
	if len(earlier.Ports) >= len(later.Ports) && !slices.ContainsFunc(later.Ports, func(p observation.Port) bool { return p.Name != "" }) {
		merged.Ports = earlier.Ports
	}

	if later.Partial {
		merged.Requests, merged.Limits = cmp.Or(later.Requests, earlier.Requests), cmp.Or(later.Limits, earlier.Limits)
		merged.Liveness, merged.Readiness = cmp.Or(later.Liveness, earlier.Liveness), cmp.Or(later.Readiness, earlier.Readiness)
		merged.Startup = cmp.Or(later.Startup, earlier.Startup)
	}
	return merged
}

// The rest fill in what a later sighting of an object does not show, such as a
// table's row after a description.

func mergeServices(earlier, later *observation.Service) *observation.Service {
	if earlier == nil {
		return later
	}
	merged := *later
	merged.Created, merged.Type = mergeCreation(later.Created, earlier.Created), cmp.Or(later.Type, earlier.Type)
	merged.PublishNotReady = cmp.Or(later.PublishNotReady, earlier.PublishNotReady)
	if later.Selector == nil {
		merged.Selector = earlier.Selector
	}
	if later.TargetPorts == nil {
		merged.TargetPorts = earlier.TargetPorts
	}
	return &merged
}

func mergeWorkloads(earlier, later *observation.Workload) *observation.Workload {
	if earlier == nil {
		return later
	}
	merged := *later
	merged.Created, merged.Owner = mergeCreation(later.Created, earlier.Created), cmp.Or(later.Owner, earlier.Owner)
	merged.Replicas, merged.BackoffLimit = cmp.Or(later.Replicas, earlier.Replicas), cmp.Or(later.BackoffLimit, earlier.BackoffLimit)
	merged.Template = mergeSpecs(earlier.Template, later.Template)
	return &merged
}

// mergeNodes keeps a description's dated conditions past a row that says only Ready or NotReady.
func mergeNodes(earlier, later *observation.Node) *observation.Node {
	isReady := func(c observation.Condition) bool { return c.Type == "Ready" && c.Status == "True" }
	isRow := len(later.Conditions) == 0 || len(later.Conditions) == 1 && later.Conditions[0].Since.IsZero()
	if earlier != nil && isRow && len(earlier.Conditions) > 0 && slices.ContainsFunc(earlier.Conditions, isReady) == slices.ContainsFunc(later.Conditions, isReady) {
		merged := *earlier
		merged.Unschedulable = later.Unschedulable
		return &merged
	}
	return later
}
