package diagnose

import (
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "job-restarted-by-probe",
	Title: "A probe restarted a Job's container",
	Doc: `Under {restartPolicy: OnFailure} a container that a probe kills is started again, and its work with it. That can hold even when the run exited 0: once the kubelet has decided on a kill, it restarts the container whatever the exit code.

A Job that stops answering while it wraps up, or exits while a probe is in flight, can so repeat finished work. Each restart also counts towards the Job's {backoffLimit}.`,

	rank:     jobRank,
	explains: runEnded | probeFailing,
	checks:   []check{onEachProbe(findJobRestartedByProbe)},
})

func findJobRestartedByProbe(c container, h *probeHistory) *Finding {
	// A paste may show a Job's spec and not its pod's owner.
	ofJob := c.pod.RunsToCompletion() && (c.pod.Owner != nil || c.pod.Partial)
	if !ofJob || c.pod.RestartPolicy == "Never" || c.Kind != observation.AppContainer {
		return nil
	}
	restarts, rerun := h.kills.count(), h.kills.runs
	// A kill that comes as the pod completes or is deleted is followed by no restart.
	if len(rerun) > 0 && !c.pod.active() && last(rerun).Extent() == last(c.Runs).Extent() {
		restarts, rerun = restarts-1, rerun[:len(rerun)-1]
	}
	if restarts == 0 {
		return nil
	}
	outcome := "The probe failed first and the kill followed, so the work was cut short and began again."
	if finished := pick.Where(rerun, func(r timeline.Run) bool { return r.Exited(0) }); len(finished) > 0 {
		outcome = timeline.Plural(len(finished), "run") + " had exited 0, so finished work ran again: " +
			"once the kubelet has decided on a kill, it restarts the container whatever the exit code."
	}
	episodes, severity, _ := h.harm(c)
	return &Finding{
		Severity: severity,
		Summary:  prose(sentence("The %s probe restarted this Job's work %s", h.kind, timeline.Times(restarts)), outcome),
		Fix: "Remove the " + string(h.kind) + " probe and bound the Job with `activeDeadlineSeconds`, " +
			"or keep the probe answering until the process exits.",
		Patch:    c.patch(func(observation.Container) fields { return fields{string(h.kind) + "Probe": nil} }),
		Basis:    h.killBasis(),
		Evidence: c.citeKills(h),
		Episodes: episodes,
	}
}
