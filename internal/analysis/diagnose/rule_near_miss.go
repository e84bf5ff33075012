package diagnose

import (
	"cmp"
	"slices"

	"podline/internal/analysis/replay"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
	"podline/internal/observation/vitals"
)

// NearMissCode is counted by the review of a week.
const NearMissCode = "near-miss"

var _ = register(&Rule{
	Code:  NearMissCode,
	Title: "Little room before a restart",
	Doc: `The workload has not been killed for this yet, and is close: a start used three quarters of what its probes allow, its liveness probe failed nearly as often in a row as its threshold, an answer took seven tenths of its timeout, or its memory is on course for its limit.

Memory counts once it has risen steadily for half an hour, and is still rising. A runtime that fills its heap and levels off does not.

This is advice, and a warning only when the memory limit is less than twelve hours away. {podline tune} shows every margin, and replays the history under other settings.`,

	Reasons: []string{replay.StartMargin, replay.StreakMargin, replay.LatencyMargin, replay.MemoryMargin},
	Advice:  true,
	rank:    noteRank,
	checks:  []check{on(findNearMiss)},
})

func findNearMiss(w workload) *Finding {
	runs := w.latestRuns()
	var margins []replay.Margin
	for _, r := range runs {
		for _, m := range r.Margins(replay.ProbesOf(&r.Container.Spec), vitals.Bytes(r.Container.Spec.Limits.Memory)) {
			if m.Tight && !slices.ContainsFunc(runs, func(other *replay.Run) bool { return settles(other, m) }) {
				margins = append(margins, m)
			}
		}
	}
	if len(margins) == 0 {
		return nil
	}
	lead := mostPressing(margins)
	headline := sentence("Container %s of %s %s", lead.Run.Container.Name, w.title(), lead.Text)
	f := &Finding{
		Severity: Info, Reason: lead.Kind, Basis: timeline.Counted,
		Summary: prose(headline, "It has not been killed for this yet."),
		Fix:     prose(nearMissFixes[lead.Kind], sentence("See what the history supports with %s", w.tuneCommand())),
	}
	if lead.Kind == replay.MemoryMargin {
		f.Basis, f.Fix = timeline.Inferred, memoryFixes["growth"]
		if lead.Growth.Left < memoryNotice {
			f.Severity = Warning
		}
	}
	var spans []timeline.Span
	for _, m := range margins {
		spans = append(spans, pod{Pod: m.Run.Pod}.ongoing(m.At))
	}
	f.Episodes = timeline.Unite(spans, episodeBreak)
	for _, m := range replay.Tightest(margins) {
		lane, text := timeline.RunsLane(m.Run.Container.Name), sentence("Pod %s %s", m.Pod, m.Text)
		f.Evidence = append(f.Evidence, pod{Pod: m.Run.Pod}.evidence(lane, m.At, text))
	}
	f.Related = related([]*timeline.Pod{lead.Run.Pod})
	return f
}

var nearMissFixes = map[string]string{
	replay.StartMargin:   "Give it longer with a startup probe, which is a ceiling and costs a quick start nothing.",
	replay.StreakMargin:  "Find what makes it stall, or raise `failureThreshold`.",
	replay.LatencyMargin: "Make the probe's handler do less, or raise `timeoutSeconds`.",
}

func (w workload) tuneCommand() string {
	return "`podline tune -n " + shellWord(w.Namespace, "NAMESPACE") + " " + w.target() + "`"
}

// latestRuns returns the last few runs of the newest pods.
func (w workload) latestRuns() []*replay.Run {
	const few = 5
	var runs []*replay.Run
	for _, p := range w.Pods()[max(0, len(w.Pods())-4*maxRelated):] {
		for _, c := range p.Containers {
			runs = append(runs, replay.RunsOf(p, c, w.now, few)...)
		}
	}
	return runs
}

// settles reports whether another run shows that a tight margin is no near miss: it was killed
// for that, which other rules tell, or its memory levelled off above where this one's has got to.
func settles(other *replay.Run, m replay.Margin) bool {
	if other.Container.Name != m.Run.Container.Name || other.Pod.Revision != m.Run.Pod.Revision {
		return false
	}
	if m.Kind != replay.MemoryMargin {
		return other.Killed() && m.Probe != observation.Readiness
	}
	if other.Cause == timeline.CauseOOM {
		return true
	}
	if other.Usage == nil || len(other.Usage.Memory) == 0 {
		return false
	}
	_, grows := vitals.GrowthOf(other.Usage, int64(m.Allowed))
	latest := last(other.Usage.Memory)
	return !grows && latest.Value >= m.Growth.To.Value && latest.At.Sub(other.StartedAt) > 2*m.Growth.To.At.Sub(m.Run.StartedAt)
}

// mostPressing returns the memory that runs out first, or else the tightest margin of a pod that still runs, or of any.
func mostPressing(margins []replay.Margin) replay.Margin {
	leaks := pick.Where(margins, func(m replay.Margin) bool { return m.Kind == replay.MemoryMargin })
	if len(leaks) > 0 {
		return slices.MinFunc(leaks, func(a, b replay.Margin) int { return cmp.Compare(a.Growth.Left, b.Growth.Left) })
	}
	if present := pick.Where(margins, func(m replay.Margin) bool { return isActive(m.Run.Pod) }); len(present) > 0 {
		margins = present
	}
	return replay.Tightest(margins)[0]
}
