// Package kube turns Kubernetes objects into observations. The converters say what
// is kept of each object, and the Tracker says which of that is new.
package kube

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podline/internal/observation"
)

// millis returns Unix milliseconds, in which the Tracker keeps times, or zero for no time.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// instantOf also reads the Unix epoch as no time: runtimes give it as the start
// of a container that never started.
func instantOf(t metav1.Time) time.Time {
	if t.Unix() <= 0 {
		return time.Time{}
	}
	return observation.Instant(t.Time)
}

// RefOf returns the Ref of an object of the given kind.
func RefOf(kind string, meta metav1.Object) observation.Ref {
	return observation.Ref{Kind: kind, Namespace: meta.GetNamespace(), Name: meta.GetName(), UID: string(meta.GetUID())}
}

func controllerOf(meta *metav1.ObjectMeta) *observation.Ref {
	owner := metav1.GetControllerOfNoCopy(meta)
	if owner == nil {
		return nil
	}
	ref := observation.Ref{Kind: observation.KindIn(owner.APIVersion, owner.Kind), Namespace: meta.Namespace, Name: owner.Name, UID: string(owner.UID)}
	if ref.Kind == observation.NodeKind { // of a static pod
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
