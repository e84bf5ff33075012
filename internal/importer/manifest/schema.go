package manifest

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// schema holds the fields of every struct in the followed kinds, by JSON name.
var schema = sync.OnceValue(func() map[reflect.Type]map[string]reflect.Type {
	structs := map[reflect.Type]map[string]reflect.Type{}
	var add func(t reflect.Type)
	add = func(t reflect.Type) {
		if t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if isScalar(t) || t.Kind() != reflect.Struct || structs[t] != nil {
			return
		}
		structs[t] = fieldsOf(t)
		for _, field := range structs[t] {
			add(field)
		}
	}
	for _, kind := range kinds {
		add(kind)
	}
	return structs
})

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			for name, inlined := range fieldsOf(field.Type) {
				fields[name] = inlined
			}
		case field.Type.Kind() == reflect.Pointer:
			fields[name] = field.Type.Elem()
		default:
			fields[name] = field.Type
		}
	}
	return fields
}

var fieldNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{"items": true, "object": true}
	for _, fields := range schema() {
		for name := range fields {
			names[name] = name != ""
		}
	}
	return names
})

// IsField reports whether some Kubernetes object has a field of that name.
func IsField(name string) bool { return fieldNames()[name] }

func isScalar(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	case reflect.Slice, reflect.Map:
		return false
	default:
		return true
	}
}

var (
	comment       = regexp.MustCompile(`\s+(#|//|<-).*$`)
	leadingNumber = regexp.MustCompile(`^(-?\d+)(?:\.0+)?(?:$|[A-Z ])`)

	// looseTime is a time as Python and other tools write it again: with a space, or no colon in its offset.
	looseTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:[\d.]+) ?(?:(Z)|([+-]\d\d):?(\d\d))$`)
)

// valueOf returns a value as the JSON of type t, and false if it is none.
func valueOf(lines []string, t reflect.Type) (json.RawMessage, bool) {
	text := textOf(lines)
	quoted, _ := json.Marshal(text) // a string always encodes
	readings := []json.RawMessage{quoted}
	switch number := leadingNumber.FindStringSubmatch(text); {
	case text == "null":
		readings = []json.RawMessage{[]byte(text)}
	case t.Kind() == reflect.String:
	case looseTime.MatchString(text):
		standard := strings.TrimSuffix(looseTime.ReplaceAllString(text, "${1}T${2}${3}${4}:${5}"), ":")
		readings = []json.RawMessage{[]byte(strconv.Quote(standard))}
	case number != nil && (number[1] == strings.TrimSuffix(text, ".0") || t.Kind() != reflect.Struct):
		readings = []json.RawMessage{[]byte(number[1]), quoted}
	case t.Kind() == reflect.Bool:
		readings = []json.RawMessage{[]byte(strings.ToLower(text))}
	case !isScalar(t) && text != "" && strings.ContainsAny(text[:1], "[{"):
		flow, _ := utilyaml.ToJSON([]byte("\n--- " + text)) // nil, which fits no type, if it is malformed
		readings = []json.RawMessage{flow}
	}
	for _, reading := range readings {
		if json.Unmarshal(reading, reflect.New(t).Interface()) == nil {
			return reading, true
		}
	}
	return nil, false
}

// textOf joins the lines of a value as YAML does.
func textOf(lines []string) string {
	switch {
	case len(lines) == 0:
		return ""
	case strings.HasPrefix(lines[0], "|"):
		return strings.Join(lines[1:], "\n")
	case strings.HasPrefix(lines[0], ">"):
		return strings.Join(lines[1:], " ")
	}
	return unquote(strings.Join(lines, " "))
}

func unquote(text string) string {
	if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		plain, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		return plain
	}
	if end := strings.LastIndex(text, "'"); end > 0 && text[0] == '\'' {
		return strings.ReplaceAll(text[1:end], "''", "'")
	}
	return comment.ReplaceAllString(text, "")
}
