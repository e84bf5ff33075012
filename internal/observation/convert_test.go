package observation

import (
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var epoch = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestMessage(t *testing.T) {
	equal(t, "query", Message(`Get "http://10.0.0.1:80/z?token=secret": EOF, why?`), `Get "http://10.0.0.1:80/z": EOF, why?`)
	equal(t, "bad bytes", Message("a\xffb"), "a\uFFFDb")
	long := Message(strings.Repeat("é", MaxMessage))
	if len(long) > MaxMessage || !utf8.ValidString(long) || !strings.HasSuffix(long, "é…") || Message(long) != long {
		t.Errorf("a long message became %q", long)
	}
}

func TestProbeGetsDefaultsAndLosesItsQuery(t *testing.T) {
	get := &corev1.HTTPGetAction{Path: "/z?key=secret", Port: intstr.FromString("web"), Scheme: corev1.URISchemeHTTPS}
	equal(t, "probe", *ProbeOf(&corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}}),
		Probe{Handler: HTTPSHandler, Port: "web", Path: "/z", PeriodSeconds: 10, TimeoutSeconds: 1, SuccessThreshold: 1, FailureThreshold: 3})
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
	equal(t, "deletion", status.Deletion.Requested, At(epoch))
	equal(t, "kind", proxy.Kind, SidecarContainer)
	equal(t, "waiting", *proxy.Waiting, Waiting{Reason: "CrashLoopBackOff", BackoffSeconds: 160})
	equal(t, "a run that never started", *proxy.Last, Termination{FinishedAt: second(1), ExitCode: new(int32(128)), Reason: "StartError"})
}

func TestEventOfBothRecorders(t *testing.T) {
	about := corev1.ObjectReference{Kind: PodKind, Namespace: "shop", Name: "web", UID: "u", FieldPath: "spec.initContainers{setup}"}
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
		equal(t, name, subject, Ref{Kind: PodKind, Namespace: "shop", Name: "web", UID: "u"})
		equal(t, name, *event, Event{Container: "setup", First: At(epoch), Last: At(test.last), Count: test.count})
	}
}
