package diagnose

import (
	"testing"
	"time"

	"podline/internal/analysis/timeline"
)

func TestOnlyWholeMinutesFitASchedule(t *testing.T) {
	for period, want := range map[time.Duration]bool{332 * time.Second: false, 5 * time.Minute: true, time.Hour: true} {
		r := rhythm{period: period}
		for i := range 20 {
			late := time.Duration(i%3) * 10 * time.Second
			r.lapses = append(r.lapses, timeline.Since(time.Unix(0, 0).Add(time.Duration(i)*period+late)))
		}
		if r.fitsASchedule() != want {
			t.Errorf("lapses every %s fit a schedule: %v", period, !want)
		}
	}
}
