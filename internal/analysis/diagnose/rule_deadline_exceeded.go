package diagnose

import (
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "deadline-exceeded",
	Title: "It ran past its deadline",
	Doc: `A Job or a pod with {activeDeadlineSeconds} is stopped and failed once that time has passed. A Job's time includes waiting for a node, pulling the image and every retry, and the Job deletes its pods as it fails.

A CronJob with {startingDeadlineSeconds} skips a run that cannot begin in that time, as when the run before it is still going.`,

	rank:     jobRank,
	explains: jobFailed | podRemoved | runEnded,
	follows: []string{
		"pods-not-created", "unschedulable", "image-pull", "config-error", "volume-unavailable", "sandbox-failed",
		"job-held-open", "cronjob-overrun",
	},
	ownCause: true,
	checks:   []check{on(findJobPastDeadline), on(findMissedStart), on(findPodPastDeadline)},
})

const pastDeadline = "DeadlineExceeded"

func deadlineText(seconds *int64) string {
	if seconds == nil {
		return "deadline"
	}
	return "deadline of " + timeline.Duration(time.Duration(*seconds)*time.Second)
}

func findJobPastDeadline(w workload) *Finding {
	episodes, failed := w.jobsFailedFor(pastDeadline)
	if failed == 0 {
		return nil
	}
	deadline := "deadline"
	if spec := w.Versions().At(last(episodes).End(w.now)); spec != nil {
		deadline = deadlineText(spec.DeadlineSeconds)
	}
	lead := sentence("%s failed: it ran past its %s", w.title(), deadline)
	switch {
	case w.Kind == observation.CronJobKind && failed > 1 && failed == len(w.Jobs):
		lead = sentence("Every Job of CronJob %s ran past its %s, %s so far", w.Name, deadline, timeline.Number(failed))
	case w.Kind == observation.CronJobKind:
		lead = sentence("%s of CronJob %s ran past the %s", timeline.Plural(failed, "Job"), w.Name, deadline)
	}
	pods := related(w.unsuccessfulPods())
	return &Finding{
		Severity: Warning,
		Summary:  prose(lead, "Kubernetes stops the work there, finished or not."),
		Fix:      "Raise `activeDeadlineSeconds` above what the work takes, or find what makes it slow.",
		Evidence: shownAt(timeline.EventsLane, last(episodes).From, pastDeadline+": the Job was active for too long."),
		Episodes: episodes,
		Related:  pods,
		suspects: newest(pods),
	}
}

func findMissedStart(w workload) *Finding {
	missed := withReason(w.Events, messages.MissedStarts...)
	if len(missed) == 0 {
		return nil
	}
	return &Finding{
		Severity: Warning,
		Summary: prose(sentence("%s missed its start %s", w.title(), timeline.Times(occurrences(missed))),
			reporting("Kubernetes", last(missed).Message)),
		Fix:      "Raise `startingDeadlineSeconds`, or shorten the run before it if `concurrencyPolicy` is Forbid.",
		Evidence: []timeline.Evidence{cite(last(missed))},
		Episodes: episodesOf(missed),
	}
}

func findPodPastDeadline(p pod) *Finding {
	if p.Reason != pastDeadline && p.Status != pastDeadline {
		return nil
	}
	at := p.ongoing(p.Life.From).End(p.now)
	return &Finding{
		Severity: Warning,
		Summary:  sentence("The pod was stopped, because it ran past its %s", deadlineText(p.Spec().DeadlineSeconds)),
		Fix:      "Raise the pod's `activeDeadlineSeconds` above what the work takes, or find what makes it slow.",
		Evidence: []timeline.Evidence{p.evidence(timeline.ShutdownLane, at, prose(pastDeadline+".", p.Message))},
		Episodes: instant(at),
	}
}
