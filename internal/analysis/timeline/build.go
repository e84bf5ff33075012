package timeline

import (
	"time"

	"podline/internal/observation"
)

// Build reconstructs the timeline that the observations show at the time now.
func Build(observations []observation.Observation, now time.Time) *Timeline {
	return BuildWith(observations, Options{}, now)
}

// Options spare a build some of its work.
type Options struct {
	// Pasts stand for the observations that are left out.
	Pasts Pasts

	// Uncounted leaves Services without their levels and outages, for a timeline that shows them only in outline.
	Uncounted bool
}

// BuildWith is Build with options.
func BuildWith(observations []observation.Observation, options Options, now time.Time) *Timeline {
	now = observation.Instant(now)
	records := sortOut(observations)
	watched := newCoverage(records, now)
	t := &Timeline{Now: now, Snapshot: watched.none(), Relative: observation.IsRelative(now), Pods: []*Pod{}, coverage: watched}

	for _, r := range records.nodes {
		if node := buildNode(r, watched); node != nil {
			t.Nodes = append(t.Nodes, node)
		}
	}
	sortObjects(t.Nodes)

	owners := newOwners(records.workloads, watched)
	for _, r := range records.pods {
		t.Pods = append(t.Pods, buildPod(r, options.Pasts, owners, watched, t))
	}
	sortObjects(t.Pods)
	inferReboots(t)
	t.podPlaces = make(map[string]int, len(t.Pods))
	for i, p := range t.Pods {
		t.podPlaces[p.UID] = i
	}

	t.Resources = buildResources(records.resources, watched)
	t.Workloads = buildWorkloads(owners, t.Pods)
	explainDepartures(t, owners)
	t.Services = buildServices(records.services, t, options)
	t.Changes = listChanges(t)
	t.Gaps = watched.gaps(t)
	return t
}
