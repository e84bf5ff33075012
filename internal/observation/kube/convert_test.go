package kube

import (
	"reflect"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"podline/internal/observation"
)

var epoch = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestProbeGetsDefaultsAndLosesItsQuery(t *testing.T) {
	get := &corev1.HTTPGetAction{Path: "/z?key=secret", Port: intstr.FromString("web"), Scheme: corev1.URISchemeHTTPS}
	equal(t, "probe", *probeOf(&corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}}),
		observation.Probe{Handler: observation.HTTPSHandler, Port: "web", Path: "/z", Inexact: true,
			PeriodSeconds: 10, TimeoutSeconds: 1, SuccessThreshold: 1, FailureThreshold: 3})
}

func TestPodStatus(t *testing.T) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: second(30)}, DeletionGracePeriodSeconds: new(int64(30))},
		Spec:       corev1.PodSpec{InitContainers: []corev1.Container{{Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}},
		Status: corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{{
			Name: "proxy",
			State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{
				Reason: "CrashLoopBackOff", Message: "back-off 2m40s restarting failed container=proxy pod=a_b(c)",
			}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				Reason: "StartError", ExitCode: 128, StartedAt: metav1.Unix(0, 0), FinishedAt: metav1.NewTime(second(1)),
			}},
		}}},
	}
	status := PodStatusOf(pod)
	proxy := status.Containers[0]
	equal(t, "deletion", status.Deletion.Requested, observation.At(epoch))
	equal(t, "kind", proxy.Kind, observation.SidecarContainer)
	equal(t, "waiting", *proxy.Waiting, observation.Waiting{Reason: "CrashLoopBackOff", BackoffSeconds: 160})
	equal(t, "a run that never started", *proxy.Last, observation.Termination{FinishedAt: second(1), ExitCode: new(int32(128)), Reason: "StartError"})
}

func TestEventOfBothRecorders(t *testing.T) {
	about := corev1.ObjectReference{Kind: observation.PodKind, Namespace: "shop", Name: "web", UID: "u", FieldPath: "spec.initContainers{setup}"}
	series := &eventsv1.EventSeries{Count: 7, LastObservedTime: metav1.NewMicroTime(second(60))}
	for name, test := range map[string]struct {
		event *corev1.Event
		last  time.Time
		count int32
	}{
		"counted": {&corev1.Event{InvolvedObject: about, FirstTimestamp: metav1.NewTime(epoch), LastTimestamp: metav1.NewTime(second(9)), Count: 4}, second(9), 4},
		"single":  {&corev1.Event{InvolvedObject: about, EventTime: metav1.NewMicroTime(epoch.Add(time.Microsecond))}, epoch, 1},
		"series":  {CoreEvent(&eventsv1.Event{Regarding: about, EventTime: metav1.NewMicroTime(epoch), Series: series}), second(60), 7},
	} {
		subject, event := EventOf(test.event)
		equal(t, name, subject, observation.Ref{Kind: observation.PodKind, Namespace: "shop", Name: "web", UID: "u"})
		equal(t, name, *event, observation.Event{Container: "setup", First: observation.At(epoch), Last: observation.At(test.last), Count: test.count})
	}
}
