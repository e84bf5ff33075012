package store

import (
	"testing"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// zigzag returns a reading for each minute, no two of which lie on one line.
func zigzag(from, to int) []observation.Observation {
	var readings []observation.Observation
	for minute := from; minute < to; minute++ {
		o := about(podRef("web"), 60*minute)
		point := observation.Point{At: epoch.Add(time.Duration(minute) * time.Minute), Value: int64(100 + minute%2*900)}
		line := observation.Line{Measure: observation.CPUMeasure, Points: []observation.Point{point}}
		o.Series = &observation.Series{Container: "app", Lines: []observation.Line{line}}
		readings = append(readings, o)
	}
	return readings
}

func pointsOf(t *testing.T, s *Store, span timeline.Span) int {
	t.Helper()
	pods, err := s.Find(t.Context(), []stored.Object{{Cluster: "lab", Ref: podRef("web")}})
	must(t, err)
	found, err := s.Series(t.Context(), stored.IDs(pods), span.From, span.To)
	must(t, err)
	pod := timeline.Pod{Vitals: timeline.JoinVitals(found[pods[0].ID], span)}
	return len(pod.Line("app", observation.CPUMeasure))
}

func TestSeriesAreKeptApartAndReadByRange(t *testing.T) {
	onBoth(t, func(t *testing.T, address string) {
		s := open(t, address, Options{})
		record(t, s, zigzag(300, 600)...)
		record(t, s, zigzag(0, 600)...) // an import that begins earlier, and repeats the rest
		if observations, dirty := count(t, s, "observations"), count(t, s, "dirty"); observations+dirty > 0 {
			t.Errorf("they made %d observations and outdated %d summaries", observations, dirty)
		}
		if got := pointsOf(t, s, timeline.Span{Open: true}); got != 600 {
			t.Errorf("there are %d points, want 600", got)
		}
		if got := pointsOf(t, s, timeline.Between(epoch.Add(100*time.Minute), epoch.Add(109*time.Minute))); got != 12 {
			t.Errorf("the range has %d points, want 10 and one on each side", got)
		}
	})
}

func TestSeriesExpireWhileTheirPodLives(t *testing.T) {
	onBoth(t, func(t *testing.T, address string) {
		var clock clock
		s, pruner := openPruned(t, address, Options{Now: clock.now}, 10*time.Hour)
		record(t, s, status("web", 1))
		for hour := range 30 {
			record(t, s, zigzag(60*hour, 60*hour+60)...)
			clock.advance(time.Hour)
			keepContact(t, s)
			must(t, pruner.Prune(t.Context()))
			if got := pointsOf(t, s, timeline.Span{Open: true}); got < min(60*hour, 600) || got > 600+120 {
				t.Fatalf("after %d hours there are %d points, want those of ten and at most a chunk more", hour+1, got)
			}
		}
		record(t, s, gone(podRef("web"), 30*3600))
		clock.advance(21 * time.Hour)
		must(t, pruner.Prune(t.Context()))
		if left := count(t, s, "series"); left > 0 {
			t.Errorf("%d chunks outlast their pod", left)
		}
	})
}
