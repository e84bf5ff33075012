package diagnose

import (
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "running-not-healthy",
	Title: "Running and Ready, though it keeps failing",
	Doc: `A container with no readiness probe counts as ready from the moment it starts. A liveness probe has no say in that: it is presumed to pass until it has failed {failureThreshold} times, and then the container is killed.

So a container whose liveness probe can never pass still shows as {1/1 Running}, and gets traffic, from each start until the kill.

With a readiness probe it would show as {0/1 Running}, and stay out of its Services. It would still be restarted.`,

	rank:    probeRank,
	follows: probeFaults,
	checks:  []check{on(findRunningNotHealthy)},
})

func findRunningNotHealthy(c container) *Finding {
	h := c.probes[observation.Liveness]
	if h.spec == nil || !c.lacks(observation.Readiness) || c.Kind == observation.InitContainer || c.pod.RunsToCompletion() {
		return nil
	}
	f := &Finding{Fix: "Find why the liveness probe fails. Then add a readiness probe, so that it gets traffic only while it answers."}
	// A copy of a probe that never passes would keep every new pod unready.
	if len(h.successes) > 0 || h.outlivedAllowance(c) {
		f.Patch = c.patch(withReadiness)
	}
	if h.kills.count() == 0 {
		return c.readyBetweenRestarts(f)
	}
	services := c.pod.Services()
	f.Episodes, f.Severity, _ = h.harm(c)
	if len(services) == 0 || len(h.successes) > 0 || h.outlivedAllowance(c) {
		f.Severity = Info // no traffic went to it, or it was well for most of each run
	}
	f.Summary = prose(
		sentence("%s counts as Ready between liveness kills, because it has no readiness probe", c.title()),
		sentence("Each new run shows as Running%s until the liveness probe kills it, which has happened %s",
			when(len(services) > 0, " and gets traffic from Service "+list(services)), h.timesKilled(c)),
		saying("The probe", lastOutput(h.failures)),
	)
	f.Basis, f.Evidence = h.killBasis(), c.citeKills(h)
	if ready := c.pod.Ready(); len(ready) > 0 {
		f.Evidence = append(f.Evidence, c.pod.evidence(timeline.ReadyLane, last(ready).From, "The pod became Ready as soon as the run started."))
	}
	return f
}

// readyBetweenRestarts completes the finding for a paste that shows restarts but not their cause.
func (c container) readyBetweenRestarts(f *Finding) *Finding {
	unexplained := c.endedBy(timeline.CauseUnknown)
	if !c.endsUnexplained || len(unexplained) == 0 {
		return nil
	}
	f.Episodes, f.Severity = c.loop(unexplained)
	if _, looping := c.pod.listedAs("CrashLoopBackOff"); !looping && !c.backingOff() {
		f.Severity = Info
	}
	f.Summary = prose(
		sentence("%s counts as Ready whenever it runs, because it has no readiness probe", c.title()),
		sentence("After each of its %s it shows as Running until it ends again, whatever the liveness probe finds",
			timeline.Plural(max(c.Restarts(), c.starts()-1), "restart")),
		"What ends it is not shown.",
	)
	f.Basis, f.Patch = timeline.Inferred, nil
	f.Evidence = c.citeRuns(unexplained)
	for _, row := range ends(c.pod.Listings) {
		f.Evidence = append(f.Evidence, c.pod.citeListing(row))
	}
	return f
}
