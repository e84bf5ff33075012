package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"podline/internal/observation"
)

// This file reads an object of any kind, by the conventions of the API. Its spec is never kept.

// Bounds on what is kept of one object.
const (
	mostConditions = 40
	mostFields     = 30
	mostRelations  = 200
	deepestStatus  = 4
	longestPhase   = 80
)

// A tree is a part of an object, as JSON decodes it. What is missing or of another type reads as empty.
type tree map[string]any

func (t tree) value(path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(t, strings.Split(path, ".")...)
	return value
}

func (t tree) at(path string) tree {
	inner, _ := t.value(path).(map[string]any)
	return inner
}

func (t tree) text(path string) string { return scalarText(t.value(path)) }

func (t tree) list(path string) []any {
	items, _ := t.value(path).([]any)
	return items
}

func (t tree) each(path string) []tree { return treesIn(t.value(path)) }

// treesIn returns the maps in a list, or the value itself if it is one.
func treesIn(value any) []tree {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	var trees []tree
	for _, item := range items {
		if inner, ok := item.(map[string]any); ok {
			trees = append(trees, inner)
		}
	}
	return trees
}

func scalarText(value any) string {
	switch value := value.(type) {
	case string, bool, int64:
		return fmt.Sprint(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return ""
}

// ObjectOf returns the Ref of an object of a general kind, and what is kept of it.
func ObjectOf(from *unstructured.Unstructured) (observation.Ref, *observation.State) {
	object := tree(from.Object)
	ref := RefOf(cmp.Or(observation.KindIn(from.GetAPIVersion(), from.GetKind()), observation.UnnamedKind), from)
	state := &observation.State{
		Created: observation.At(instantOf(from.GetCreationTimestamp())),
		Labels:  nilIfEmpty(from.GetLabels()),
		Group:   from.GroupVersionKind().Group,
		Fields:  map[string]string{},
	}
	readStatus(state, object.at("status"), "", 1)
	if len(state.Conditions)+len(state.Fields) == 0 && !isBlank(object["status"]) && readers[ref.Kind] == nil {
		state.Fields[observation.UnreadField] = "true"
	}
	readMetadata(state, from)
	if read := readers[ref.Kind]; read != nil {
		read(state, object)
	}
	maps.DeleteFunc(state.Fields, func(_, value string) bool { return value == "" })
	state.Fields = nilIfEmpty(state.Fields)
	state.Relations = state.Relations[:min(len(state.Relations), mostRelations)]
	return ref, state
}

func readMetadata(state *observation.State, from *unstructured.Unstructured) {
	object := tree(from.Object)
	state.Fields[observation.GenerationField] = object.text("metadata.generation")
	observed, err := strconv.ParseInt(object.text("status.observedGeneration"), 10, 64)
	if err == nil && observed > 0 && observed < from.GetGeneration() {
		state.Fields[observation.BehindField] = strconv.FormatInt(observed, 10)
	}
	if deleted := from.GetDeletionTimestamp(); deleted != nil {
		state.Fields[observation.DeletionField] = deleted.UTC().Format(time.RFC3339)
		state.Fields[observation.FinalizersField] = strings.Join(from.GetFinalizers(), ",")
	}
	for _, owner := range from.GetOwnerReferences() {
		relate(state, observation.Relation{Verb: observation.OwnedBy, Kind: observation.KindIn(owner.APIVersion, owner.Kind), Name: owner.Name})
	}
}

func relate(state *observation.State, relation observation.Relation) {
	if len(state.Relations) <= mostRelations && !slices.Contains(state.Relations, relation) {
		state.Relations = append(state.Relations, relation)
	}
}

// isBlank is true of the empty status that tools leave in a manifest.
func isBlank(value any) bool {
	isFilled := func(inner any) bool { return !isBlank(inner) }
	switch value := value.(type) {
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(value)), isFilled)
	case []any:
		return !slices.ContainsFunc(value, isFilled)
	}
	return slices.Contains([]string{"", "0"}, scalarText(value))
}

var (
	phaseKey = regexp.MustCompile(`^(?:phase|state|status|health|result|compliant)$|[a-z](?:Phase|State|Status|Health)$`)
	flagKey  = regexp.MustCompile(`^(?:ready|readyToUse|healthy|available)$`)
	errorKey = regexp.MustCompile(`^(?:error|errorMessage|errorDescription|errorReason|failureMessage|failureReason|message|reason|phaseReason)$`)
	// pastKey is a part of a status that tells of another time than now, or holds what a user put there.
	pastKey = regexp.MustCompile(`(?i)^(?:last|previous|desired|target|outputs?$|atProvider$|spec$)|history`)
)

// IsStatusKey reports whether a field of that name is kept of a status.
func IsStatusKey(key string) bool {
	return !pastKey.MatchString(key) && (phaseKey.MatchString(key) || flagKey.MatchString(key) || errorKey.MatchString(key))
}

// readStatus takes the conditions and phases at any depth, and the errors that lie in no list.
func readStatus(state *observation.State, status tree, path string, depth int) {
	for _, condition := range status.each("conditions") {
		keepCondition(state, condition, strings.TrimSuffix(path, "."))
	}
	for _, key := range slices.Sorted(maps.Keys(status)) {
		if key == "conditions" || pastKey.MatchString(key) || len(key) > longestPhase {
			continue
		}
		switch {
		case len(state.Fields) >= mostFields:
		case strings.Contains(path, "["):
			addPhaseOfItem(state, path, key, status[key])
		default:
			addStatusField(state, path, key, status[key])
		}
		if depth == deepestStatus {
			continue
		}
		_, isList := status[key].([]any)
		for i, inner := range treesIn(status[key]) {
			step := key
			if isList {
				step += "[" + cmp.Or(inner.text("name"), inner.text("parentRef.name"), strconv.Itoa(i)) + "]"
			}
			readStatus(state, inner, path+step+".", depth+1)
		}
	}
}

func addStatusField(state *observation.State, path, key string, value any) {
	text, isText := value.(string)
	_, isFlag := value.(bool)
	switch {
	case isText && text != "" && errorKey.MatchString(key):
		state.Fields[observation.StatusPrefix+path+key] = observation.Message(text)
	case isText && text != "" && len(text) <= longestPhase && phaseKey.MatchString(key), isFlag && flagKey.MatchString(key):
		state.Fields[observation.StatusPrefix+path+key] = observation.Message(scalarText(value))
	}
}

var itemName = regexp.MustCompile(`\[[^\]]*\]`)

// addPhaseOfItem keeps the phases of all a list's items in one field, such as "status.members[].phase": "Ready,Failed".
func addPhaseOfItem(state *observation.State, path, key string, value any) {
	text, _ := value.(string)
	field := observation.StatusPrefix + itemName.ReplaceAllString(path, "[]") + key
	known := strings.FieldsFunc(state.Fields[field], func(r rune) bool { return r == ',' })
	if text != "" && len(state.Fields[field])+len(text) <= longestPhase && phaseKey.MatchString(key) && !slices.Contains(known, text) {
		state.Fields[field] = observation.Message(strings.Join(slices.Sorted(slices.Values(append(known, text))), ","))
	}
}

// keepCondition names one below the top after its place, as in "listeners[https]: Programmed".
func keepCondition(state *observation.State, from tree, place string) {
	kind, status := from.text("type"), from.text("status")
	// By convention, a condition of this severity says nothing of whether the object works.
	if kind == "" || status == "" || len(kind) > 4*longestPhase || from.text("severity") == "Info" {
		return
	}
	if place != "" {
		kind = place + ": " + kind
	}
	since, _ := time.Parse(time.RFC3339, from.text("lastTransitionTime")) // zero if it has none
	status = cmp.Or(statuses[strings.ToLower(status)], "Unknown")
	condition := conditionOf(kind, corev1.ConditionStatus(status), metav1.NewTime(since), observation.Message(from.text("reason")), from.text("message"))
	// Some controllers append where they should replace.
	i := slices.IndexFunc(state.Conditions, func(c observation.Condition) bool { return c.Type == kind })
	switch {
	case i < 0 && len(state.Conditions) < mostConditions:
		state.Conditions = append(state.Conditions, condition)
	case i >= 0 && !condition.Since.Before(state.Conditions[i].Since):
		state.Conditions[i] = condition
	}
}

var statuses = map[string]string{"true": "True", "false": "False"}

// decodeInto fills a typed value from a part of an object, and reports whether that fits.
func decodeInto(value, into any) bool {
	data, err := json.Marshal(value)
	return err == nil && json.Unmarshal(data, into) == nil
}
