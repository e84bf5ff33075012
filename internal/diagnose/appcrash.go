package diagnose

import (
	"podline/internal/observation"
	"podline/internal/timeline"
)

var appCrash = &Rule{
	Code:  "app-crash",
	Title: "The program exits with an error",
	Doc: `The container's process ended by itself, with a code other than 0. Kubernetes did not stop it.

Probe failures around a crash are its effect: a probe kills only after {failureThreshold} failures in a row. Where nothing was watched, Podline infers a crash from any exit code but 0, 137 and 143, if nothing points to a kill.

The reason is in the program's own output, which {kubectl logs --previous} shows until the next restart.`,
	container: func(c container) *Finding {
		runs := filter(c.endedBy(timeline.CauseExit), func(r timeline.Run) bool { return r.Troubled() && !neverStarted(r) })
		if len(runs) == 0 {
			return nil
		}
		latest := last(runs)
		f := &Finding{Fix: "Read its last output with " + c.logsCommand() + ".", Basis: surest(runs), Evidence: c.citeRuns(runs)}
		f.Episodes, f.Severity = c.loop(runs)
		if c.Kind == observation.InitContainer && !c.lastEnded().Troubled() {
			f.Severity = Info // failing until a dependency is up is how many of them wait
		}
		failed := len(c.probes[observation.Liveness].failures) > 0
		f.Summary = prose(
			sentence("%s crashed %s, with exit code %d", c.title(), c.howOften(runs), *latest.ExitCode),
			saying("Its termination message", latest.Message),
			when(failed, "Some liveness probes failed too, but they did not kill it."),
			when(!failed, "It ended by itself: Kubernetes did not stop it."),
		)
		return f
	},
}
