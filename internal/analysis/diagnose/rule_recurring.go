package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "recurring",
	Title: "It fails at regular times",
	Doc: `The workload's pods stop being ready at even intervals, and are well in between. Something that runs on a schedule is the likely cause, such as a backup that locks a table or a batch that fills a link.

Podline names a CronJob, in any namespace, if one of its Jobs ran at each of those times and it seldom ran otherwise. That is timing and no proof. With no such CronJob this is {info}, and gives the interval to look for.`,
	Reasons: []string{"cronjob"},
	rank:    changeRank,
	checks: []check{
		onMany(findRhythms),
		reads(PodHistories, func(w workload) bool { return len(rhythmsIn(w.shortages())) > 0 }),
		reads(CronJobs, func(w workload) bool { return slices.ContainsFunc(rhythmsIn(w.shortages()), rhythm.fitsASchedule) }),
	},
})

// A rhythm is some lapses that began at even intervals.
type rhythm struct {
	lapses timeline.Spans
	period time.Duration
}

// rhythmsIn returns each longest series of lapses that keeps to the interval between its first two.
func rhythmsIn(lapses timeline.Spans) []rhythm {
	var rhythms []rhythm
	for len(lapses) >= rhythmic {
		period, count := lapses[1].From.Sub(lapses[0].From), 2
		for count < len(lapses) && (lapses[count].From.Sub(lapses[count-1].From)-period).Abs() <= leeway(period) {
			count++
		}
		if count < rhythmic {
			lapses = lapses[1:]
			continue
		}
		period = lapses[count-1].From.Sub(lapses[0].From) / time.Duration(count-1)
		rhythms, lapses = append(rhythms, rhythm{lapses[:count], period}), lapses[count:]
	}
	return rhythms
}

func leeway(period time.Duration) time.Duration { return min(max(period/10, rhythmJitter), period/4) }

// fitsASchedule reports whether its period may be whole minutes, as a CronJob's is. That of a crash loop seldom is.
func (r rhythm) fitsASchedule() bool {
	inner := r.lapses[1 : len(r.lapses)-1] // one at either end may be on the beat by chance
	if len(inner) < 2 {
		return true
	}
	intervals := time.Duration(len(inner) - 1)
	period := last(inner).From.Sub(inner[0].From) / intervals
	return (period - period.Round(time.Minute)).Abs() <= 2*leeway(period)/intervals
}

// shortages returns when its controller counted pods as lost, which needs no pod's history. Waiting for more pods after scaling up is no loss.
func (w workload) shortages() timeline.Spans {
	var spans []timeline.Span
	lost := false
	for i, level := range w.Levels {
		if lost = level.Available < level.Wanted && (lost || i == 0 || level.Available < w.Levels[i-1].Available); lost {
			spans = append(spans, level.Span)
		}
	}
	return timeline.Unite(spans, certainFault)
}

// lapses returns when pods that had been ready for a while, and were meant to stay, were not. It also returns those pods.
func (w workload) lapses() (timeline.Spans, []*timeline.Pod) {
	var spans []timeline.Span
	var pods []*timeline.Pod
	for _, p := range w.Pods() {
		ready, before := p.Ready(), len(spans)
		for i, span := range ready {
			switch {
			case span.Open || span.Length(w.now) < certainFault:
			case i+1 < len(ready):
				spans = append(spans, timeline.Between(span.To, ready[i+1].From))
			case isActive(p):
				spans = append(spans, timeline.Since(span.To))
			}
		}
		if len(spans) > before {
			pods = append(pods, p)
		}
	}
	return timeline.Unite(spans, blip), pods
}

func findRhythms(w workload) []*Finding {
	if w.runsJobs() {
		return nil
	}
	lapses, pods := w.lapses()
	var reports []*Finding
	for _, r := range rhythmsIn(lapses) {
		r, cronJob := w.explainRhythm(r)
		// A container's own finding gives the rhythm of its restarts.
		restarts := slices.ContainsFunc(pods, func(p *timeline.Pod) bool { return p.Restarts() >= rhythmic })
		if cronJob != nil || (len(r.lapses) > rhythmic && !restarts) {
			reports = append(reports, w.rhythmFinding(r, cronJob, pods))
		}
	}
	return reports
}

func (w workload) rhythmFinding(r rhythm, cronJob *timeline.Workload, pods []*timeline.Pod) *Finding {
	every := timeline.Duration(r.period.Round(rhythmJitter / 2))
	f := &Finding{
		Severity: Info, Basis: timeline.Inferred, Related: related(pods), Episodes: timeline.Unite(r.lapses, episodeBreak),
		Summary: sentence("%s turns unready about every %s, %s so far", w.title(), every, timeline.Times(len(r.lapses))),
		Fix:     "Look for what runs at that interval, in the program itself or in what it depends on.",
	}
	if latest := &f.Episodes[len(f.Episodes)-1]; w.now.Sub(latest.End(w.now)) < min(2*r.period, episodeBreak) && w.GoneAt.IsZero() {
		*latest = timeline.Since(latest.From)
	}
	for _, lapse := range ends(r.lapses) {
		f.Evidence = append(f.Evidence, shownAt(timeline.ReplicasLane, lapse.From, sentence("A pod was unready%s", w.lasting(lapse)))...)
	}
	if cronJob != nil {
		subject := SubjectOf(&cronJob.Object)
		f.Severity, f.Reason, f.Related = Warning, "cronjob", append(f.Related, subject)
		f.Summary = prose(sentence("%s turns unready whenever %s runs, about every %s", w.title(), placed(subject), every),
			sentence("That has happened %s, and the CronJob seldom ran otherwise", timeline.Times(len(r.lapses))))
		f.Fix = "Find what the two share, such as a table that the Job locks, a disk or a node's CPU. " +
			"Looser probes would only hide that its requests wait too."
	}
	return f
}

// explainRhythm returns the CronJob behind a rhythm, or nil, and the lapses that it explains. One at either end may be on the beat by chance.
func (w workload) explainRhythm(r rhythm) (rhythm, *timeline.Workload) {
	for _, lapses := range []timeline.Spans{r.lapses, r.lapses[:len(r.lapses)-1], r.lapses[1:]} {
		if part := (rhythm{lapses, r.period}); len(lapses) >= rhythmic && r.fitsASchedule() {
			if cronJob := w.cronJobBehind(part); cronJob != nil {
				return part, cronJob
			}
		}
	}
	return r, nil
}

// cronJobBehind returns the one CronJob that ran at each lapse and seldom otherwise, or nil.
func (w workload) cronJobBehind(r rhythm) *timeline.Workload {
	const latest = 10 // lapses, since only a CronJob's latest Jobs are read
	r.lapses = r.lapses[max(0, len(r.lapses)-latest):]
	whole := timeline.Between(r.lapses[0].From, last(r.lapses).From)
	fitting := pick.Where(w.world.Workloads, func(other *timeline.Workload) bool {
		if other.Kind != observation.CronJobKind || other.Cluster != w.Cluster {
			return false
		}
		var runs []timeline.Span
		for _, job := range other.JobLives() {
			if job.Overlaps(whole) {
				runs = append(runs, job.Widened(0, blip))
			}
		}
		running := timeline.Unite(runs, 0)
		ranAtEach := !slices.ContainsFunc(r.lapses, func(lapse timeline.Span) bool { return !running.Covers(instant(lapse.From)[0]) })
		// One that always runs, or runs far more often, would be there at any time.
		return ranAtEach && len(running) >= len(r.lapses) && 2*len(runs) <= 3*len(r.lapses)
	})
	if len(fitting) != 1 {
		return nil
	}
	return fitting[0]
}

// placed names an object together with its namespace.
func placed(s Subject) string { return s.Kind + " " + s.Namespace + "/" + s.Name }

// HideUnseen takes out the related objects of other namespaces that a viewer may not see, and their names.
func (f *Finding) HideUnseen(sees func(Subject) bool) {
	f.Related = pick.Where(f.Related, func(s Subject) bool {
		if s.Namespace == f.Subject.Namespace || sees(s) {
			return true
		}
		unnamed := "a " + s.Kind + " of another namespace"
		f.Summary = strings.ReplaceAll(f.Summary, placed(s), unnamed)
		f.Wording = Wording(strings.ReplaceAll(string(f.Wording), placed(s), unnamed))
		return false
	})
}
