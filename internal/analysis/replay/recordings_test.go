package replay_test

import (
	"path/filepath"
	"testing"

	"podline/internal/analysis/replay"
	"podline/internal/analysis/timeline"
	"podline/internal/importer"
	"podline/internal/observation"
)

func recordedRuns(t *testing.T, path string) []*replay.Run {
	t.Helper()
	inputs, err := importer.Files([]string{path}, nil)
	if err != nil {
		t.Fatal(err)
	}
	observations, report, err := importer.ReadAll(t.Context(), inputs, importer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var runs []*replay.Run
	for _, p := range timeline.Build(observations, report.Now).Pods {
		for _, c := range p.Containers {
			runs = append(runs, replay.RunsOf(p, c, report.Now, len(c.Runs))...)
		}
	}
	return runs
}

func TestAHistoryUnderItsOwnSettingsGivesItsRealKills(t *testing.T) {
	paths, _ := filepath.Glob("../../../test/recordings/*/recording.jsonl.gz")
	runs, kills := 0, 0
	for _, path := range paths {
		for _, r := range recordedRuns(t, path) {
			own := replay.ProbesOf(&r.Container.Spec)
			if r.StartedAt.IsZero() || len(own) == 0 {
				continue
			}
			want, opposite := replay.Spared, replay.Killed
			if r.Killed() {
				want, opposite = opposite, want
				kills++
			}
			runs++
			if got := r.Under(own); got.Fate != want {
				t.Errorf("%s of %s was %s, and replays as %+v", r.Name(), r.Pod.Name, want, got)
			}
			if got := r.ByTiming(own); got.Fate == opposite {
				t.Errorf("%s of %s was %s, and by its timing alone is %+v", r.Name(), r.Pod.Name, want, got)
			}
			if got := r.UnreadyUnder(own[observation.Readiness]); got.AtLeast != r.Unready() || got.AtMost != r.Unready() {
				t.Errorf("%s of %s was unready for %s, and replays as %v", r.Name(), r.Pod.Name, r.Unready(), got)
			}
		}
	}
	if t.Logf("%d kills in %d runs", kills, runs); kills < 50 {
		t.Error("the recordings have too few kills to tell")
	}
}
