package kube_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"podline/internal/observation"
	"podline/internal/observation/kube"
	"podline/internal/observation/kube/kubetest"
)

// notInTheAPI lists the fields that come from pastes, scrapes or the collector, and from no object.
var notInTheAPI = []string{
	"Observation.Usage", "Observation.Series",
	"Observation.Gone", "Observation.ProbeCount", "Observation.Coverage", "Observation.Log",
	"PodSpec.Partial", "Container.Partial", "PodStatus.Listing", "Node.Requested", "Service.NoEndpoints",
	"State.Group", "State.Relations", // of general kinds, which have no converter
}

// noteFields notes, for each field below a value, whether it was ever set.
func noteFields(value reflect.Value, set map[string]bool) {
	switch value = reflect.Indirect(value); {
	case value.Kind() == reflect.Slice:
		for _, item := range value.Seq2() {
			noteFields(item, set)
		}
	case value.Kind() == reflect.Struct && value.Type() != reflect.TypeFor[time.Time]():
		for field, inner := range value.Fields() {
			name := value.Type().Name() + "." + field.Name
			set[name] = set[name] || !inner.IsZero()
			noteFields(inner, set)
		}
	}
}

func TestEveryFieldIsFilled(t *testing.T) {
	set := map[string]bool{}
	for object := range kubetest.RandomObjects(20) {
		noteFields(reflect.ValueOf(kubetest.Observe(object)), set)
	}
	for name, isSet := range set {
		if !isSet && !slices.Contains(notInTheAPI, name) {
			t.Errorf("no converter fills %s; if it waits for a certain value, give kubetest that value", name)
		}
	}
}

func TestEveryKindHasBothItsRows(t *testing.T) {
	for _, kind := range observation.Kinds {
		if kind.Resource != "" && !kind.General && kube.ConverterNamed(kind.Name) == nil {
			t.Errorf("%s has no row in kube.Converters", kind.Name)
		}
	}
	for _, row := range kube.Converters {
		if row.Resource == "" {
			t.Errorf("%s has no row in observation.Kinds", row.Name)
		}
	}
}
