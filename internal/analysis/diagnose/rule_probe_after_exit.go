package diagnose

import (
	"slices"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "probe-after-exit",
	Title: "A probe met a container that had stopped",
	Doc: `The kubelet learns that a container has ended a moment after it has. A probe that is due in that moment runs against nothing, and is reported as failed or errored.

It is the effect of the exit and not its cause. One failure kills nothing unless {failureThreshold} is 1; if the container was restarted, its own exit code and the restart policy did that.`,

	rank:     shutdownRank,
	explains: probeFailing,
	checks:   []check{onEachProbe(findProbeAfterExit)},
})

func findProbeAfterExit(c container, h *probeHistory) *Finding {
	late := slices.Concat(h.afterExit, pick.Where(h.failures, c.failedAsItFinished))
	if len(late) == 0 {
		return nil
	}
	verdict := "It killed nothing: no kill was reported."
	switch {
	case h.kind == observation.Readiness:
		verdict = "It is harmless: readiness restarts nothing."
	case h.kills.count() > 0:
		verdict = "The exit came first, and the failure followed from it."
	case h.threshold() > 1:
		verdict = sentence("It killed nothing: a kill takes %d failures in a row, and none was reported", h.threshold())
	}
	return &Finding{
		Severity: Info,
		Summary: prose(
			sentence("%s had already stopped when %s ran against it", c.title(), timeline.Plural(max(probes(late), 1), string(h.kind)+" probe")),
			verdict,
			when(c.starts() > 1 && h.kills.count() == 0, sentence("Nothing points to a probe for its %s", timeline.Plural(c.starts()-1, "restart"))),
		),
		Fix:      prose("Leave the probe as it is.", c.readLogs("To learn why the container ended, look at its exit code and its output")),
		Evidence: c.citeProbes(late),
		Episodes: episodesOf(late),
	}
}

// failedAsItFinished reports whether one reported failure came no sooner than a run's own clean end.
func (c container) failedAsItFinished(span timeline.ProbeSpan) bool {
	if span.Basis != timeline.Observed || span.Count != 1 {
		return false
	}
	run, ok := c.runAt(span.To.Add(-slack))
	return ok && run.Cause == timeline.CauseExit && run.Exited(0) &&
		!answer.matches(span.Message) && !span.From.Before(run.EndedAt) && span.To.Sub(run.EndedAt) <= slack
}
