package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// An Object is a Kubernetes object as a text showed it.
type Object struct {
	Value runtime.Object
	Kind  string

	// JSON holds the fields that were shown, to tell a zero from a field left out.
	JSON []byte

	// Partial marks a fragment, or a manifest with parts cut out.
	Partial bool

	// Deleted marks the last state in a watch stream.
	Deleted bool
}

// envelope has the members of a list and of a watch notification.
type envelope struct {
	metav1.TypeMeta
	Items  []json.RawMessage `json:"items"`
	Type   string            `json:"type"`
	Object json.RawMessage   `json:"object"`
}

// JSON returns the objects in one valid JSON value: an object, a list, an
// array, a watch notification, or a part of an object.
func JSON(data []byte) []Object {
	var outer envelope
	if bytes.HasPrefix(data, []byte("[")) {
		_ = json.Unmarshal(data, &outer.Items) // valid JSON, so it cannot fail
	} else if json.Unmarshal(data, &outer) != nil {
		return nil
	}

	switch {
	case outer.Items != nil:
		return items(outer)
	case outer.Object != nil && outer.Kind == "":
		objects := single(outer.Object, metav1.TypeMeta{})
		for i := range objects {
			objects[i].Deleted = outer.Type == "DELETED"
		}
		return objects
	}
	return single(data, outer.TypeMeta)
}

func items(list envelope) []Object {
	// The API leaves the kind out of the items of a typed list, such as PodList.
	implied := metav1.TypeMeta{APIVersion: list.APIVersion, Kind: strings.TrimSuffix(list.Kind, "List")}
	var objects []Object
	for _, item := range list.Items {
		objects = append(objects, single(item, implied)...)
	}
	return objects
}

func single(data []byte, meta metav1.TypeMeta) []Object {
	if meta.Kind == "" && json.Unmarshal(data, &meta) != nil {
		return nil
	}
	kind := typeOf(meta)
	if kind == nil && meta.Kind != "" {
		return nil
	}
	if value, err := decodeAs(kind, data); value != nil && err == nil {
		return []Object{{Value: value, Kind: meta.Kind, JSON: data}}
	}

	var lines bytes.Buffer
	if json.Indent(&lines, data, "", "") != nil {
		return nil
	}
	entries := entriesOf(strings.Split(lines.String(), "\n"))
	if object, _, ok := salvage(entries, cmp.Or(meta.Kind, declaredKind(entries))); ok {
		return []Object{object}
	}
	return nil
}
