package diagnose

import (
	"cmp"
	"slices"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

var _ = register(&Rule{
	Code:  "config-error",
	Title: "The container cannot be set up",
	Doc: `The image is there, but the kubelet or the runtime cannot make a container of it: a ConfigMap, Secret or key is missing, or the security context forbids the image's user.

The kubelet keeps trying, so the pod starts by itself once what is missing is there.`,

	Reasons:  []string{"secret-missing", "configmap-missing", "key-missing", "run-as-root"},
	rank:     setupRank,
	explains: notUp | runEnded,
	ownCause: true,
	dormant:  true,
	checks:   []check{on(findConfigError)},
})

func findConfigError(p pod) *Finding {
	b, _ := p.waitingFor("CreateContainerConfigError", "CreateContainerError")
	b.addEvents(p, pick.Where(p.Events, p.failedToSetUp))
	if len(b.spans) == 0 || messages.OutOfMemoryAtStart(b.message) || messages.Start.Reason(b.message) != "" {
		return nil
	}
	reason := messages.Setup.Reason(b.message)
	why, fix := p.explainSetup(reason, b.message)
	b.certain = reason != ""
	f := b.finding(p, fix, sentence("%s, because %s", b.couldNotStart(p), why), reporting("The kubelet", gist(b.message)))
	f.Reason = reason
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
	why = "a container cannot be set up"
	if message == "" {
		return why, "The pod's Failed event says what is wrong: see " + p.describeCommand() + "."
	}
	return why, cmp.Or(messages.Fix(messages.MeaningOf(message).Reason), "Correct what the message names.") + retries
}

// failedToSetUp reports whether an event tells of a step before a container's start that has not succeeded since.
func (p pod) failedToSetUp(e timeline.Event) bool {
	switch e.Reason {
	case "Failed":
		return !aboutImage(e) && !p.failedToStart()
	case "FailedMount", "FailedMapVolume":
		// Any other volume that does not mount is volume-unavailable.
		return !p.reachedContainersAfter(e) && messages.Setup.Reason(e.Message) != ""
	}
	return false
}

// failedToStart reports whether the runtime got as far as trying to run a program, which is start-failed.
func (p pod) failedToStart() bool {
	b, _ := p.waitingFor(startErrors...)
	return len(b.spans) > 0 || slices.ContainsFunc(p.containers, func(c container) bool { return slices.ContainsFunc(c.Runs, timeline.Run.NeverStarted) })
}
