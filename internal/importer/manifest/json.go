package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/importer/budget"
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
	// Problem says why a whole object is not valid. Value is then what could be salvaged, and may be nil.
	Problem string
}

// envelope has the members of a list and of a watch notification.
type envelope struct {
	metav1.TypeMeta
	Items  part   `json:"items"`
	Type   string `json:"type"`
	Object part   `json:"object"`
}

// A part is a piece of the JSON that was given to Unmarshal. Unlike a
// json.RawMessage it is no copy, which for a list would be most of the input.
type part []byte

func (p *part) UnmarshalJSON(data []byte) error {
	*p = data
	return nil
}

// JSON passes found the objects in one valid JSON value: an object, a list, an
// array, a watch notification, or a part of an object. For an item of a list that
// is no object, it passes one without a Value.
func JSON(data []byte, found func(Object) error) error {
	return objectsIn(data, metav1.TypeMeta{}, found)
}

// objectsIn is JSON for what may be an item of a typed list, which has the implied kind.
func objectsIn(data []byte, implied metav1.TypeMeta, found func(Object) error) error {
	var outer envelope
	if bytes.HasPrefix(data, []byte("[")) {
		outer.Items = data
	} else if !decodes(data, &outer) {
		return nil
	}

	if bytes.HasPrefix(outer.Items, []byte("[")) {
		return items(outer, found)
	}
	if err := budget.CheckJSON(data); err != nil {
		return err
	}
	if outer.Object == nil || outer.Kind != "" {
		return found(single(data, cmp.Or(outer.TypeMeta, implied)))
	}
	object := single(outer.Object, metav1.TypeMeta{})
	object.Deleted = outer.Type == "DELETED"
	return found(object)
}

func decodes(data []byte, into any) bool { return Unmarshal(data, into) == nil }

func items(list envelope, found func(Object) error) error {
	// The API leaves the kind out of the items of a typed list, such as PodList.
	implied := metav1.TypeMeta{APIVersion: list.APIVersion, Kind: strings.TrimSuffix(list.Kind, "List")}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(list.Items), lenient)
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != ']' {
		item, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if err := budget.CheckJSON(item); err != nil {
			return err
		}
		if err := found(single(item, implied)); err != nil {
			return err
		}
	}
	return nil
}

func single(data []byte, meta metav1.TypeMeta) Object {
	if meta.Kind == "" && !decodes(data, &meta) {
		return Object{}
	}
	if meta.Kind == "" {
		meta.Kind = kindOfWhole(fieldsIn(data))
	}
	kind := typeOf(meta)
	if kind == nil && meta.Kind != "" {
		return general(fieldsIn(data), meta)
	}
	value, err := decodeAs(kind, data)
	if value != nil {
		return Object{Value: value, Kind: meta.Kind, JSON: data}
	}
	var indented bytes.Buffer
	if json.Indent(&indented, data, "", "") != nil {
		return Object{}
	}
	entries := entriesOf(strings.Split(indented.String(), "\n"))
	declared := cmp.Or(meta.Kind, declaredKind(entries))
	if declared == "" && isOfGeneralKind(entries) {
		return salvageGeneral([]string{string(data)}, entries, "")
	}
	object, unread := salvage(entries, declared)
	if err != nil {
		object.Partial = len(unread) > 0
		if object.Partial || !object.wasStored() {
			object.Problem = problemOf(meta.Kind, err)
		}
	}
	return object
}

// problemOf names the field that could not be decoded. It leaves out the value, which may be secret.
func problemOf(kind string, err error) string {
	wrong, ok := errors.AsType[*jsonv2.SemanticError](err)
	if !ok {
		return "this " + kind + " is not valid"
	}
	field := strings.Join(slices.Collect(wrong.JSONPointer.Tokens()), ".")
	if wrong.JSONKind == '"' && wrong.GoType != nil && wrong.GoType.Kind() != reflect.Struct {
		return fmt.Sprintf("this %s has text in %.200s, which takes none", kind, field)
	}
	return fmt.Sprintf("this %s has a value in %.200s that Kubernetes does not take", kind, field)
}

// wasStored reports whether it comes from an API server. Then it was valid, until some tool rewrote or scrubbed a value.
func (o Object) wasStored() bool {
	meta, ok := o.Value.(metav1.Object)
	return ok && meta.GetCreationTimestamp().Unix() > 0
}
