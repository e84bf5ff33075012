package paste

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"podline/internal/importer/budget"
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
	if later.Owner != nil && later.Owner.Name == "" {
		merged.Owner = cmp.Or(earlier.Owner, later.Owner)
	}
	fillGaps(&merged, earlier)
	fillGaps(&merged.Placement, &earlier.Placement)

	merged.Containers = slices.Clone(later.Containers)
	for _, c := range earlier.Containers {
		if i := matchContainer(merged.Containers, c); i >= 0 {
			merged.Containers[i] = mergeContainers(c, merged.Containers[i])
		} else if merged.Partial && len(merged.Containers) < budget.MaxContainers {
			merged.Containers = append(merged.Containers, c)
		}
	}
	return &merged
}

// fillGaps gives each field of a struct that was not shown the value that another
// has. It leaves booleans alone, whose false says something.
func fillGaps[T any](into, from *T) {
	target, source := reflect.ValueOf(into).Elem(), reflect.ValueOf(from).Elem()
	for i := range target.NumField() {
		if field := target.Field(i); field.IsZero() && field.Kind() != reflect.Bool {
			field.Set(source.Field(i))
		}
	}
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
	if later.RestartRules == nil {
		merged.RestartRules = earlier.RestartRules
	}
	if earlier.Kind == observation.SidecarContainer || later.Partial && later.Kind == observation.AppContainer {
		merged.Kind = earlier.Kind
	}
	if len(earlier.Ports) >= len(later.Ports) && !slices.ContainsFunc(later.Ports, func(p observation.Port) bool { return p.Name != "" }) {
		merged.Ports = earlier.Ports
	}

	if later.Partial {
		fillGaps(&merged, &earlier)
	}
	return merged
}

// The rest fill in what a later sighting of an object does not show, such as a
// table's row after a description.

func mergeServices(earlier, later *observation.Service) *observation.Service {
	merged := *later
	if earlier == nil {
		return &merged
	}
	merged.Created = mergeCreation(later.Created, earlier.Created)
	hidesTargets := len(later.Ports) == len(earlier.Ports) && later.TargetPorts == nil
	if hidesTargets {
		merged.Ports = earlier.Ports
	}
	fillGaps(&merged, earlier)
	return &merged
}

func mergeWorkloads(earlier, later *observation.Workload) *observation.Workload {
	merged := *later
	if earlier == nil {
		return &merged
	}
	merged.Created = mergeCreation(later.Created, earlier.Created)
	merged.Template = mergeSpecs(earlier.Template, later.Template)
	merged.Ordered = later.Ordered || earlier.Ordered // only a manifest shows it
	merged.Conditions = mergeConditions(earlier.Conditions, later.Conditions)
	fillGaps(&merged, earlier)
	return &merged
}

// mergeConditions returns the later conditions, with the times and messages that only the earlier show.
func mergeConditions(earlier, later []observation.Condition) []observation.Condition {
	const most = 50 // far more than any object has
	merged := slices.Clone(later)
	for i := range merged[:min(len(merged), most)] {
		for _, known := range earlier[:min(len(earlier), most)] {
			if known.Type == merged[i].Type && known.Status == merged[i].Status && agree(known.Reason, merged[i].Reason) {
				fillGaps(&merged[i], &known)
			}
		}
	}
	return merged
}

func mergeStates(earlier, later *observation.State) *observation.State {
	merged := *later
	if earlier == nil {
		return &merged
	}
	merged.Created = mergeCreation(later.Created, earlier.Created)
	merged.Conditions = mergeConditions(earlier.Conditions, later.Conditions)
	if len(later.Relations) == 1 && len(earlier.Relations) < mostCandidates && later.Relations[0].Verb == observation.Guards && later.Relations[0].Name != "" {
		merged.Relations = slices.Concat(earlier.Relations, later.Relations) // each refused eviction names one pod
	}
	// kubectl's tables and descriptions hide what a claim asks for.
	if earlier.Fields[observation.RequestedSizeField] != "" {
		merged.Fields = maps.Clone(earlier.Fields)
		maps.Copy(merged.Fields, later.Fields)
	}
	fillGaps(&merged, earlier)
	return &merged
}

// mergeNodes keeps a description's dated conditions and its taints past a row that says only Ready or NotReady.
func mergeNodes(earlier, later *observation.Node) *observation.Node {
	merged := *later
	if earlier == nil {
		return &merged
	}
	fillGaps(&merged, earlier)
	saysLittle := len(later.Conditions) == 0 || len(later.Conditions) == 1 && later.Conditions[0].Since.IsZero()
	if saysLittle && len(earlier.Conditions) > 0 && isReady(earlier) == isReady(&merged) {
		merged.Conditions = earlier.Conditions
	} else {
		merged.Taints = later.Taints
	}
	return &merged
}

func isReady(node *observation.Node) bool {
	return slices.ContainsFunc(node.Conditions, func(c observation.Condition) bool { return c.Type == "Ready" && c.Status == "True" })
}
