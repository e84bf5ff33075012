package replay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/observation/vitals"
)

// The kinds of margin. They are also the reasons of a near miss.
const (
	StartMargin   = "startup"
	StreakMargin  = "failure-streak"
	LatencyMargin = "probe-latency"
	MemoryMargin  = "memory"
)

// A Margin is how much a run used of something that it is allowed.
type Margin struct {
	Kind  string                `json:"kind"`
	Probe observation.ProbeKind `json:"probe,omitempty"`

	// Used and Allowed are in seconds, failures or bytes. Used is what is certain.
	Used    float64 `json:"used"`
	Allowed float64 `json:"allowed"`

	// Tight is set where little room is left.
	Tight bool `json:"tight,omitempty"`

	// Text completes "the container …".
	Text string    `json:"text"`
	Pod  string    `json:"pod"`
	At   time.Time `json:"at"`

	// Growth is the leak that makes a margin of memory tight.
	Growth vitals.Growth `json:"-"`
	Run    *Run          `json:"-"`
}

// Share returns how much of the allowance is used.
func (m Margin) Share() float64 { return m.Used / max(m.Allowed, 0.001) }

// Margins returns the run's margins under some probes and a limit of memory, which is zero for none.
func (r *Run) Margins(probes Probes, limit int64) []Margin {
	liveness := probes[observation.Liveness]
	margins := slices.Concat(r.startMargin(probes), r.streakMargin(liveness), r.latencyMargins(probes), r.memoryMargin(limit))
	for i := range margins {
		margins[i].Run, margins[i].Pod = r, r.Pod.Name
	}
	return margins
}

// Tightest returns the tightest margin of each kind and probe, the tight ones first.
func Tightest(margins []Margin) []Margin {
	margins = slices.Clone(margins)
	slices.SortStableFunc(margins, func(a, b Margin) int {
		if a.Tight != b.Tight {
			return either(a.Tight, -1, 1)
		}
		return cmp.Compare(b.Share(), a.Share())
	})
	seen := map[[2]string]bool{}
	return slices.DeleteFunc(margins, func(m Margin) bool {
		key := [2]string{m.Kind, string(m.Probe)}
		repeats := seen[key]
		seen[key] = true
		return repeats
	})
}

func either[T any](condition bool, value, otherwise T) T {
	if condition {
		return value
	}
	return otherwise
}

// guard returns the probe that can kill a run while it starts.
func (p Probes) guard() observation.ProbeKind {
	return either(p[observation.Startup] != nil, observation.Startup, observation.Liveness)
}

// startUnder returns the run's start as the guarding probe would see it, and false if it was not seen.
func (r *Run) startUnder(probes Probes) (start, bool) {
	found := r.recordFor(probes.guard(), probes[probes.guard()])
	if found == nil {
		return start{}, false
	}
	return found.start, found.start.seen
}

func (r *Run) startMargin(probes Probes) []Margin {
	s, seen := r.startUnder(probes)
	if !seen {
		return nil
	}
	kind := probes.guard()
	allowed := Allowance(probes[kind])
	took := "started within " + timeline.Duration(s.AtMost)
	if s.AtLeast > 0 {
		took = fmt.Sprintf("took %s to %s to start", timeline.Duration(s.AtLeast), timeline.Duration(s.AtMost))
	}
	onLastChance := allowed-s.AtLeast <= period(probes[kind])
	return []Margin{{
		Kind: StartMargin, Probe: kind, Used: s.AtLeast.Seconds(), Allowed: allowed.Seconds(), At: r.StartedAt.Add(s.AtLeast),
		Tight: s.AtLeast > 0 && (s.AtLeast >= allowed/4*3 || onLastChance),
		Text:  fmt.Sprintf("%s, and its %s probe can kill it after %s", took, kind, timeline.Duration(allowed)),
	}}
}

// longestSpell returns the longest spell that the run is known to have recovered from, and false if it was not asked that way.
func (r *Run) longestSpell(liveness *observation.Probe) (spell, bool) {
	found := r.records[observation.Liveness]
	if found == nil || !asksAlike(found.probe, liveness) || found.passes == 0 {
		return spell{}, false
	}
	var longest spell
	for _, s := range found.spells {
		if s.recovered && cmp.Or(cmp.Compare(s.fewest, longest.fewest), cmp.Compare(s.most, longest.most)) > 0 {
			longest = s
		}
	}
	return longest, true
}

func (r *Run) streakMargin(liveness *observation.Probe) []Margin {
	s, asked := r.longestSpell(liveness)
	if !asked {
		return nil
	}
	if r.Cause == timeline.CauseLiveness {
		// That is no margin to widen, since nobody saw how much it would have needed.
		allowed := float64(threshold(liveness))
		failures := timeline.Times(int(threshold(r.Container.Spec.Liveness)))
		return []Margin{{
			Kind: StreakMargin, Probe: observation.Liveness, Used: allowed, Allowed: allowed, At: r.StartedAt.Add(r.age),
			Text: "failed its liveness probe " + failures + " in a row, and was killed",
		}}
	}
	failures, most, allowed := s.fewest, s.most, threshold(liveness)
	if r.records[observation.Liveness].probe.PeriodSeconds != liveness.PeriodSeconds && most > 0 {
		failures, most = int64(s.length.AtLeast/period(liveness)), int64(s.length.AtMost/period(liveness))+1
	}
	var failed string
	switch {
	case most == 0:
		failed = "has not had to recover from a failed liveness probe"
	case failures == most:
		failed = fmt.Sprintf("failed its liveness probe %s in a row", timeline.Times(int(failures)))
	default:
		failed = fmt.Sprintf("failed its liveness probe %d to %d times in a row", max(failures, 1), most)
	}
	return []Margin{{
		Kind: StreakMargin, Probe: observation.Liveness, Used: float64(failures), Allowed: float64(allowed), At: r.StartedAt.Add(s.age),
		Tight: failures >= 2 && (failures >= allowed-1 || 3*failures >= 2*allowed),
		Text:  fmt.Sprintf("%s, and is killed at %s", failed, timeline.Plural(int(allowed), "failure")),
	}}
}

func (r *Run) latencyMargins(probes Probes) []Margin {
	const fewest = 3 // a first answer is often slow
	var margins []Margin
	for _, kind := range observation.ProbeKinds {
		found, probe := r.records[kind], probes[kind]
		if found == nil || !asksAlike(found.probe, probe) || found.latency.Answers < fewest {
			continue
		}
		slowest := found.latency.SlowestMillis
		margins = append(margins, Margin{
			Kind: LatencyMargin, Probe: kind, Used: float64(slowest) / 1000, Allowed: probe.Timeout().Seconds(), At: r.StartedAt,
			Tight: vitals.IsSlow(found.latency, probe.Timeout()),
			Text: fmt.Sprintf("took as long as %s to answer its %s probe, which times out at %s",
				vitals.Millis(slowest), kind, timeline.Duration(probe.Timeout())),
		})
	}
	return margins
}

func (r *Run) memoryMargin(limit int64) []Margin {
	if r.Usage == nil || r.Usage.PeakBytes == 0 || limit == 0 {
		return nil
	}
	margin := Margin{
		Kind: MemoryMargin, Used: float64(r.Usage.PeakBytes), Allowed: float64(limit), At: r.StartedAt,
		Text: fmt.Sprintf("used up to %s of memory, and its limit is %s", vitals.Size(r.Usage.PeakBytes), vitals.Size(limit)),
	}
	if growth, grows := vitals.GrowthOf(r.Usage, limit); grows && growth.IsLeak() && r.Open {
		margin.Tight, margin.Growth, margin.At = true, growth, growth.From.At
		margin.Text = fmt.Sprintf("has gained %s for %s, and at that rate reaches its memory limit of %s in about %s",
			growth.Rate(), timeline.Duration(growth.Length().Round(time.Minute)), vitals.Size(limit),
			timeline.Duration(growth.Left.Round(time.Minute)))
	}
	return []Margin{margin}
}
