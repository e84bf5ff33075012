package store

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

func TestPartsOfAHistory(t *testing.T) {
	onBoth(t, func(t *testing.T, address string) {
		s := open(t, address, Options{})
		for version := 1; version <= 9; version++ {
			record(t, s, status("web", version))
		}
		record(t, s, probes("web", 0, 2, 1), gone(podRef("web"), 10))
		found, err := s.Named(t.Context(), "lab", podRef("web"))
		must(t, err)
		pod, fifth := found[0], epoch.Add(5*time.Second)

		var got []string
		visit := func(_ stored.ID, o observation.Observation) {
			got = append(got, fmt.Sprint(o.Kind(), "@", o.Stamp().Sub(epoch).Seconds()))
		}
		expect := func(what string, want ...string) {
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%s: %v, want %v", what, got, want)
			}
			got = nil
		}
		must(t, s.Recent(t.Context(), pod, fifth, 2, visit))
		expect("the last two of each kind by then, and the last of all", "2@4", "2@5", "2@9", "3@10", "6@2")
		must(t, s.Since(t.Context(), pod, fifth, visit))
		expect("since then", "2@5", "2@6", "2@7", "2@8", "2@9", "3@10")

		checksum, err := s.Checksum(t.Context(), pod.ID, fifth)
		if want := (stored.Checksum{Count: 5, Ages: 13_000}); err != nil || checksum != want {
			t.Errorf("before then: %+v, %v; want %+v", checksum, err, want)
		}
		for most, want := range map[int]int{3: 3, 100: 11} {
			if sizes, err := s.Sizes(t.Context(), []stored.ID{pod.ID}, most); err != nil || sizes[pod.ID] != want {
				t.Errorf("counting up to %d: %v, %v", most, sizes, err)
			}
		}
	})
}
