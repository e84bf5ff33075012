package diagnose

import (
	"cmp"
	"regexp"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

var _ = register(&Rule{
	Code:  "image-pull",
	Title: "The image cannot be pulled",
	Doc: `The kubelet cannot get the container's image, so the container cannot start. It retries with a delay that grows to five minutes, alternating between ErrImagePull and ImagePullBackOff.

The runtime's message tells a name or tag that does not exist from missing credentials, a rate limit, or a registry that the node cannot reach.`,

	Reasons:  []string{"not-found", "unauthorized", "dns", "network", "rate-limit", "platform"},
	rank:     setupRank,
	explains: notUp | runEnded,
	dormant:  true,
	checks:   []check{on(findImagePull)},
})

func findImagePull(p pod) *Finding {
	b, c := p.waitingFor(messages.PullWaits...)
	events := pick.Where(p.eventsFor("Failed", "BackOff", "InspectFailed", "ErrImageNeverPull"), aboutImage)
	b.addEvents(p, events)
	if len(b.spans) == 0 {
		return nil
	}
	name := ""
	if c != nil {
		name = c.Spec.Image
	}
	// The image's name is in every message, and may hold any word.
	reason := messages.Pull.Reason(strings.ReplaceAll(b.message, cmp.Or(name, "\x00"), "IMAGE"))
	b.certain = reason != "" && reason != "network" && reason != "rate-limit"
	image := either(name != "", "image "+name, "an image")
	why, fix := p.explainPull(reason, image)
	switch {
	case strings.Contains(b.message, "invalid reference format"):
		why, fix = "the name of "+image+" is not valid", "Correct the name. Look for capitals, spaces, an empty tag or a variable that was not filled in."
	case strings.Contains(b.message, "pull policy of Never"):
		why = image + " is not on " + p.nodeName() + ", and its pull policy is Never"
		fix = "Load the image onto every node that may run the pod, or set `imagePullPolicy` to IfNotPresent."
	case messages.MeaningOf(b.message).Reason == messages.Certificate:
		fix = "Have the runtime on " + p.nodeName() + " trust the authority that signed the registry's certificate, and check that one's dates and names."
	case messages.MeaningOf(b.message).Reason == messages.DiskFull:
		fix = "Free disk space on " + p.nodeName() + ", where the runtime keeps its images. The kubelet retries by itself."
	}
	f := b.finding(p, fix, sentence("%s, because %s", b.couldNotStart(p), why), reporting("The runtime", pullGist(b.message)))
	f.Reason = reason
	return f
}

func (p pod) explainPull(reason, image string) (why, fix string) {
	switch reason {
	case "not-found":
		return image + " does not exist", "Correct the image's name or tag, or push it."
	case "unauthorized":
		fix = "Give the pod or its service account an `imagePullSecrets` entry for this registry."
		if secrets := p.Spec().PullSecrets; len(secrets) > 0 {
			fix = "Check that pull secret " + list(secrets) + " exists in this namespace and is valid for this registry."
		}
		return "the registry refuses to give out " + image, fix + " Some registries answer so for a repository that does not exist."
	case "dns":
		return "the registry of " + image + " does not resolve", "Correct the registry's host name, or mend DNS on " + p.nodeName() + "."
	case "network":
		return "the registry of " + image + " cannot be reached",
			"Check the route, proxy, firewall and trusted certificates from " + p.nodeName() + " to the registry."
	case "rate-limit":
		return "the pull of " + image + " is rate-limited", "Pull with credentials or from a mirror, or wait: the kubelet retries by itself."
	case "platform":
		return image + " has no build for the node's platform",
			"Use an image that is built for " + p.nodeName() + ", or select nodes by `kubernetes.io/arch` and `kubernetes.io/os`."
	}
	return image + " cannot be pulled", "The pod's Failed event has the runtime's reason: see " + p.describeCommand() + "."
}

func aboutImage(e timeline.Event) bool {
	return !e.IsRestartBackoff() && messages.AboutImage(e.Message)
}

var pullWrapper = regexp.MustCompile(
	`^.*(failed to resolve reference "[^"]*"|failed to do request|ErrImagePull|Error response from daemon): `)

// pullGist drops the layers around a pull's error, each of which repeats the image's name.
func pullGist(message string) string { return pullWrapper.ReplaceAllString(gist(message), "") }
