package replay

import (
	"fmt"
	"math"
	"slices"
	"time"

	"podline/internal/observation"
)

// enoughPasses is the least history that advice is given on.
const enoughPasses = 30

// Advice is probes that leave twice the room that the runs were seen to need.
type Advice struct {
	// Probes are nil where nothing is to change. They are never stricter than the present ones.
	Probes Probes

	// Notes say what each change is for, or why there is none.
	Notes []string
}

// Recommend advises on a container's probes, from runs that may have had others.
func Recommend(runs []*Run, present Probes) Advice {
	if len(present) == 0 {
		return Advice{Notes: []string{"It has no probes to tune."}}
	}
	var (
		passes  int64
		margins []Margin
	)
	for _, r := range runs {
		margins = append(margins, r.Margins(present, 0)...)
		for _, found := range r.records {
			passes += found.passes
		}
	}
	if passes < enoughPasses {
		const note = "There is too little history to recommend anything: it takes %d probes that passed, and has %d."
		return Advice{Notes: []string{fmt.Sprintf(note, enoughPasses, passes)}}
	}
	var advice Advice
	probes := present.Clone()
	for _, m := range Tightest(margins) {
		if !m.Tight {
			continue
		}
		switch probe := probes[m.Probe]; m.Kind {
		case StartMargin:
			probes.allowStart(slowestStart(runs, present))
		case StreakMargin:
			probe.FailureThreshold = max(probe.FailureThreshold, probesIn(2*longestFailure(runs, probe), probe))
		case LatencyMargin:
			probe.TimeoutSeconds = max(probe.TimeoutSeconds, int32(math.Ceil(2*m.Used)))
		}
		advice.Probes, advice.Notes = probes, append(advice.Notes, "It "+m.Text+".")
	}
	switch {
	case advice.Probes != nil:
	case slices.ContainsFunc(runs, func(r *Run) bool { return r.Killed() && r.Under(present).Fate != Spared }):
		advice.Notes = []string{"No run was seen to recover from what got the others killed, so the history supports no other settings."}
	default:
		advice.Notes = []string{"The present settings leave room for all that was seen."}
	}
	return advice
}

func slowestStart(runs []*Run, probes Probes) time.Duration {
	var slowest time.Duration
	for _, r := range runs {
		if s, seen := r.startUnder(probes); seen {
			slowest = max(slowest, s.AtMost)
		}
	}
	return slowest
}

func longestFailure(runs []*Run, liveness *observation.Probe) time.Duration {
	var longest time.Duration
	for _, r := range runs {
		s, _ := r.longestSpell(liveness)
		longest = max(longest, s.length.AtMost)
	}
	return longest
}

// probesIn returns the threshold at which a probe lets failures last so long.
func probesIn(length time.Duration, probe *observation.Probe) int32 {
	return int32(min((length+period(probe)-1)/period(probe), math.MaxInt32-1)) + 1
}

// allowStart uses a startup probe, since that costs a later hang no time.
func (p Probes) allowStart(slowest time.Duration) {
	if p[observation.Startup] == nil {
		p[observation.Startup] = new(*p[observation.Liveness])
		p[observation.Startup].InitialDelaySeconds = 0
	}
	startup := p[observation.Startup]
	startup.FailureThreshold = max(startup.FailureThreshold, probesIn(2*slowest-startup.InitialDelay(), startup))
}
