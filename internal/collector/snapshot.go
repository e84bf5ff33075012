package collector

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/observation"
)

// A Snapshot is what the API still holds about one pod.
type Snapshot struct {
	Observations []observation.Observation

	// Problems names each permission for want of which something was left out.
	Problems []string
}

// Snapshot reads a pod with its events, owners, node and Services, once.
func (c *Collector) Snapshot(ctx context.Context, namespace, name string) (*Snapshot, error) {
	object, err := c.api.get(ctx, c.api.request(resourceNamed(observation.PodsResource).path(namespace)+"/"+name))
	pod, ok := object.(*corev1.Pod)
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("there is no pod %s in namespace %s; for one that was deleted, ask a Podline that was recording", name, namespace)
	case !ok:
		return nil, fmt.Errorf("reading pod %s: %w", name, err)
	}

	s := &snapshotReader{Collector: c, pod: pod, seen: observation.Moment{Latest: now()}}
	s.add(pod)
	for _, read := range []func(context.Context) error{s.readEvents, s.readOwners, s.readNode, s.readServices} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	return &s.result, nil
}

type snapshotReader struct {
	*Collector
	pod    *corev1.Pod
	seen   observation.Moment
	result Snapshot
}

func (s *snapshotReader) add(object runtime.Object) {
	changes := slices.DeleteFunc(s.tracker.Changed(object, s.seen), func(o observation.Observation) bool {
		return o.Endpoint != nil && o.Subject.UID != string(s.pod.UID)
	})
	s.result.Observations = append(s.result.Observations, changes...)
}

// each visits the objects with the given fields. A missing permission costs only them.
func (s *snapshotReader) each(ctx context.Context, name observation.Resource, with fields.Set, visit func(runtime.Object)) error {
	r := resourceNamed(name)
	_, err := s.api.list(ctx, r.path(s.pod.Namespace), with.AsSelector().String(), func(page []runtime.Object) error {
		for _, object := range page {
			visit(object)
		}
		return nil
	})
	switch {
	case apierrors.IsForbidden(err):
		s.result.Problems = append(s.result.Problems, missingPermission("list", r, s.pod.Namespace))
	case err != nil && !apierrors.IsNotFound(err):
		return fmt.Errorf("listing %s: %w", name, err)
	}
	return nil
}

func (s *snapshotReader) readEvents(ctx context.Context) error {
	uids := []string{"", string(s.pod.UID), s.pod.Annotations[corev1.MirrorPodAnnotationKey]}
	about := fields.Set{"involvedObject.kind": observation.PodKind, "involvedObject.name": s.pod.Name}
	return s.each(ctx, observation.EventsResource, about, func(object runtime.Object) {
		if event, ok := object.(*corev1.Event); ok && slices.Contains(uids, string(event.InvolvedObject.UID)) {
			s.add(event)
		}
	})
}

// readOwners goes two steps up, as from a ReplicaSet to its Deployment.
func (s *snapshotReader) readOwners(ctx context.Context) error {
	owner := metav1.GetControllerOf(s.pod)
	for range 2 {
		if owner == nil || observation.ResourceOf(owner.Kind) == "" || owner.Kind == observation.NodeKind {
			break
		}
		resource, name := observation.ResourceOf(owner.Kind), owner.Name
		owner = nil
		err := s.each(ctx, resource, fields.Set{"metadata.name": name}, func(object runtime.Object) {
			s.add(object)
			owner = metav1.GetControllerOf(object.(metav1.Object))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *snapshotReader) readNode(ctx context.Context) error {
	if s.pod.Spec.NodeName == "" {
		return nil
	}
	return s.each(ctx, observation.NodesResource, fields.Set{"metadata.name": s.pod.Spec.NodeName}, s.add)
}

func (s *snapshotReader) readServices(ctx context.Context) error {
	err := s.each(ctx, observation.ServicesResource, nil, func(object runtime.Object) {
		service, ok := object.(*corev1.Service)
		if ok && len(service.Spec.Selector) > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(s.pod.Labels)) {
			s.add(service)
		}
	})
	if err != nil {
		return err
	}
	return s.each(ctx, observation.SlicesResource, nil, s.add)
}
