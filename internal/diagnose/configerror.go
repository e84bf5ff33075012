package diagnose

import (
	"podline/internal/timeline"
)

var configError = &Rule{
	Code:  "config-error",
	Title: "The container cannot be set up",
	Doc: `The image is there, but the kubelet or the runtime cannot make a container of it: a ConfigMap, Secret or key is missing, a volume does not mount, the security context forbids the image's user, or the command does not exist.

The kubelet keeps trying, so the pod starts by itself once what is missing is there.`,
	pod: func(p pod) *Finding {
		b, _ := p.waitingFor("CreateContainerConfigError", "CreateContainerError", "RunContainerError", "StartError", "ContainerCannotRun")
		for _, c := range p.containers {
			if runs := filter(c.Runs, neverStarted); len(runs) > 0 {
				episodes, _ := c.loop(runs)
				b.spans, b.evidence = append(b.spans, episodes...), append(b.evidence, c.citeRuns(runs[len(runs)-1:])...)
				b.message = moreTelling(b.message, last(runs).Message)
			}
		}
		b.addEvents(p, filter(p.Events, p.failedToSetUp))
		return b.finding(p, "Create or correct what the message names. The kubelet retries by itself.",
			sentence("The pod could not start%s, because a container or volume cannot be set up", b.lasting(p)), saying("The kubelet", gist(b.message)))
	},
}

// failedToSetUp reports whether an event tells of a step before a container's start that has not succeeded since.
func (p pod) failedToSetUp(e timeline.Event) bool {
	switch e.Reason {
	case "Failed":
		return !aboutImage(e)
	case "FailedMount", "FailedAttachVolume", "FailedMapVolume":
		return !p.reachedContainersAfter(e)
	case "FailedCreatePodSandBox":
		// Over time this is known to be what blocks the pod; in a paste it may be the effect of something else.
		return !p.world.Snapshot && !p.reachedContainersAfter(e)
	}
	return false
}

// neverStarted reports whether the runtime could not start the run's process at all.
func neverStarted(r timeline.Run) bool {
	return r.Reason == "StartError" || r.Reason == "ContainerCannotRun"
}
