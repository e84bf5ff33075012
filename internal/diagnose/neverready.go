package diagnose

import (
	"slices"
	"time"

	"podline/internal/observation"
	"podline/internal/timeline"
)

var neverReady = &Rule{
	Code:  "never-ready",
	Title: "It runs, but never becomes ready",
	Doc: `The container's readiness probe has failed from about its start until now. The pod reads {0/1 Running} and stays out of its Services. A readiness probe restarts nothing, so it stays that way.

One unready container is enough to keep the whole pod out, even if it is only a sidecar.

This is {info} while the pod is still young, for a standby that answers "not ready" beside a ready replica, and for the peers of a headless Service that publishes them regardless.`,
	container: container.neverReady,
}

func (c container) neverReady() *Finding {
	h := c.probes[observation.Readiness]
	since, stuck := c.unreadySince(h)
	if !stuck {
		return nil
	}
	episode := c.pod.ongoing(since)
	length := episode.Length(c.pod.now)
	_, startShown := c.startPerPaste()
	f := &Finding{
		Severity: Warning,
		Summary: prose(
			sentence("%s has failed its readiness probe for %s%s%s", c.title(), timeline.Duration(length), when(startShown || !c.pod.world.Snapshot, ", ever since it started"),
				when(c.Kind == observation.SidecarContainer || len(c.pod.containers) > 1, ", which keeps the whole pod unready")),
			saying("The probe", gist(lastOutput(h.failures))),
			restartsNothing,
		),
		Fix:      "See what it is waiting for with " + c.logsCommand() + ", and check the probe's path and port.",
		Evidence: append(c.citeProbes(h.failures), c.pod.evidence(timeline.RunsLane(c.Name), since, "It has not been ready since.")),
		Episodes: timeline.Spans{episode},
	}
	switch {
	case length < settling+h.allowance() || c.standsBy(h) || c.pod.publishedAsPeer():
		f.Severity = Info
	case length > 5*settling && len(c.pod.Services()) > 0:
		f.Severity = Critical
	}
	if c.pod.world.Snapshot || len(h.failures) == 0 {
		f.Basis = timeline.Inferred
	}
	return f
}

// unreadySince returns when a container that has never been ready began to fail its probe.
func (c container) unreadySince(h *probeHistory) (time.Time, bool) {
	if len(h.failures) == 0 && (h.spec == nil || c.pod.world.Snapshot || len(h.errors) > 0) {
		return time.Time{}, false
	}
	if c.pod.world.Snapshot {
		since := failingSpan(h.failures...).From
		if run, ok := c.runAt(c.pod.now); ok && !run.StartedAt.IsZero() {
			since = run.StartedAt
		}
		return since, c.stuckPerPaste(h) && !c.wasReadyPerPaste(h)
	}
	// A container that keeps ending has a better explanation than its readiness.
	run, ok := c.runAt(c.pod.ongoing(c.pod.now).From)
	if !ok && c.pod.Departure != nil {
		run = c.lastEnded()
	}
	lasting := run.Open || run.Cause == timeline.CauseStopped
	waitingForStartup := c.Spec.Startup != nil && run.StartupPassedAt.IsZero()
	if !lasting || run.StartedAt.IsZero() || waitingForStartup || c.steadyReadiness().Overlaps(run.Extent().Widened(-time.Second, 0)) {
		return time.Time{}, false
	}
	// A pod that predates the recording may have been ready for most of its run.
	if condition, ok := c.pod.firstCondition(timeline.ContainersReadyCondition); ok && condition.From.Sub(run.StartedAt) > settling {
		return time.Time{}, false
	}
	return run.StartedAt, c.pod.ongoing(run.StartedAt).Length(c.pod.now) > settling/2+h.allowance() && (c.Restarts() == 0 || c.pod.now.Sub(run.StartedAt) > settling)
}

func (p pod) firstCondition(conditionType string) (timeline.Condition, bool) {
	i := slices.IndexFunc(p.Conditions, func(c timeline.Condition) bool { return c.Type == conditionType })
	if i < 0 {
		return timeline.Condition{}, false
	}
	return p.Conditions[i], true
}

// standsBy reports whether the container says "not ready" on purpose, beside a replica that is.
func (c container) standsBy(h *probeHistory) bool {
	w := c.pod.world.Workload(c.pod.Pod)
	if w == nil || h.mostly(matching(h.failures, refusal)) || h.mostly(matching(h.failures, timeout)) {
		return false
	}
	// A leader and its standbys are few, and each of thousands of pods cannot ask all the others.
	siblings := w.Pods()
	return slices.ContainsFunc(siblings[max(0, len(siblings)-4*maxRelated):], func(sibling *timeline.Pod) bool {
		return sibling.Revision == c.pod.Revision && sibling.Ready().Overlaps(c.pod.Life)
	})
}
