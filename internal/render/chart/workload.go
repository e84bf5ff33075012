package chart

import (
	"slices"
	"strings"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Workload returns the lanes of a workload's page: its replicas and events, over its pods by revision.
func Workload(t *timeline.Timeline, w *timeline.Workload, pods []*timeline.Pod) []*Group {
	head := slices.Concat([]*Lane{replicasLane(t, w)}, resourceLanes(t, &w.Object), []*Lane{jobsLane(w), eventsLane(string(timeline.EventsLane), w.Events)})
	groups := []*Group{{Lanes: slices.DeleteFunc(head, func(l *Lane) bool { return len(l.Facts) == 0 })}}

	byRevision := map[string]*Group{}
	for _, p := range byAge(pods) {
		group := byRevision[p.Revision]
		if group == nil {
			group = revisionGroup(w, p.Revision)
			byRevision[p.Revision] = group
			groups = append(groups, group)
		}
		group.Lanes = append(group.Lanes, podSummary(t, p))
	}
	return groups
}

// revisionGroup heads a revision's pods with what it changed. One that was rolled back to has had several numbers.
func revisionGroup(w *timeline.Workload, name string) *Group {
	revision := timeline.Revision{Name: name}
	if i := slices.IndexFunc(w.Revisions, func(r timeline.Revision) bool { return r.Name == name }); i >= 0 {
		revision = w.Revisions[i]
	}
	group := &Group{Detail: strings.Join(revision.Images, ", ")}
	var numbers []string
	for _, rollout := range w.Rollouts {
		if rollout.From == name {
			numbers = append(numbers, rollout.FromNumber)
		}
		if rollout.To == name && !rollout.Rollback && len(rollout.Changes) > 0 {
			group.Detail = strings.Join(rollout.Changes, "; ")
		}
	}
	numbers = slices.DeleteFunc(slices.Compact(append(numbers, revision.Number)), func(number string) bool { return number == "" })
	revision.Number = strings.Join(numbers, ", then ")
	group.Title = revision.Label()
	return group
}

// replicasLane draws the pods that were available within those that were wanted.
func replicasLane(t *timeline.Timeline, w *timeline.Workload) *Lane {
	const sliver = 0.01 // so that wanting none still shows
	lane := &Lane{ID: string(timeline.ReplicasLane), Label: "replicas", Detail: "available of wanted", Form: Gauge}
	most := float32(1)
	for _, level := range w.Levels {
		most = max(most, float32(level.Wanted), float32(level.Available))
	}
	for i := range w.Levels {
		level := &w.Levels[i]
		fact := Fact{Span: level.Span, State: Available, Basis: timeline.Observed, source: level}
		fact.Filled = float32(level.Available) / most
		fact.Level = max(float32(level.Wanted)/most, fact.Filled, sliver)
		if level.Available < level.Wanted {
			fact.State = Short
		}
		// The controller reports again whenever any of its counts moves.
		if i > 0 && w.Levels[i-1].To.Equal(level.From) && w.Levels[i-1].Wanted == level.Wanted && w.Levels[i-1].Available == level.Available {
			previous := &lane.Facts[len(lane.Facts)-1]
			previous.To, previous.Open = level.To, level.Open
			continue
		}
		lane.Facts = append(lane.Facts, fact)
	}
	if len(lane.Facts) == 0 {
		return lane
	}
	return lane.hatch(t, throughout(w.Object), observation.PodsResource)
}

// throughout returns a pod that stands for an object, so that the gaps of the object's namespace can be found.
func throughout(o timeline.Object) *timeline.Pod {
	return &timeline.Pod{Object: o, Life: timeline.Since(o.CreatedAt)}
}

func jobsLane(w *timeline.Workload) *Lane {
	lane := &Lane{ID: "jobs", Label: "Jobs", Form: Plain}
	for i := range w.Jobs {
		job, state := &w.Jobs[i], Crashed
		if job.Succeeded {
			state = Finished
		}
		lane.Facts = append(lane.Facts, point(job.At, state, job))
	}
	return lane
}
