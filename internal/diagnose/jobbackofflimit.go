package diagnose

import (
	"slices"

	"podline/internal/observation"
	"podline/internal/timeline"
)

var jobBackoffLimit = &Rule{
	Code:  "job-backoff-limit",
	Title: "The Job gave up",
	Doc: `A Job fails once its pods have failed, or its containers have restarted, {backoffLimit} times; that is 6 unless set.

Under {restartPolicy: OnFailure} the Job then deletes its pod, and the logs go with it. Podline keeps the pod's timeline. With {restartPolicy: Never} the failed pods stay.`,
	workload: func(_ *timeline.Timeline, w *timeline.Workload) *Finding {
		const reason = "BackoffLimitExceeded"
		var spans []timeline.Span
		for _, job := range w.Jobs {
			if job.Reason == reason {
				spans = append(spans, timeline.Between(job.At, job.At))
			}
		}
		if len(spans) == 0 {
			for _, e := range filter(w.Events, func(e timeline.Event) bool { return e.Reason == reason }) {
				spans = append(spans, e.Moment())
			}
		}
		if len(spans) == 0 {
			return nil
		}
		lead := sentence("Job %s failed: it reached its backoff limit", w.Name)
		if w.Kind == observation.CronJobKind {
			lead = sentence("%s of CronJob %s failed by reaching the backoff limit", timeline.Plural(len(spans), "Job"), w.Name)
		} else if w.Spec != nil && w.Spec.BackoffLimit != nil {
			lead = sentence("Job %s failed: it reached its backoff limit of %d", w.Name, *w.Spec.BackoffLimit)
		}
		f := &Finding{
			Severity: Warning,
			Summary:  prose(lead, "The Job stops retrying and deletes any pod that is still running."),
			Fix:      "Find why its runs ended. To keep failed pods and their logs, use `restartPolicy: Never`.",
			Evidence: []timeline.Evidence{{At: last(spans).To, Lane: timeline.EventsLane, Text: reason + ": the Job has reached the specified backoff limit."}},
			Episodes: timeline.Unite(spans, episodeBreak),
		}
		for _, p := range slices.Backward(w.Pods()) {
			if p.Phase != "Succeeded" && len(f.Related) < maxRelated {
				f.Related = append(f.Related, subjectOf(&p.Object))
			}
		}
		return f
	},
}
