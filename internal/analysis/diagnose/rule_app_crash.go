package diagnose

import (
	"cmp"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "app-crash",
	Title: "The program exits with an error",
	Doc: `The container's process ended by itself, with a code other than 0. Kubernetes did not stop it.

Probe failures around a crash are its effect: a probe kills only after {failureThreshold} failures in a row. Where nothing was watched, Podline infers a crash from any exit code but 0, 137 and 143, if nothing points to a kill.

The reason is in the program's own output, which {kubectl logs --previous} shows until the next restart. Where Podline has that output, or a termination message, it quotes the line that explains the exit. If no line does, it shows the last few and claims nothing.`,

	Reasons:   messages.Reasons(),
	ReadsLogs: true,
	rank:      endingRank,
	explains:  runEnded | notUp | probeFailing,
	dependent: true,
	checks:    []check{on(findCrashes), on(findFatalLog), reads(Configs, pod.namesConfigsAndFails)},
})

func findCrashes(c container) *Finding {
	runs := pick.Where(c.endedBy(timeline.CauseExit), func(r timeline.Run) bool { return r.Troubled() && !r.NeverStarted() })
	words := wordsOf(runs)
	if len(runs) == 0 || words.Reason == messages.Architecture {
		return nil
	}
	latest := last(runs)
	f := &Finding{
		Reason:   words.Reason,
		Fix:      prose(messages.Fix(words.Reason), c.readLogs(either(words.Line == "", "Read its last output", "Read the rest"))),
		Basis:    surest(runs),
		Evidence: c.citeRuns(runs),

		dependency: dependencyIn(words),
	}
	f.Episodes, f.Severity = c.loop(runs)
	if c.Kind == observation.InitContainer && !c.lastEnded().Troubled() {
		f.Severity = Info // failing until a dependency is up is how many of them wait
	}
	probed := len(c.probes[observation.Liveness].failures) > 0
	f.Summary = prose(
		sentence("%s crashed %s, with exit code %s", c.title(), c.howOften(runs), timeline.ExitCode(*latest.ExitCode)),
		// A termination message is part of the pod's status, which anyone who sees the pod may read.
		when(words.Line == "", saying("Its termination message", latest.Message)),
		either(probed, "Some liveness probes failed too, but they did not kill it.", "It ended by itself: Kubernetes did not stop it."),
	)
	f.QuoteLastWords(words.Line)
	if words.Line == "" {
		f.LastLines = lastLinesOf(runs)
	}
	return f
}

// findFatalLog reads a pasted log, where nothing else shows how a run ended.
func findFatalLog(c container) *Finding {
	log := c.fatalLog()
	ready, _ := c.readyNow()
	endIsShown := len(c.Runs) > 0 && !c.endsUnexplained
	if log == nil || endIsShown || (ready && !log.Previous) || c.pod.explains(runEnded) {
		return nil
	}
	words := wordsIn(log)
	f := &Finding{
		Severity: Warning, Reason: words.Reason, Basis: timeline.Inferred,
		Summary:  prose(sentence("%s logged a fatal error", c.title()), "Nothing here shows its exit code, but it most likely crashed of that."),
		Fix:      cmp.Or(messages.Fix(words.Reason), "Start from that line: it is the program's own reason for ending."),
		Evidence: []timeline.Evidence{c.pod.evidence(timeline.RunsLane(c.Name), c.pod.now, "Its log ends on a fatal error.")},
		Episodes: timeline.Spans{c.pod.ongoing(c.pod.Life.From)},

		dependency: dependencyIn(words),
	}
	if unknown := c.endedBy(timeline.CauseUnknown); ready && len(unknown) > 0 {
		f.Episodes, _ = c.loop(unknown)
	}
	f.QuoteLastWords(words.Line)
	return f
}
