package diagnose

import (
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "exits-zero-restarted",
	Title: "It finishes, and is restarted",
	Doc: `The container's process ends by itself with exit code 0, and {restartPolicy: Always} starts it again. The kubelet backs off as it does for a crash, so the pod reads CrashLoopBackOff though nothing failed.

The usual causes are a one-off task in a Deployment, a server that puts itself in the background, and an image whose default command is a shell.`,

	rank:     endingRank,
	explains: runEnded | notUp,
	ownCause: true,
	checks:   []check{on(findExitsZeroRestarted)},
})

func findExitsZeroRestarted(c container) *Finding {
	if !c.pod.RestartsOnSuccess(c.Container) {
		return nil
	}
	runs := pick.Where(c.endedBy(timeline.CauseExit), func(r timeline.Run) bool { return r.Exited(0) })
	switch {
	case c.Restarts() == 0 && !c.backingOff():
		return nil
	case len(runs) == 0:
		return c.listedAsCompleted()
	}
	episodes, severity := c.loop(runs)
	return &Finding{
		Severity: severity,
		Summary: prose(
			sentence("%s finished %s, with exit code 0", c.title(), c.howOften(runs)),
			restartedByPolicy,
		),
		Fix:      runAsJobOrInForeground,
		Basis:    surest(runs),
		Evidence: c.citeRuns(runs),
		Episodes: episodes,
	}
}

const (
	restartedByPolicy      = "Nothing failed: its restart policy starts it again whenever it ends."
	runAsJobOrInForeground = "If it is a task, run it as a Job. If it is a server, keep its process in the foreground."
)

// listedAsCompleted infers the finding from pasted rows that go between Completed and CrashLoopBackOff.
func (c container) listedAsCompleted() *Finding {
	row, completed := c.pod.listedAs("Completed")
	_, looping := c.pod.listedAs("CrashLoopBackOff")
	h := c.probes[observation.Liveness]
	// A program that a probe kills may exit 0 too.
	if !completed || !looping || h.spec != nil || len(h.failures)+h.kills.count() > 0 {
		return nil
	}
	return &Finding{
		Severity: Warning,
		Summary: prose(sentence("%s completes with exit code 0, and has been restarted %s", c.title(), timeline.Times(c.Restarts())),
			restartedByPolicy),
		Fix:      runAsJobOrInForeground,
		Basis:    timeline.Inferred,
		Evidence: []timeline.Evidence{c.pod.citeListing(row)},
		Episodes: timeline.Spans{c.pod.ongoing(c.pod.Life.From)},
	}
}
