package recording

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// allowed returns a new object with only the fields from which observations are made.
// Fields are copied in, never cleared, so that those of a later Kubernetes stay out.
func allowed(object runtime.Object) runtime.Object {
	row := kube.ConverterOf(object)
	kept := row.New()
	copyShape(reflect.ValueOf(kept).Elem(), reflect.ValueOf(object).Elem(), row.Recorded)
	return kept
}

func copyShape(to, from reflect.Value, shape kube.Shape) {
	for i := range shape {
		field := &shape[i]
		copyField(to.FieldByIndex(field.Index), from.FieldByIndex(field.Index), field)
	}
	maskSecrets(to)
}

func copyField(to, from reflect.Value, field *kube.Field) {
	switch {
	case field.Inner == nil && field.Keys == nil:
		to.Set(from)
	case from.Kind() == reflect.Struct:
		copyShape(to, from, field.Inner)
	case from.IsNil():
	case from.Kind() == reflect.Pointer:
		to.Set(reflect.New(from.Type().Elem()))
		copyShape(to.Elem(), from.Elem(), field.Inner)
	case from.Kind() == reflect.Map:
		to.Set(reflect.MakeMap(from.Type()))
		for key, value := range from.Seq2() {
			if field.KeepsKey(key.String()) {
				to.SetMapIndex(key, value)
			}
		}
	default:
		copyList(to, from, field)
	}
}

func copyList(to, from reflect.Value, field *kube.Field) {
	for _, item := range from.Seq2() {
		kept := reflect.New(item.Type()).Elem()
		copyShape(kept, item, field.Inner)
		if !kept.IsZero() || !field.DropsEmptyItems() {
			to.Set(reflect.Append(to, kept))
		}
	}
}

// maskSecrets removes what may be a secret from a struct that was
// just copied. A probe keeps its question mark, which shows that it had one.
func maskSecrets(copied reflect.Value) {
	switch kept := copied.Addr().Interface().(type) {
	case *corev1.HTTPGetAction:
		if path, _, hasQuery := strings.Cut(kept.Path, "?"); hasQuery {
			kept.Path = path + "?"
		}
	case *corev1.ExecAction:
		kept.Command = observation.MaskCommand(kept.Command)
	default:
		if message := copied.FieldByName("Message"); message.Kind() == reflect.String {
			message.SetString(observation.Message(message.String()))
		}
	}
}
