package kube

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/observation"
)

// StateOf returns an object's Ref and what is kept of it, or nil if its kind is not of
// StateClass. A ConfigMap has Fields only if a Key has fingerprinted it.
func StateOf(object runtime.Object) (observation.Ref, *observation.State) {
	row := ConverterOf(object)
	if row == nil || row.Class != observation.StateClass {
		return observation.Ref{}, nil
	}
	meta, value := object.(metav1.Object), reflect.ValueOf(object).Elem()
	state := &observation.State{Created: observation.At(instantOf(meta.GetCreationTimestamp()))}
	if row.keepsLabels() {
		state.Labels = nilIfEmpty(meta.GetLabels())
	} else {
		state.Release, state.Write = releaseOf(meta), writeOf(meta)
	}
	if conditions := valueAt(value, "status.conditions"); conditions.IsValid() {
		for _, condition := range conditions.Seq2() {
			state.Conditions = append(state.Conditions, anyConditionOf(condition))
		}
	}

	found := map[string]string{}
	for _, path := range row.fields {
		addField(found, path, valueAt(value, strings.TrimSuffix(path, ".")))
	}
	if row.private != nil {
		maps.Copy(found, fingerprintsIn(meta.GetAnnotations(), ""))
		state.Hosts = referencesIn(meta.GetAnnotations())
	}
	state.Fields = nilIfEmpty(found)
	return RefOf(row.Name, meta), state
}

// keepsLabels is false for configuration, where a new label would pass for an edit.
func (c *Converter) keepsLabels() bool { return !c.OnlyIfNamed }

// statePaths returns the paths that StateOf reads.
func (c *Converter) statePaths() []string {
	paths := slices.Clone(c.fields)
	if c.keepsLabels() {
		paths = append(paths, "metadata.labels")
	} else {
		paths = append(paths, originPaths...)
	}
	if valueAt(reflect.New(c.Type).Elem(), "status.conditions").IsValid() {
		paths = append(paths, conditionPaths...)
	}
	if c.private != nil {
		paths = append(paths, "metadata.annotations."+fingerprintPrefix+"*", "metadata.annotations."+hostsAnnotation)
	}
	return paths
}

// valueAt returns the value at a path, or the zero Value if there is none.
func valueAt(value reflect.Value, path string) reflect.Value {
	for path != "" {
		value = reflect.Indirect(value)
		if value.Kind() == reflect.Map {
			return value.MapIndex(reflect.ValueOf(path).Convert(value.Type().Key()))
		}
		if value.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		name, rest, _ := strings.Cut(path, ".")
		field, ok := fieldNamed(value.Type(), name)
		if !ok {
			return reflect.Value{}
		}
		value, path = value.FieldByIndex(field.Index), rest
	}
	return value
}

// addField keeps a pointer to an empty value: a claim's class of "" is not the default class.
func addField(found map[string]string, path string, value reflect.Value) {
	switch {
	case !value.IsValid() || value.IsZero():
	case value.Kind() == reflect.Map:
		for key, entry := range value.Seq2() {
			found[path+key.String()] = textOf(entry)
		}
	case value.Kind() != reflect.Slice || value.Len() > 0:
		found[path] = textOf(reflect.Indirect(value))
	}
}

func textOf(value reflect.Value) string {
	switch typed := value.Interface().(type) {
	case resource.Quantity:
		return typed.String()
	case metav1.LabelSelector:
		return selectorText(&typed)
	}
	if value.Kind() != reflect.Slice {
		return fmt.Sprint(value)
	}
	var items []string
	for _, item := range value.Seq2() {
		items = append(items, textOf(item))
	}
	return strings.Join(items, ",")
}

// anyConditionOf reads a condition of any kind. Each has its own type, with the same fields.
func anyConditionOf(condition reflect.Value) observation.Condition {
	text := func(name string) string { return condition.FieldByName(name).String() }
	since, _ := reflect.TypeAssert[metav1.Time](condition.FieldByName("LastTransitionTime"))
	return conditionOf(text("Type"), corev1.ConditionStatus(text("Status")), since, text("Reason"), text("Message"))
}
