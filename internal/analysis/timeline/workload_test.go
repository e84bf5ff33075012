package timeline_test

import (
	"testing"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

func TestAScaleThatWasNotSeenIsNotDatedByTheEventOfTheNext(t *testing.T) {
	cut := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	scaled, again := cut.Add(20*time.Second), cut.Add(time.Minute)
	web := observation.Ref{Kind: observation.DeploymentKind, Namespace: "shop", Name: "web", UID: "1"}
	wants := func(replicas int32, seen observation.Moment) observation.Observation {
		return observation.Observation{Subject: web, Seen: seen, Version: uint64(replicas) + 1, Workload: &observation.Workload{Replicas: &replicas}}
	}
	event := func(message string, at time.Time) observation.Observation {
		return observation.Observation{Subject: web, Seen: observation.At(at), Event: &observation.Event{
			Name: message, Reason: "ScalingReplicaSet", Message: message, Count: 1, First: observation.At(at), Last: observation.At(at),
		}}
	}
	seen := []observation.Observation{
		wants(0, observation.At(cut)),
		event("Scaled up replica set web-1 from 0 to 1", scaled),
		wants(1, observation.Moment{Earliest: cut, Latest: again.Add(100 * time.Millisecond)}),
		wants(2, observation.At(again.Add(300*time.Millisecond))),
		event("Scaled up replica set web-1 from 1 to 2", again),
	}
	scales := timeline.Build(seen, cut.Add(time.Hour)).Workloads[0].Scales
	if len(scales) != 2 || !scales[0].At.Equal(scaled) {
		t.Errorf("the scales are %v, want the first of two at %s", scales, scaled)
	}
}
