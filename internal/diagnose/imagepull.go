package diagnose

import (
	"regexp"

	"podline/internal/timeline"
)

var imagePull = &Rule{
	Code:  "image-pull",
	Title: "The image cannot be pulled",
	Doc: `The kubelet cannot get the container's image, so the container cannot start. It retries with a delay that grows to five minutes, alternating between ErrImagePull and ImagePullBackOff.

The runtime's message tells a name or tag that does not exist from missing credentials, a rate limit, or a registry that the node cannot reach.`,
	pod: func(p pod) *Finding {
		b, c := p.waitingFor("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable")
		b.addEvents(p, filter(p.eventsFor("Failed", "BackOff", "InspectFailed", "ErrImageNeverPull"), aboutImage))
		image := "an image"
		if c != nil && c.Spec.Image != "" {
			image = "image " + c.Spec.Image
		}
		return b.finding(p, "Check the image's name and tag, the pod's `imagePullSecrets`, and that the node can reach the registry.",
			sentence("The pod could not start%s, because %s cannot be pulled", b.lasting(p), image), saying("The runtime", pullGist(b.message)))
	},
}

var imageTrouble = regexp.MustCompile(`(?i)pull(ing)? image|ImagePull|ErrImage|InvalidImageName|default image tag|pull policy of Never`)

func aboutImage(e timeline.Event) bool {
	return !e.IsRestartBackoff() && imageTrouble.MatchString(e.Message)
}

var pullWrapper = regexp.MustCompile(`^.*(failed to resolve reference "[^"]*"|failed to do request|ErrImagePull|Error response from daemon): `)

// pullGist drops the layers around a pull's error, each of which repeats the image's name.
func pullGist(message string) string { return pullWrapper.ReplaceAllString(gist(message), "") }
