package manifest

import (
	"encoding/json"
	"slices"
	"strings"
)

// An origin is a place in an object at which a fragment may begin.
type origin struct{ kind, path string }

// origins are in order of preference, for a fragment that fits several.
var origins = []origin{
	{"Pod", ""},
	{"Pod", "spec.containers"},
	{"Pod", "status"},
	{"Pod", "status.containerStatuses"},
	{"Pod", "status.conditions"},
	{"Pod", "status.containerStatuses.state.terminated"},
	{"Deployment", ""},
	{"Deployment", "status.conditions"},
	{"Job", ""},
	{"CronJob", ""},
	{"StatefulSet", ""},
	{"DaemonSet", ""},
	{"Service", ""},
	{"Endpoints", ""},
	{"EndpointSlice", ""},
	{"Node", ""},
	{"Node", "status.conditions"},
	{"Event", ""},
}

// sampled is how many of a fragment's entries decide its origin.
const sampled = 300

// salvage makes an object of entries that are not a valid one, and returns the
// lines that have no place in it. An empty kind is worked out from the fields.
func salvage(entries []entry, kind string) (object Object, unread []int) {
	from := origin{kind: kind}
	if kind == "" {
		from = likeliestOrigin(entries[:min(len(entries), sampled)])
	}
	if kinds[from.kind] == nil {
		return Object{}, nil
	}
	o := outlineOf(entries, from)
	if kind == "" && !o.convincing() {
		return Object{}, nil
	}
	data, err := json.Marshal(o.root)
	if err != nil {
		return Object{}, nil
	}
	value, err := decodeAs(kinds[from.kind], data)
	if err != nil {
		return Object{}, nil
	}
	// JSON only gets here broken, so it may have been cut short.
	isCut := func(e entry) bool { return e.elided || strings.HasPrefix(e.raw, `"`) && e.key != "" }
	whole := kind != "" && len(o.unread) == 0 && !slices.ContainsFunc(entries, isCut)
	return Object{Value: value, Kind: from.kind, JSON: data, Partial: !whole}, o.unread
}

// jobConditions tell a Job's conditions from a pod's, which have the same fields.
var jobConditions = []string{"Complete", "Failed", "FailureTarget", "SuccessCriteriaMet", "Suspended"}

func likeliestOrigin(entries []entry) origin {
	candidates := origins
	if slices.ContainsFunc(entries, func(e entry) bool {
		return e.key == "type" && len(e.value) > 0 && slices.Contains(jobConditions, unquote(e.value[0]))
	}) {
		candidates = []origin{{"Job", ""}, {"Job", "status.conditions"}}
	}
	var best origin
	bestFit := 0
	for _, candidate := range candidates {
		o := outlineOf(entries, candidate)
		if fit := 3*len(o.placed) - o.leaps; fit > bestFit {
			best, bestFit = candidate, fit
		}
	}
	return best
}

// convincing tells a fragment from prose or another program's settings, which
// may well have a "name:" or a "status:", but hardly a "livenessProbe:".
func (o *outline) convincing() bool {
	camelCase := func(key string) bool { return key != strings.ToLower(key) && IsField(key) }
	return slices.ContainsFunc(o.placed, camelCase) || len(o.placed) >= 3 && len(o.unread) == 0
}
