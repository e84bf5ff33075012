package diagnose

import (
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "job-backoff-limit",
	Title: "The Job gave up",
	Doc: `A Job fails once its pods have failed, or its containers have restarted, {backoffLimit} times; that is 6 unless set.

Under {restartPolicy: OnFailure} the Job then deletes its pod, and the logs go with it. Podline keeps the pod's timeline. With {restartPolicy: Never} the failed pods stay.

With {backoffLimitPerIndex}, each index of an Indexed Job has a limit of its own. The Job fails once the others have finished, or at once if more than {maxFailedIndexes} have failed.

A {podFailurePolicy} can fail the Job at the first exit code or condition that it names.`,

	Reasons:  []string{"failure-policy"},
	rank:     workloadRank,
	explains: jobFailed,
	follows:  []string{anyFailure},
	checks:   []check{on(findJobBackoffLimit), onMany(findFailedIndexes), on(findFailurePolicy)},
})

func findJobBackoffLimit(w workload) *Finding {
	const reason = "BackoffLimitExceeded"
	episodes, failed := w.jobsFailedFor(reason)
	if failed == 0 {
		return nil
	}
	lead := sentence("Job %s failed: it reached its backoff limit", w.Name)
	if w.Kind == observation.CronJobKind {
		lead = sentence("%s of CronJob %s failed by reaching the backoff limit", timeline.Plural(failed, "Job"), w.Name)
	} else if w.Spec != nil && w.Spec.BackoffLimit != nil {
		lead = sentence("Job %s failed: it reached its backoff limit of %d", w.Name, *w.Spec.BackoffLimit)
	}
	pods := related(w.unsuccessfulPods())
	const cited = reason + ": the Job has reached the specified backoff limit."
	return &Finding{
		Severity: Warning,
		Summary:  prose(lead, "The Job stops retrying and deletes any pod that is still running."),
		Fix:      "Find why its runs ended. To keep failed pods and their logs, use `restartPolicy: Never`.",
		Evidence: shownAt(timeline.EventsLane, last(episodes).From, cited),
		Episodes: episodes,
		Related:  pods,
		suspects: newest(pods),
		delay:    longestSilence, // a Job counts a failure once the backoff after it has passed
	}
}

func findFailedIndexes(w workload) []*Finding {
	var reports []*Finding
	for _, reason := range []string{"FailedIndexes", "MaxFailedIndexesExceeded"} {
		episodes, failed := w.jobsFailedFor(reason)
		if failed == 0 {
			continue
		}
		who := w.title()
		if w.Kind == observation.CronJobKind {
			who = timeline.Plural(failed, "Job") + " of " + who
		}
		pods := related(w.unsuccessfulPods())
		reports = append(reports, &Finding{
			Severity: Warning,
			Summary:  sentence("%s failed: Kubernetes gave up on at least one index", who),
			Fix:      "Find why those pods ended; each has its index in its name. `backoffLimitPerIndex` says how often an index is tried again.",
			Evidence: shownAt(timeline.EventsLane, last(episodes).From, reason+": the Job has indexes that failed."),
			Episodes: episodes,
			Related:  pods,
			suspects: newest(pods),
			delay:    longestSilence,
		})
	}
	return reports
}

func findFailurePolicy(w workload) *Finding {
	const reason = "PodFailurePolicy"
	episodes, failed := w.jobsFailedFor(reason)
	if failed == 0 {
		return nil
	}
	who, message := w.title(), ""
	if w.Kind == observation.CronJobKind {
		who = timeline.Plural(failed, "Job") + " of " + who
	}
	for _, job := range pick.Where(w.Jobs, func(job timeline.Job) bool { return job.Reason == reason }) {
		message = job.Message
	}
	pods := related(w.unsuccessfulPods())
	return &Finding{
		Severity: Warning,
		Reason:   "failure-policy",
		Summary:  prose(sentence("%s failed with no retry, as its `podFailurePolicy` asks", who), reporting("Kubernetes", message)),
		Fix:      "Find why that pod ended as it did. The policy takes that for a failure which no retry can mend.",
		Evidence: shownAt(timeline.EventsLane, last(episodes).From, reason+".", message),
		Episodes: episodes,
		Related:  pods,
		suspects: newest(pods),
	}
}
