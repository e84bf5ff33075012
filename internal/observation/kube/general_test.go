package kube_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"podline/internal/observation"
	"podline/internal/observation/kube"
)

var noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

func gateway(t *testing.T, group, rest string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	text := fmt.Sprintf("---\n{apiVersion: %[1]s/v1, kind: Gateway, metadata: {name: edge, uid: %[1]s, annotations: {a: hunter2}}, %s}", group, rest)
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestOnlyTheConventionsOfAStatusAreKept(t *testing.T) {
	_, state := kube.ObjectOf(gateway(t, "a.example", `spec: {phase: hunter2}, status: {phase: Failed, password: hunter2,
  outputs: {state: hunter2}, message: "cannot reach db://app:hunter2@db"}`))
	kept, err := json.Marshal(state)
	if err != nil || strings.Contains(string(kept), "hunter2") || state.Fields[observation.PhaseField] != "Failed" {
		t.Errorf("it keeps %s, %v", kept, err)
	}
}

func TestAStatusThatChangesEverySecondIsPaced(t *testing.T) {
	const seconds = 3600
	tracker := kube.NewTracker("test")
	var told []observation.Observation
	for i := range seconds {
		at := noon.Add(time.Duration(i) * time.Second)
		told = append(told, tracker.Changed(gateway(t, "a.example", fmt.Sprintf("status: {message: try %d}", i)), observation.At(at))...)
		told = append(told, tracker.Due(at)...)
	}
	told = append(told, tracker.Due(noon.Add(seconds*time.Second+2*time.Minute))...)
	if last := told[len(told)-1].State.Fields["status.message"]; len(told) > 61 || last != fmt.Sprint("try ", seconds-1) {
		t.Errorf("an hour gave %d states, the last with %q", len(told), last)
	}
}

func TestAListClosesOnlyItsOwnGroupsObjects(t *testing.T) {
	tracker := kube.NewTracker("test")
	tracker.Changed(gateway(t, "a.example", ""), observation.At(noon))
	tracker.Changed(gateway(t, "b.example", ""), observation.At(noon))
	list := kube.GeneralList("Gateway", "a.example")
	tracker.BeginList(list, "")
	if ends := tracker.EndList(list, "", observation.At(noon)); len(ends) != 1 || ends[0].Subject.UID != "a.example" || ends[0].Subject.Kind != "Gateway" {
		t.Errorf("it closes %+v", ends)
	}
}

func TestWarningsAreKeptWhateverTheyAreAbout(t *testing.T) {
	for about, want := range map[[3]string]string{
		{"Warning", "certs.example/v1", "Certificate"}: "Certificate: hunter2",
		{"Warning", "serving.example/v1", "Service"}:   "Service.serving.example: hunter2",
		{"Warning", "v1", "Secret"}:                    "Secret: ",
		{"Normal", "coordination.k8s.io/v1", "Lease"}:  "",
	} {
		event := &corev1.Event{Type: about[0], Message: "hunter2", InvolvedObject: corev1.ObjectReference{APIVersion: about[1], Kind: about[2], Name: "x"}}
		var got string
		for _, o := range kube.NewTracker("test").Changed(event, observation.At(noon)) {
			got = o.Subject.Kind + ": " + o.Event.Message
		}
		if got != want {
			t.Errorf("%v gives %q, want %q", about, got, want)
		}
	}
}
