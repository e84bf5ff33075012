package observation

import (
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxMessage is the most bytes that are kept of a message.
const MaxMessage = 1024

var urlQuery = regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`)

// Message returns text as observations hold it: valid UTF-8, at most MaxMessage
// bytes, and without the queries of URLs, which a failed probe would repeat.
func Message(text string) string {
	if strings.Contains(text, "?") {
		text = urlQuery.ReplaceAllString(text, "$1")
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= MaxMessage {
		return text
	}
	const ellipsis = "…"
	return strings.ToValidUTF8(text[:MaxMessage-len(ellipsis)], "") + ellipsis
}

// instantOf also reads the Unix epoch as no time: runtimes give it as the start
// of a container that never started.
func instantOf(t metav1.Time) time.Time {
	if t.Unix() <= 0 {
		return time.Time{}
	}
	return Instant(t.Time)
}

// RefOf returns the Ref of an object of the given kind.
func RefOf(kind string, meta *metav1.ObjectMeta) Ref {
	return Ref{Kind: kind, Namespace: meta.Namespace, Name: meta.Name, UID: string(meta.UID)}
}

func controllerOf(meta *metav1.ObjectMeta) *Ref {
	owner := metav1.GetControllerOfNoCopy(meta)
	if owner == nil {
		return nil
	}
	ref := Ref{Kind: owner.Kind, Namespace: meta.Namespace, Name: owner.Name, UID: string(owner.UID)}
	if ref.Kind == NodeKind { // of a static pod
		ref.Namespace = ""
	}
	return &ref
}

func nilIfEmpty(labels map[string]string) map[string]string {
	if len(labels) == 0 {
		return nil
	}
	return labels
}
