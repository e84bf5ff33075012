package timeline_test

import (
	"testing"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

func TestAChangeThatKeepsItsTransitionTimeErasesNoHistory(t *testing.T) {
	began := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	status := func(version uint64, after time.Duration, ready string) observation.Observation {
		return observation.Observation{
			Subject: observation.Ref{Kind: observation.PodKind, Namespace: "shop", Name: "web", UID: "1"},
			Seen:    observation.At(began.Add(after)), Version: version,
			PodStatus: &observation.PodStatus{
				Phase: "Running", Conditions: []observation.Condition{{Type: timeline.ReadyCondition, Status: ready, Since: began}},
			},
		}
	}
	for name, test := range map[string]struct{ lastReady, unready, want time.Duration }{
		"ready for an hour":         {lastReady: time.Hour, unready: time.Hour + 6*time.Second, want: time.Hour + 6*time.Second},
		"both in the same second":   {lastReady: time.Second, unready: 2 * time.Second, want: 0},
		"and the second heard late": {lastReady: time.Second, unready: 10 * time.Minute, want: 0},
	} {
		seen := []observation.Observation{status(1, test.lastReady, "True"), status(2, test.unready, "False")}
		unready, _ := timeline.Build(seen, began.Add(2*time.Hour)).Pods[0].LastCondition(timeline.ReadyCondition)
		if got := unready.From.Sub(began); got != test.want {
			t.Errorf("%s: it became unready after %s, want %s", name, got, test.want)
		}
	}
}
