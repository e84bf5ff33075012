package diagnose

import (
	"slices"
	"sort"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "cronjob-overrun",
	Title: "A CronJob's work is not done when the next run is due",
	Doc: `A CronJob's {concurrencyPolicy} says what happens when a run is due and the last has not finished. {Replace} deletes the unfinished Job, {Forbid} skips the new run, and {Allow} starts it beside the old one. Kubernetes warns of none of these, so the work can go undone while every pod looks well.

Podline reports two or more Jobs in a row that were replaced. It reports a Job that holds up or overlaps the next once it has taken five times as long as any success before it, and at least 15 minutes. If no success is known, it waits an hour.

If the Job is meant to run without end, mute this finding for it.`,
	Reasons: []string{"replaced", "skipped", "overlapping"},

	rank:     workloadRank,
	explains: workUndone,
	follows:  []string{anyFailure},
	ownCause: true,
	checks:   []check{on(findReplacedJobs), on(findHungJobs)},
})

// A cronJob is a CronJob with what it has run, each list from the oldest.
type cronJob struct {
	workload
	jobs      []timeline.JobLife
	skips     []timeline.Event
	podsByJob map[string][]*timeline.Pod
}

func asCronJob(w workload) (cronJob, bool) {
	if w.Kind != observation.CronJobKind {
		return cronJob{}, false
	}
	c := cronJob{workload: w, jobs: w.JobLives(), skips: withReason(w.Events, messages.SkippedRun), podsByJob: map[string][]*timeline.Pod{}}
	for _, p := range w.Pods() {
		job := jobOf(p)
		c.podsByJob[job] = append(c.podsByJob[job], p)
	}
	return c, true
}

// jobOf goes by the pod's generated name where its owner is not shown.
func jobOf(p *timeline.Pod) string {
	if p.Owner != nil {
		return p.Owner.Name
	}
	return observation.MakerName(p.Name)
}

func findReplacedJobs(w workload) *Finding {
	c, ok := asCronJob(w)
	if !ok {
		return nil
	}
	const fewest = 2 // one slow run is what Replace is for
	var (
		episodes []timeline.Span
		replaced []timeline.JobLife // in the latest episode
		pods     []*timeline.Pod
	)
	for jobs := c.jobs; len(jobs) > 0; {
		count := 0
		for count+1 < len(jobs) && wasReplaced(jobs[count], jobs[count+1]) {
			count++
		}
		if count >= fewest {
			// It lasts until the first Job that is not replaced has ended.
			episode := jobs[count].Span
			episode.From = jobs[0].To
			episodes, replaced = append(episodes, episode), jobs[:count]
			for _, job := range jobs[:count+1] {
				pods = append(pods, c.podsByJob[job.Name]...)
			}
		}
		jobs = jobs[count+1:]
	}
	if len(episodes) == 0 {
		return nil
	}
	latest := last(replaced)
	fix := "Find what makes the work slow, or give it time with a wider `schedule` or `concurrencyPolicy: Forbid`."
	if !slices.ContainsFunc(c.podsByJob[latest.Name], hasStartedItsWork) {
		fix = "The last one never began its work. Find what keeps its pods from starting."
	}
	return &Finding{
		Severity: Warning,
		Reason:   "replaced",
		Basis:    timeline.Inferred, // the policy is not kept, so timing alone tells who deleted them
		Summary: prose(
			sentence("CronJob %s deleted %s in a row unfinished, the last after %s",
				w.Name, timeline.Plural(len(replaced), "Job"), timeline.Duration(latest.Length(w.now))),
			"Each made way for the next, as `concurrencyPolicy: Replace` asks.",
		),
		Fix:      fix,
		Evidence: shownAt(timeline.EventsLane, latest.To, sentence("Job %s was deleted unfinished, as the next was made", latest.Name)),
		Episodes: timeline.Unite(episodes, 0),
		Related:  related(pods),
		suspects: newest(related(pods)),
	}
}

func hasStartedItsWork(p *timeline.Pod) bool {
	return slices.ContainsFunc(p.Containers, func(c *timeline.Container) bool {
		return c.Kind == observation.AppContainer && len(c.Runs) > 0
	})
}

// wasReplaced relies on the controller deleting one Job and making the next in one pass.
func wasReplaced(job, next timeline.JobLife) bool {
	return job.CutShort && next.From.Sub(job.To).Abs() < blip
}

func findHungJobs(w workload) *Finding {
	c, ok := asCronJob(w)
	if !ok {
		return nil
	}
	var (
		latest   *Finding
		episodes timeline.Spans
		longest  time.Duration // of the successes so far
	)
	for i, job := range c.jobs {
		// Where Jobs pile up, the oldest tells the most.
		if f := c.hungJob(i, longest); f != nil && !episodes.Covers(f.Episodes[0]) {
			latest, episodes = f, timeline.Unite(append(episodes, f.Episodes[0]), 0)
		}
		if job.Succeeded {
			longest = max(longest, job.Length(w.now), time.Second)
		}
	}
	if latest != nil {
		latest.Episodes = episodes
	}
	return latest
}

// hungJob returns nil unless another run fell due once the Job had taken too long.
func (c cronJob) hungJob(index int, longestSuccess time.Duration) *Finding {
	job, allowed := c.jobs[index], hungWithNoSuccess
	if longestSuccess > 0 {
		allowed = max(hungTimesUsual*longestSuccess, hungAtLeast)
	}
	pods := c.podsByJob[job.Name]
	// A description or an older table does not say that a Job has failed, so only a pod shows that it goes on.
	isDoubtful := job.Open && !slices.ContainsFunc(pods, isUnfinished)
	if job.Length(c.now) <= allowed || isDoubtful {
		return nil
	}
	overdue := timeline.Between(job.From.Add(allowed), job.End(c.now))
	skips := during(overdue, c.skips, func(e timeline.Event) time.Time { return e.To })
	overlaps := during(overdue, c.jobs[index+1:], func(next timeline.JobLife) time.Time { return next.From })

	f := &Finding{Severity: Warning, Related: related(pods), suspects: newest(related(pods))}
	var due timeline.Span // from the first of those runs to the last
	switch {
	case len(skips) > 0:
		f.Reason, due = "skipped", timeline.Between(skips[0].To, last(skips).To)
		f.Evidence = []timeline.Evidence{cite(last(skips))}
	case len(overlaps) > 0 && !wasReplaced(job, overlaps[0]):
		f.Reason, due = "overlapping", timeline.Between(overlaps[0].From, last(overlaps).From)
		f.Evidence = shownAt(timeline.EventsLane, due.To, sentence("Job %s was made while Job %s ran", last(overlaps).Name, job.Name))
	default:
		return nil
	}
	f.Episodes = timeline.Spans{{From: due.From, To: job.To, Open: job.Open}}
	f.Summary = prose(
		sentence("Job %s was still unfinished after %s, and CronJob %s %s", job.Name, timeline.Duration(due.To.Sub(job.From)), c.Name,
			either(len(skips) > 0, "skipped runs for it", "started more beside it")),
		either(longestSuccess > 0,
			sentence("No earlier success took more than %s", timeline.Duration(longestSuccess)), "How long it should take is not known."),
	)
	f.Fix = prose(
		when(job.Open, sentence("See what it is doing with %s", command(c.Namespace, "logs job/%s", shellWord(job.Name, "NAME")))),
		"Set `activeDeadlineSeconds` in the CronJob's `jobTemplate`, to end a run that hangs.",
	)
	return f
}

func isUnfinished(p *timeline.Pod) bool {
	return isActive(p) && (p.Phase == "Pending" || p.Phase == "Running" || p.Status == "Running")
}

// during returns those of the items, which are in order of time, that fall within a closed span.
func during[T any](span timeline.Span, items []T, at func(T) time.Time) []T {
	first := sort.Search(len(items), func(i int) bool { return !at(items[i]).Before(span.From) })
	end := sort.Search(len(items), func(i int) bool { return at(items[i]).After(span.To) })
	return items[first:end]
}
