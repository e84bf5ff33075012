package kube

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podline/internal/observation"
)

// EventOf returns the object that an Event is about, and the Event's present
// count, whichever of the two recorders wrote it.
func EventOf(from *corev1.Event) (observation.Ref, *observation.Event) {
	first := cmp.Or(instantOf(from.FirstTimestamp), observation.Instant(from.EventTime.Time),
		instantOf(from.LastTimestamp), instantOf(from.CreationTimestamp))
	last, count := cmp.Or(instantOf(from.LastTimestamp), first), from.Count
	if series := from.Series; series != nil && series.Count >= count {
		last, count = cmp.Or(observation.Instant(series.LastObservedTime.Time), last), series.Count
	}
	subject, message := involved(from), from.Message
	if subject.Kind == observation.SecretKind {
		message = "" // a complaint about a Secret may quote it
	}
	return subject, &observation.Event{
		Name:      from.Name,
		Type:      from.Type,
		Reason:    from.Reason,
		Message:   observation.Message(message),
		Container: ContainerOfFieldPath(from.InvolvedObject.FieldPath),
		Source:    cmp.Or(from.Source.Component, from.ReportingController),
		First:     observation.At(first),
		Last:      observation.At(last),
		Count:     max(count, 1),
	}
}

func involved(event *corev1.Event) observation.Ref {
	object := &event.InvolvedObject
	if object.Kind == observation.NodeKind {
		// Kubelets give the node's name as its UID, and controllers the real one.
		return observation.Ref{Kind: observation.NodeKind, Name: object.Name}
	}
	// The Event's own namespace comes first, since that is where its author had rights.
	ref := observation.Ref{
		Kind: observation.KindIn(object.APIVersion, object.Kind), Namespace: cmp.Or(event.Namespace, object.Namespace),
		Name: object.Name, UID: string(object.UID),
	}
	if observation.IsGeneral(ref.Kind) && object.Namespace == "" && ref.Namespace == metav1.NamespaceDefault {
		ref.Namespace = "" // where the Events of objects without one are filed
	}
	return ref
}

// CoreEvent returns an events.k8s.io Event as the core API would serve it.
func CoreEvent(from *eventsv1.Event) *corev1.Event {
	event := &corev1.Event{
		ObjectMeta:          from.ObjectMeta,
		InvolvedObject:      from.Regarding,
		Reason:              from.Reason,
		Message:             from.Note,
		Type:                from.Type,
		Source:              from.DeprecatedSource,
		FirstTimestamp:      from.DeprecatedFirstTimestamp,
		LastTimestamp:       from.DeprecatedLastTimestamp,
		Count:               from.DeprecatedCount,
		EventTime:           from.EventTime,
		ReportingController: from.ReportingController,
	}
	if from.Series != nil {
		event.Series = &corev1.EventSeries{Count: from.Series.Count, LastObservedTime: from.Series.LastObservedTime}
	}
	return event
}

// ContainerOfFieldPath returns the container that a path such as
// "spec.containers{app}" names, or "".
func ContainerOfFieldPath(path string) string {
	if name, ok := strings.CutPrefix(path, "implicitly required container "); ok {
		return name
	}
	_, name, _ := strings.Cut(path, "{")
	return strings.TrimSuffix(name, "}")
}
