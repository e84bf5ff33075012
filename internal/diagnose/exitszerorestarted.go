package diagnose

import (
	"podline/internal/observation"
	"podline/internal/timeline"
)

var exitsZeroRestarted = &Rule{
	Code:  "exits-zero-restarted",
	Title: "It finishes, and is restarted",
	Doc: `The container's process ends by itself with exit code 0, and {restartPolicy: Always} starts it again. The kubelet backs off as it does for a crash, so the pod reads CrashLoopBackOff though nothing failed.

The usual causes are a one-off task in a Deployment, a server that puts itself in the background, and an image whose default command is a shell.`,
	container: func(c container) *Finding {
		if c.Kind == observation.InitContainer || (c.pod.RunsToCompletion() && c.Kind != observation.SidecarContainer) {
			return nil
		}
		runs := filter(c.endedBy(timeline.CauseExit), func(r timeline.Run) bool { return r.Exited(0) })
		if len(runs) == 0 || (c.Restarts() == 0 && !c.backingOff()) {
			return nil
		}
		episodes, severity := c.loop(runs)
		return &Finding{
			Severity: severity,
			Summary: prose(
				sentence("%s finished %s with exit code 0%s", c.title(), c.howOften(runs), rhythmOf(c)),
				"Nothing failed: its restart policy starts it again whenever it ends.",
			),
			Fix:      "If it is a task, run it as a Job. If it is a server, keep its process in the foreground.",
			Basis:    surest(runs),
			Evidence: c.citeRuns(runs),
			Episodes: episodes,
		}
	},
}
