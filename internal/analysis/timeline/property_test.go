package timeline_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"podline/internal/analysis/timeline"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/test/script"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // a seed on the command line is parsed later, and wins
	os.Exit(m.Run())
}

// anyHistory writes a script of a container's life, with events and counters that need not agree with it.
func anyHistory(t *rapid.T) string {
	lines := []string{"counters", "container app port=8080 liveness=8080 readiness=8080"}
	var at time.Duration
	running, restarts := false, 0
	for range rapid.IntRange(1, 60).Draw(t, "steps") {
		before := at
		at += time.Duration(rapid.IntRange(0, 40).Draw(t, "pause")) * time.Second
		steps := []string{"start", "backoff 10", "backoff 300", "wait ErrImagePull", fmt.Sprint("start restarts=", restarts+5)}
		if running {
			steps = []string{"exit 0", "exit 1", "exit 137 OOMKilled", "ready", "unready", fmt.Sprint("start restarts=", restarts+5)}
		}
		step := rapid.SampledFrom(append(steps,
			"event Killing Container app failed liveness probe", "event Unhealthy Liveness probe failed: refused",
			"endpoint web ready", "endpoint web not-ready slice=b", "endpoint web absent", "node Unknown", "node True",
			fmt.Sprintf("probes liveness since=%s fail=2", before-time.Duration(len(lines))*time.Millisecond),
		)).Draw(t, "step")
		if strings.HasPrefix(step, "start") {
			running, restarts = true, restarts+5
		}
		running = running && !strings.HasPrefix(step, "exit")
		lines = append(lines, fmt.Sprint(at, " ", step))
	}
	return strings.Join(append(lines, fmt.Sprint(at, " event Pulled done")), "\n")
}

// someSeen drops statuses, as a lost connection does.
func someSeen(t *rapid.T, observations []observation.Observation) []observation.Observation {
	return slices.DeleteFunc(observations, func(o observation.Observation) bool {
		return o.PodStatus != nil && rapid.IntRange(0, 3).Draw(t, "lost") == 0
	})
}

func asJSON(t rapid.TB, observations []observation.Observation, now time.Time) string {
	text, err := json.Marshal(timeline.Build(observations, now))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// jumbled returns the observations in another order, with some of them twice.
func jumbled(observations []observation.Observation, seed uint64) []observation.Observation {
	random := rand.New(rand.NewPCG(seed, 0))
	mixed := slices.Clone(observations)
	for range len(observations) / 2 {
		again := observations[random.IntN(len(observations))]
		again.Seen = observation.At(again.Seen.Latest.Add(time.Minute)) // a replay arrives later
		if again.Coverage == nil && again.ProbeCount == nil {
			mixed = append(mixed, again)
		}
	}
	random.Shuffle(len(mixed), func(i, j int) { mixed[i], mixed[j] = mixed[j], mixed[i] })
	return mixed
}

func TestOrderAndRepeatsChangeNothing(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		s := script.Run(outer, anyHistory(t))
		seen := someSeen(t, s.Observations)
		if want, got := asJSON(t, seen, s.Now), asJSON(t, jumbled(seen, rapid.Uint64().Draw(t, "seed")), s.Now); got != want {
			t.Fatalf("jumbled:\n%s\nin order:\n%s", got, want)
		}
	})
}

func TestRunsAndPausesNeverOverlap(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		s := script.Run(outer, anyHistory(t))
		checkEndToEnd(t, timeline.Build(someSeen(t, s.Observations), s.Now))
	})
}

func checkEndToEnd(t rapid.TB, built *timeline.Timeline) {
	for _, p := range built.Pods {
		for _, c := range p.Containers {
			var spans []timeline.Span
			for _, run := range c.Runs {
				if spans = append(spans, run.Extent()); run.Open == (run.Cause != "") {
					t.Fatalf("%s of %s: open is %t and its cause is %q", run.Name(), p.Name, run.Open, run.Cause)
				}
			}
			for _, backoff := range c.Backoffs {
				spans = append(spans, backoff.Span)
			}
			for _, wait := range c.Waits {
				spans = append(spans, wait.Span)
			}
			var total time.Duration
			for _, span := range spans {
				total += span.Length(built.Now)
			}
			if united := timeline.Unite(spans, 0).Length(built.Now); united != total {
				t.Fatalf("the spans of %s last %s but cover %s: %v", p.Name, total, united, spans)
			}
		}
	}
}

func TestRecordingsHaveTheSameProperties(t *testing.T) {
	for _, name := range []string{"cases", "ordinary", "faults"} {
		inputs, err := importer.Files([]string{"../../../test/recordings/" + name + "/recording.jsonl.gz"}, nil)
		if err != nil {
			t.Fatal(err)
		}
		observations, report, err := importer.ReadAll(t.Context(), inputs, importer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		checkEndToEnd(t, timeline.Build(observations, report.Now))
		if asJSON(t, jumbled(observations, 1), report.Now) != asJSON(t, observations, report.Now) {
			t.Errorf("%s gives another timeline when jumbled", name)
		}
	}
}

func TestSetsOfSpans(outer *testing.T) {
	anySet := rapid.Custom(func(t *rapid.T) timeline.Spans {
		var spans []timeline.Span
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 399), 0, 6).Draw(t, "spans") {
			from := script.Start.Add(time.Duration(n%40) * time.Second)
			spans = append(spans, timeline.Between(from, from.Add(time.Duration(n/40+1)*time.Second)))
		}
		return timeline.Unite(spans, 0)
	})
	rapid.Check(outer, func(t *rapid.T) {
		a, b := anySet.Draw(t, "a"), anySet.Draw(t, "b")
		touching := b.Without(timeline.Spans{timeline.Between(script.Start.Add(20*time.Second), script.Start.Add(20*time.Second))})
		if got, want := a.Within(touching), a.Without(a.Without(touching)); !slices.Equal(got, want) {
			t.Fatalf("%v within %v is %v, want %v", a, touching, got, want)
		}
		for second := range 50 {
			at := script.Start.Add(time.Duration(second)*time.Second + time.Second/2)
			instant := timeline.Between(at, at)
			inA, inB := a.Covers(instant), b.Covers(instant)
			if a.Without(b).Overlaps(instant) != (inA && !inB) || a.Within(b).Overlaps(instant) != (inA && inB) {
				t.Fatalf("at %d.5 s: %v without %v is %v, and within it %v", second, a, b, a.Without(b), a.Within(b))
			}
		}
	})
}
