package replay_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/replay"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/test/script"
)

// A program fails its probe until it has started, and again during one stall. All times are in seconds.
type program struct{ boot, stallFrom, stallTo float64 }

func (p program) passes(at float64) bool {
	return at >= p.boot && (at < p.stallFrom || at >= p.stallTo)
}

// A prober is the kubelet's, asking at some phase of its period.
type prober struct {
	delay, period, threshold int
	phase                    float64
}

const life = 400

// run returns the script of what Podline would see, and whether the program is killed.
func (k prober) run(p program) (string, bool) {
	const scrapeEvery = 5
	var text strings.Builder
	fmt.Fprintf(&text, "container app liveness=8080 delay=%d period=%d threshold=%d\n0s start\n", k.delay, k.period, k.threshold)
	streak, next := 0, float64(k.delay)+k.phase
	for scraped := 0; scraped < life; scraped += scrapeEvery {
		passed, failed := 0, 0
		for ; next < float64(scraped+scrapeEvery) && streak < k.threshold; next += float64(k.period) {
			if p.passes(next) {
				passed, streak = passed+1, 0
			} else {
				failed, streak = failed+1, streak+1
				fmt.Fprintf(&text, "%ds event Unhealthy Liveness probe failed: HTTP probe failed with statuscode: 503\n", int(next))
			}
		}
		if streak == k.threshold {
			fmt.Fprintf(&text, "%ds event Killing Container app failed liveness probe, will be restarted\n", int(next)-k.period)
			fmt.Fprintf(&text, "%ds exit 0\n", int(next)-k.period)
		}
		if passed+failed > 0 {
			fmt.Fprintf(&text, "%ds probes liveness since=%ds ok=%d fail=%d\n", scraped+scrapeEvery, scraped, passed, failed)
		}
		if streak == k.threshold {
			return text.String(), true
		}
	}
	return text.String(), false
}

func runOf(t *testing.T, text string) *replay.Run {
	t.Helper()
	s := script.Run(t, text)
	pod := timeline.Build(s.Observations, s.Now).Pods[0]
	return replay.RunsOf(pod, pod.Containers[0], s.Now, 10)[0]
}

func TestAnyTwinLiesWithinTheBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	anyProber := func() prober {
		k := prober{delay: 10 * random.IntN(4), period: 1 + random.IntN(10), threshold: 1 + random.IntN(20)}
		k.phase = random.Float64() * float64(k.period)
		return k
	}
	const trials = 3000
	survivors, decided := 0, 0
	for range trials {
		p := program{boot: 50 * random.Float64(), stallFrom: 100 + 50*random.Float64()}
		p.stallTo = p.stallFrom + 60*random.Float64()
		recorded, twin := anyProber(), anyProber()
		if twin.period == recorded.period {
			twin.phase = recorded.phase // with the same period, a replay is of the same probes
			twin.delay = recorded.delay
		}
		text, wasKilled := recorded.run(p)
		r := runOf(t, text)
		probes := replay.ProbesOf(&r.Container.Spec)
		tried := probes[observation.Liveness]
		tried.InitialDelaySeconds, tried.PeriodSeconds = int32(twin.delay), int32(twin.period)
		tried.FailureThreshold = int32(twin.threshold)
		_, killed := twin.run(p)
		outcome := r.Under(probes)
		if outcome.Fate != replay.Undecided && killed != (outcome.Fate == replay.Killed) {
			t.Fatalf("%+v was recorded under %+v. Under %+v killed is %t, and the replay says %+v", p, recorded, twin, killed, outcome)
		}
		if !wasKilled {
			survivors++
		}
		if !wasKilled && outcome.Fate != replay.Undecided {
			decided++
		}
	}
	if t.Logf("of %d runs that survived, %d were decided", survivors, decided); decided < survivors*7/10 {
		t.Error("the bounds are loose")
	}
}

func TestWhatAReplayCanAndCannotSay(t *testing.T) {
	const (
		calm   = "container app liveness=8080\n0s start\n10m probes liveness since=0s ok=60\n"
		starts = "container app startup=8080 liveness=8080 threshold=30\n0s start\n85s probes startup since=0s fail=8\n" +
			"85s event Unhealthy x8 since=5s Startup probe failed: connection refused\n" +
			"95s probes startup since=85s ok=1\n95s ready\n10m probes liveness since=95s ok=50\n"
		times = "container app liveness=8080 threshold=30\n0s start\n100s probes liveness since=0s ok=10\n" +
			"200s probes liveness since=100s fail=10\n" +
			"200s event Unhealthy x10 since=105s Liveness probe failed: context deadline exceeded\n10m probes liveness since=200s ok=40\n"
	)
	type probes = replay.Probes
	for name, c := range map[string]struct {
		script string
		change func(probes)
		fate   replay.Fate
		why    string
	}{
		"another path":       {calm, func(p probes) { p["liveness"].Path = "/other" }, replay.Undecided, "never asked"},
		"a much faster pace": {calm, func(p probes) { p["liveness"].PeriodSeconds = 1 }, replay.Undecided, "allows 2 s"},
		"no probe":           {calm, func(p probes) { delete(p, "liveness") }, replay.Spared, ""},
		"no counters": {"container app liveness=8080 threshold=9\n0s start\n10m now",
			func(p probes) { p["liveness"].FailureThreshold = 5 }, replay.Undecided, ""},
		"a short startup probe": {starts, func(p probes) { p["startup"].FailureThreshold = 5 }, replay.Killed, "at least 70 s to start"},
		"a long enough one":     {starts, func(p probes) { p["startup"].FailureThreshold = 12 }, replay.Spared, ""},
		"none": {starts, func(p probes) {
			delete(p, "startup")
			p["liveness"].FailureThreshold = 3
		}, replay.Killed, "to start"},
		"timeouts": {times, func(p probes) { p["liveness"].FailureThreshold = 3 }, replay.Killed, "failed for at least 90 s"},
		"timeouts that may have been answered later": {times, func(p probes) {
			p["liveness"].FailureThreshold, p["liveness"].TimeoutSeconds = 3, 5
		}, replay.Undecided, "failed for"},
	} {
		r := runOf(t, c.script)
		tried := replay.ProbesOf(&r.Container.Spec)
		c.change(tried)
		if got := r.Under(tried); got.Fate != c.fate || !strings.Contains(got.Why, c.why) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestARecommendationLeavesRoomAndNeedsHistory(t *testing.T) {
	p := program{boot: 38, stallFrom: 100, stallTo: 140}
	text, _ := prober{period: 5, threshold: 9}.run(p)
	r := runOf(t, text)
	advice := replay.Recommend([]*replay.Run{r}, replay.ProbesOf(&r.Container.Spec))
	startup, liveness := advice.Probes[observation.Startup], advice.Probes[observation.Liveness]
	if startup == nil || replay.Allowance(startup) < 76*time.Second || replay.Allowance(liveness) < 80*time.Second {
		t.Fatalf("it recommends %+v and %+v", startup, liveness)
	}
	if outcome := r.Under(advice.Probes); outcome.Fate != replay.Spared || replay.Recommend([]*replay.Run{r}, advice.Probes).Probes != nil {
		t.Errorf("under its own advice it is %+v, or has more advice", outcome)
	}

	text, _ = prober{period: 20, threshold: 3}.run(p)
	r = runOf(t, text)
	advice = replay.Recommend([]*replay.Run{r}, replay.ProbesOf(&r.Container.Spec))
	if advice.Probes != nil || !strings.Contains(advice.Notes[0], "too little history") {
		t.Errorf("from 20 probes it advises %+v", advice)
	}
}
