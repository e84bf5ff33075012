// Package manifest decodes Kubernetes objects from JSON and YAML, and recovers
// what it can from fragments and from YAML whose indentation was lost.
package manifest

import (
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/observation/kube"
)

// kinds holds today's type for each kind. Older API versions, such as
// extensions/v1beta1, spell the fields that Podline keeps the same way.
var kinds = func() map[string]reflect.Type {
	types := map[string]reflect.Type{
		"Endpoints": reflect.TypeFor[corev1.Endpoints](), //nolint:staticcheck // old clusters have nothing newer
	}
	for _, row := range kube.Converters {
		types[row.Name] = row.Type
	}
	return types
}()

// typeOf returns nil for a general kind, which includes
// namesakes in other groups, such as Knative's Service.
func typeOf(meta metav1.TypeMeta) reflect.Type {
	group, _, _ := strings.Cut(meta.APIVersion, "/")
	row := kube.ConverterNamed(meta.Kind)
	switch {
	case group == eventsv1.GroupName && meta.Kind == "Event":
		return reflect.TypeFor[eventsv1.Event]()
	case strings.Contains(group, ".") && (row == nil || group != row.Group):
		return nil
	}
	return kinds[meta.Kind]
}

// Decode returns the object that data holds as JSON, or nil if Podline does not
// follow its kind.
func Decode(data []byte) (runtime.Object, error) {
	meta, err := typeMetaOf(data)
	if err != nil {
		return nil, err
	}
	return decodeAs(typeOf(meta), data)
}

// typeMetaOf reads no further than it must, which is seldom past the second member.
func typeMetaOf(data []byte) (metav1.TypeMeta, error) {
	var meta metav1.TypeMeta
	err := Unmarshal(data[:min(len(data), 80)], &meta)
	if err != nil && (meta.Kind == "" || meta.APIVersion == "") {
		return meta, Unmarshal(data, &meta)
	}
	return meta, nil
}

// lenient accepts what the API server's own decoder does.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Unmarshal is that of encoding/json's second version, which takes a third of the time of the first.
func Unmarshal(data []byte, into any) error { return json.Unmarshal(data, into, lenient) }

func decodeAs(kind reflect.Type, data []byte) (runtime.Object, error) {
	if kind == nil {
		return nil, nil
	}
	object := reflect.New(kind).Interface().(runtime.Object)
	if err := Unmarshal(data, object); err != nil {
		return nil, err
	}
	return object, nil
}
