package kube

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"podline/internal/observation"
)

func metaOf(namespace, name string, version int) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name, UID: types.UID("uid-" + name),
		ResourceVersion: strconv.Itoa(version), CreationTimestamp: metav1.NewTime(epoch),
	}
}

// probedPod has a liveness and a readiness probe, each with a period of 10 s.
func probedPod(namespace, name string, version int) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metaOf(namespace, name, version), Spec: corev1.PodSpec{
		NodeName:   "node",
		Containers: []corev1.Container{{Name: "app", LivenessProbe: &corev1.Probe{}, ReadinessProbe: &corev1.Probe{}}},
	}}
}

func sliceOf(version int, ready map[string]bool) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{ObjectMeta: metaOf("shop", "web-1", version)}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: "web"}
	for name, isReady := range ready {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses: []string{"10.0.0.1"}, Conditions: discoveryv1.EndpointConditions{Ready: &isReady},
			TargetRef: &corev1.ObjectReference{Kind: observation.PodKind, Name: name, UID: types.UID("uid-" + name)},
		})
	}
	return slice
}

// told words observations, as in "a spec@1, a status@1".
func told(observations []observation.Observation) string {
	var words []string
	for _, o := range observations {
		word := map[observation.Kind]string{observation.KindPodSpec: "spec", observation.KindPodStatus: "status", observation.KindGone: "gone", observation.KindEvent: "event",
			observation.KindNode: "node", observation.KindWorkload: "workload", observation.KindState: "state"}[o.Kind()]
		switch {
		case o.Endpoint != nil:
			word = string(o.Endpoint.State)
		case o.Gone != nil && o.Gone.Vanished:
			word = "vanished"
		}
		words = append(words, fmt.Sprintf("%s %s@%d", o.Subject.Name, word, o.Version))
	}
	return strings.Join(words, ", ")
}

func TestOnlyChangesAreTold(t *testing.T) {
	tracker, seen := NewTracker("c"), observation.At(epoch)
	pod := probedPod("shop", "a", 1)
	equal(t, "added", told(tracker.Changed(pod, seen)), "a spec@1, a status@1")
	pod.ResourceVersion, pod.Annotations = "2", map[string]string{"touched": "yes"}
	equal(t, "annotated", told(tracker.Changed(pod, seen)), "")
	pod.ResourceVersion, pod.Status.Phase = "3", corev1.PodRunning
	equal(t, "started", told(tracker.Changed(pod, seen)), "a status@3")
	pod.ResourceVersion, pod.Status.Phase = "4", corev1.PodFailed
	equal(t, "deleted", told(tracker.Deleted(pod, seen)), "a status@4, a gone@4")

	node := &corev1.Node{ObjectMeta: metaOf("", "n", 5), Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: "Ready"}}}}
	equal(t, "node", told(tracker.Changed(node, seen)), "n node@5")
	node.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(second(9))
	equal(t, "heartbeat", told(tracker.Changed(node, seen)), "")

	deployment := &appsv1.Deployment{ObjectMeta: metaOf("shop", "d", 6)}
	equal(t, "workload", told(tracker.Changed(deployment, seen)), "d workload@6")
	deployment.Status.ReadyReplicas = 3
	deployment.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue}}
	equal(t, "its counts", told(tracker.Changed(deployment, seen)), "d workload@6")
	progress := &deployment.Status.Conditions[0]
	progress.LastUpdateTime, progress.Message = metav1.NewTime(second(9)), "is progressing"
	deployment.Status.ObservedGeneration++
	equal(t, "the same, said again", told(tracker.Changed(deployment, seen)), "")
	progress.Status = corev1.ConditionFalse
	equal(t, "stuck", told(tracker.Changed(deployment, seen)), "d workload@6")

	event := &corev1.Event{ObjectMeta: metaOf("shop", "e", 7), InvolvedObject: corev1.ObjectReference{Kind: observation.PodKind, Name: "a"}}
	equal(t, "event", told(tracker.Changed(event, seen)), "a event@7")
	equal(t, "expired", told(tracker.Deleted(event, seen)), "")
}

func TestASpecThatWasToldIsNotOverwrittenByLaterPods(t *testing.T) {
	tracker, seen := NewTracker("c"), observation.At(epoch)
	large := probedPod("shop", "large", 1)
	large.Spec.Containers = append(large.Spec.Containers, corev1.Container{Name: "proxy", StartupProbe: &corev1.Probe{PeriodSeconds: 7}})
	large.Spec.Containers[0].LivenessProbe.Exec = &corev1.ExecAction{Command: []string{"true"}}
	small := probedPod("shop", "small", 2)
	small.Spec.Containers[0].ReadinessProbe = nil

	first := tracker.Changed(large, seen)
	tracker.Changed(large, seen) // its spec is not new, and so is spare
	second := tracker.Changed(small, seen)
	tracker.Changed(large, seen)
	equal(t, "the first spec", first[0].PodSpec, PodSpecOf(large))
	equal(t, "the one made in spare memory", second[0].PodSpec, PodSpecOf(small))
}

func TestEndpointsAreToldByMember(t *testing.T) {
	tracker, seen := NewTracker("c"), observation.At(epoch)
	equal(t, "added", told(tracker.Changed(sliceOf(1, map[string]bool{"a": true, "b": false, "c": true}), seen)), "a ready@1, b not-ready@1, c ready@1")
	last := sliceOf(2, map[string]bool{"a": true, "b": true})
	equal(t, "changed", told(tracker.Changed(last, seen)), "b ready@2, c absent@2")
	equal(t, "deleted", told(tracker.Deleted(last, seen)), "a absent@3, b absent@3")

	//nolint:staticcheck // the legacy form is the point
	legacy := &corev1.Endpoints{ObjectMeta: metaOf("shop", "db", 4), Subsets: []corev1.EndpointSubset{{
		Addresses:         []corev1.EndpointAddress{{IP: "10.0.0.9"}},
		NotReadyAddresses: []corev1.EndpointAddress{{TargetRef: &corev1.ObjectReference{Kind: observation.PodKind, Name: "a"}}},
	}}}
	equal(t, "legacy", told(tracker.Changed(legacy, seen)), "a not-ready@4, db ready@4")
}

func TestListAfterRestoreTellsOnlyTheDifference(t *testing.T) {
	first, restarted, seen := NewTracker("c"), NewTracker("c"), observation.At(epoch)
	stored := first.Changed(sliceOf(9, map[string]bool{"kept": true}), seen)
	for _, pod := range []*corev1.Pod{probedPod("shop", "kept", 1), probedPod("shop", "lost", 2), probedPod("other", "apart", 3)} {
		stored = append(stored, first.Changed(pod, seen)...)
	}
	for _, o := range stored {
		restarted.Restore(o)
	}

	restarted.BeginList(observation.PodsResource, "shop")
	restarted.BeginList(observation.SlicesResource, "")
	equal(t, "unchanged", told(restarted.Changed(probedPod("shop", "kept", 1), seen)), "")
	equal(t, "pods", told(restarted.EndList(observation.PodsResource, "shop", seen)), "lost vanished@3")
	equal(t, "slices", told(restarted.EndList(observation.SlicesResource, "", seen)), "kept absent@10")
	equal(t, "an end with no beginning", told(restarted.EndList(observation.PodsResource, "", seen)), "")
}

func BenchmarkPodChanged(b *testing.B) {
	tracker, pod := NewTracker("c"), probedPod("shop", "a", 1)
	pod.Labels = map[string]string{"app": "a", "team": "shop", "tier": "backend"}
	pod.Status.Conditions = make([]corev1.PodCondition, 5)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app"}}
	b.ReportAllocs()
	for b.Loop() {
		pod.Status.ContainerStatuses[0].RestartCount++
		tracker.Changed(pod, observation.At(epoch))
	}
}

func BenchmarkMemoryPerPod(b *testing.B) {
	const pods = 150_000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		before, tracker := heap(), NewTracker("c")
		for i := range pods {
			tracker.Changed(probedPod("shop", fmt.Sprintf("checkout-7d9f8c6b5d-%012d", i), i), observation.At(epoch))
		}
		b.ReportMetric((heap()-before)/pods, "B/pod")
		runtime.KeepAlive(tracker)
	}
}
