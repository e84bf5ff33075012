package diagnose

import (
	"maps"
	"slices"

	"podline/internal/analysis/lastwords"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "app-crash",
	Title: "The program exits with an error",
	Doc: `The container's process ended by itself, with a code other than 0. Kubernetes did not stop it.

Probe failures around a crash are its effect: a probe kills only after {failureThreshold} failures in a row. Where nothing was watched, Podline infers a crash from any exit code but 0, 137 and 143, if nothing points to a kill.

The reason is in the program's own output, which {kubectl logs --previous} shows until the next restart. Where Podline has that output, or a termination message, it quotes the line that explains the exit. If no line does, it shows the last few and claims nothing.`,

	Reasons:   slices.Sorted(maps.Keys(crashFixes)),
	ReadsLogs: true,
	rank:      endingRank + 1,
	explains:  runEnded | notUp | probeFailing,
	checks:    []check{on(findCrashes)},
})

var crashFixes = map[string]string{
	lastwords.DNS: "A name does not resolve. " +
		"Check its spelling and namespace, that a Service of that name exists, and the cluster's DNS.",
	lastwords.CannotConnect: "Something that it needs does not answer. " +
		"Check that it is up, and the address and port that this program is given.",
	lastwords.Credentials: "Its credentials are refused. Compare the Secret that it reads with what the other side expects.",
	lastwords.TooManyConnections: "The server that it uses has no connection left. " +
		"Lower the clients' pool sizes or their number, or raise the server's limit.",
	lastwords.Permission: "It may not use a file or port. " +
		"Compare `runAsUser` and `fsGroup` with the volume's owner, and check for a read-only mount.",
	lastwords.PortInUse: "Its port is taken. " +
		"The containers of a pod share one network, as do pods with `hostNetwork`: give one of them another port.",
	lastwords.FileMissing: "A file that it needs is not there. Check the path against the image and the pod's volume mounts.",
	lastwords.Config:      "It rejects its configuration. Correct the setting that it names.",
	lastwords.Panic:       "It hit a bug. The stack trace in its log says where.",
}

func findCrashes(c container) *Finding {
	runs := filter(c.endedBy(timeline.CauseExit), func(r timeline.Run) bool { return r.Troubled() && !r.NeverStarted() })
	words := wordsOf(runs)
	if len(runs) == 0 || words.Reason == lastwords.Architecture {
		return nil
	}
	latest := last(runs)
	f := &Finding{
		Reason:   words.Reason,
		Fix:      prose(crashFixes[words.Reason], c.readLogs(either(words.Line == "", "Read its last output", "Read the rest"))),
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
