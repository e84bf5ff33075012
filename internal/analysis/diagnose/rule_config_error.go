package diagnose

import (
	"cmp"
	"slices"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "config-error",
	Title: "The container cannot be set up",
	Doc: `The image is there, but the kubelet or the runtime cannot make a container of it: a ConfigMap, Secret or key is missing, a volume does not mount, the security context forbids the image's user, or the command does not exist.

The kubelet keeps trying, so the pod starts by itself once what is missing is there.`,

	Reasons:  []string{"secret-missing", "configmap-missing", "key-missing", "run-as-root"},
	rank:     setupRank,
	explains: notUp | runEnded,
	follows:  []string{"volume-unavailable", "start-failed"},
	ownCause: true,
	checks:   []check{on(findConfigError)},
})

func findConfigError(p pod) *Finding {
	b, _ := p.waitingFor("CreateContainerConfigError", "CreateContainerError", "RunContainerError", "StartError", "ContainerCannotRun")
	// start-failed says more about these. They are reported here too, since alerts may be written against this code.
	for _, c := range p.containers {
		b.addRuns(c, filter(c.Runs, timeline.Run.NeverStarted))
	}
	b.addEvents(p, filter(p.Events, p.failedToSetUp))
	if len(b.spans) == 0 || messages.OutOfMemoryAtStart(b.message) {
		return nil
	}
	reason := messages.Setup.Reason(b.message)
	why, fix := p.explainSetup(reason, b.message)
	neverRan := slices.ContainsFunc(p.containers, func(c container) bool { return slices.ContainsFunc(c.Runs, timeline.Run.NeverStarted) })
	b.certain = reason != ""
	f := b.finding(p, fix, sentence("%s, because %s", b.couldNotStart(p), why), reporting("The kubelet", gist(b.message)))
	f.Reason = reason
	if neverRan {
		f.Severity = worse(f.Severity, Warning)
	}
	return f
}

func (p pod) explainSetup(reason, message string) (why, fix string) {
	const retries = " The kubelet retries by itself."
	name, key := messages.MissingConfig(message)
	here := when(p.Namespace != "", " in namespace "+p.Namespace)
	switch reason {
	case "secret-missing":
		return "Secret " + name + " does not exist", "Create Secret " + name + here + ", or correct the name in the pod's template." + retries
	case "configmap-missing":
		return "ConfigMap " + name + " does not exist",
			"Create ConfigMap " + name + here + ", or correct the name in the pod's template." + retries
	case "key-missing":
		holder := cmp.Or(name, "the ConfigMap or Secret that it mounts")
		return holder + " has no key " + key, "Add the key " + key + " to " + holder + ", or correct it in the pod's template." + retries
	case "run-as-root":
		return "it must not run as root, and nothing gives it another user",
			"Set `runAsUser` to a number other than 0, or build the image with a numeric `USER`."
	}
	why = "a container or volume cannot be set up"
	if message == "" {
		return why, "The pod's Failed event says what is wrong: see " + p.describeCommand() + "."
	}
	return why, "Correct what the message names." + retries
}

// failedToSetUp reports whether an event tells of a step before a container's start that has not succeeded since.
func (p pod) failedToSetUp(e timeline.Event) bool {
	switch e.Reason {
	case "Failed":
		return !aboutImage(e)
	case "FailedMount", "FailedMapVolume":
		// The kubelet also gives up on a volume that another node holds, which nobody need create.
		return !p.reachedContainersAfter(e) && len(p.eventsFor("FailedAttachVolume")) == 0
	}
	return false
}
