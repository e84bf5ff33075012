package recording

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
	"podline/internal/observation/kube/kubetest"
)

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// A field that the converter reads and the writer drops would make a recording
// differ from a live watch.
func TestAllowedFieldsGiveTheSameObservations(t *testing.T) {
	for object := range kubetest.RandomObjects(20) {
		want := kubetest.Observe(object)
		if lost := cmp.Diff(want, kubetest.Observe(allowed(object))); lost != "" {
			t.Fatalf("a recording of a %T loses a field; is its path in observation/kube/kept.go?\n%s", object, lost)
		}
	}
}

func TestSecretsStayOut(t *testing.T) {
	const canary = "canary"
	get := &corev1.HTTPGetAction{Path: "/z?key=" + canary, HTTPHeaders: []corev1.HTTPHeader{{Name: "Authorization", Value: canary}}}
	spec := corev1.PodSpec{Containers: []corev1.Container{{
		Name: "app", Command: []string{canary}, Args: []string{canary}, Env: []corev1.EnvVar{{Name: "KEY", Value: canary}},
		LivenessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}},
		Lifecycle:     &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{canary}}}},
	}}}
	pod, deployment := &corev1.Pod{Spec: spec}, &appsv1.Deployment{}
	pod.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: canary}
	deployment.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: spec}
	event := &corev1.Event{InvolvedObject: corev1.ObjectReference{Kind: "Pod"}, Message: `Get "http://10.0.0.1/z?key=` + canary + `": EOF`}

	var out bytes.Buffer
	w := NewWriter(&out, "c", []string{"shop"}, noon)
	for _, object := range []runtime.Object{pod, deployment, event} {
		w.Notified(watch.Added, object, observation.At(noon))
	}
	w.Scraped("node", []byte(`prober_probe_duration_seconds_sum{namespace="shop",pod="canary"} 1
prober_probe_total{namespace="other",pod="canary"} 2
prober_probe_total{namespace="shop",pod="web"} 3
`), noon)
	if text := out.String(); strings.Contains(text, canary) || strings.Count(text, "\n") != 5 || !strings.Contains(text, `pod=\"web\"} 3`) {
		t.Errorf("wrote:\n%s", text)
	}
}

type fullDisk struct{}

var errFull = errors.New("no space")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestWriteErrorStopsTheCollector(t *testing.T) {
	if err := NewWriter(fullDisk{}, "c", nil, noon).Append(t.Context(), observation.Batch{}); !errors.Is(err, errFull) {
		t.Errorf("Append returned %v", err)
	}
}
