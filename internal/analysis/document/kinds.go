package document

import (
	"fmt"
	"slices"
	"strings"

	"podline/internal/observation"
)

// ParseName reads KIND/NAME, as in deploy/checkout. The kind is empty for a bare name.
func ParseName(text string) (kind, name string) {
	word, name, qualified := strings.Cut(strings.TrimSpace(text), "/")
	if !qualified {
		return "", word
	}
	return observation.KindNamed(word), name
}

// ParseSubject reads a subject as kubectl takes or prints it: deploy/checkout, deployment.apps/checkout
// or ns/shop. A bare name is a pod's. The namespace is for the kinds that are in one, and may be empty.
func ParseSubject(text, namespace string) (Subject, error) {
	word, name, qualified := strings.Cut(strings.TrimSpace(text), "/")
	if !qualified {
		word, name = observation.PodKind, word
	}
	if word == "" || word[0] == '.' || name == "" || strings.Contains(name, "/") {
		return Subject{}, fmt.Errorf("%q is not KIND/NAME, as in deploy/checkout", text)
	}
	if slices.Contains([]string{"ns", "namespace", "namespaces"}, strings.ToLower(word)) {
		return Subject{Namespace: name}, nil
	}
	subject := Subject{Kind: observation.KindNamed(word), Name: name}
	if observation.InfoOf(subject.Kind).Namespaced {
		subject.Namespace = namespace
	}
	return subject, nil
}

// Ref returns the object that the subject names.
func (s Subject) Ref() observation.Ref {
	return observation.Ref{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name, UID: s.UID}
}
