package timeline

import (
	"fmt"
	"time"
)

// fromFailedHooks goes on blaming a postStart hook once events are being dropped: no counter tells of hooks.
func (j *judge) fromFailedHooks() {
	latest := lastOf(j.events, "FailedPostStartHook")
	if latest == nil {
		return
	}
	starts := Occurrences(j.events, func(e Event) bool { return e.Reason == "Started" })
	always := latest.Count > 1 && latest.Count >= starts-1
	var failed *Run
	for i := range j.runs {
		switch run := &j.runs[i]; {
		case run.Cause == CauseHook:
			failed = run
		case run.Cause != "" || run.ExitCode == nil || j.eventsWatched(run):
		case failed != nil && endAlike(run, failed):
			j.decide(run, CauseHook, Inferred,
				j.because(failed, "Its own events were dropped or missed. It ended like a run whose postStart hook failed."))
		case failed == nil && always:
			j.decide(run, CauseHook, Inferred, j.evidence(EventsLane, latest.To, "Its postStart hook failed at every start that was reported."))
		}
	}
}

// endAlike reports whether two runs ended with one exit code, at about one age.
func endAlike(a, b *Run) bool {
	ageA, datedA := a.Lasted()
	ageB, datedB := b.Lasted()
	return datedA && datedB && a.ExitCode != nil && b.Exited(*a.ExitCode) && (ageA-ageB).Abs() <= max(clockSlack, ageB/10)
}

// acquitLateKills takes back the kills that came too late to end anything. A probe
// that meets a crashed container can complete a streak, and the kubelet reports a kill all the same.
func (j *judge) acquitLateKills() {
	crashes, margin := map[int32]*Run{}, map[int32]int{}
	for i := range j.runs {
		run := &j.runs[i]
		if _, killed := run.Cause.Probe(); killed && run.ExitCode != nil {
			margin[*run.ExitCode]--
		} else if run.Cause == CauseExit && !j.finishedWork(run) {
			margin[*run.ExitCode]++
			crashes[*run.ExitCode] = run
		}
	}
	for i := range j.runs {
		run := &j.runs[i]
		_, killed := run.Cause.Probe()
		late := run.KilledAt.IsZero() || !run.KilledAt.Before(run.EndedAt)
		if killed && late && run.ExitCode != nil && margin[*run.ExitCode] > 0 && endAlike(run, crashes[*run.ExitCode]) {
			run.KilledAt = time.Time{}
			j.decide(run, CauseExit, Inferred,
				j.because(run, "It ended just like the runs that ended by themselves, so the last probe met a container that had already gone."))
		}
	}
}

// fromPrecedent gives a run the cause of the one with its exit code that is nearest to it in length.
func (j *judge) fromPrecedent(run *Run, precedents []*Run) bool {
	age, _ := run.Lasted()
	var nearest *Run
	var least time.Duration
	for _, other := range precedents {
		// A kill that itself came too soon shows that streaks carry over from one run to the next.
		if kind, killed := other.Cause.Probe(); killed && j.tooSoonFor(kind, run) && !j.tooSoonFor(kind, other) {
			continue
		}
		if otherAge, _ := other.Lasted(); nearest == nil || (otherAge-age).Abs() < least {
			nearest, least = other, (otherAge - age).Abs()
		}
	}
	if nearest == nil {
		return false
	}
	outcome := "ended by itself"
	if nearest.Cause != CauseExit {
		outcome = fmt.Sprintf("was killed by its %s probe", nearest.Cause)
	}
	j.decide(run, nearest.Cause, Inferred, j.because(nearest, fmt.Sprintf(
		"Its own events were dropped or missed. It exited %d after %s, like a run that %s.", *run.ExitCode, Duration(age), outcome)))
	return true
}
