package manifest

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// An outline rebuilds an object from entries whose indentation cannot be
// trusted. Each key goes to the innermost open field whose type has a place for
// it, so the API's schema does the work, and indentation only settles doubts.
type outline struct {
	root map[string]any
	open []*frame // outermost first
	flat bool     // no line is indented

	placed []string // keys
	unread []int    // lines
	leaps  int      // keys whose parents the text left out
}

// A frame is a struct, map or list that may still get entries.
type frame struct {
	key    string // empty for an element of a list
	kind   reflect.Type
	fields map[string]any
	list   *[]any
	given  map[string]bool // keys that the text has set

	keyIndent   int
	childIndent int // -1 until it has a child
}

func outlineOf(entries []entry, from origin) *outline {
	root := newFrame(kinds[from.kind], nil, -1)
	o := &outline{root: root.fields, open: []*frame{root}, flat: true}
	if from.path != "" {
		o.descend(strings.Split(from.path, "."), false)
	}
	for _, e := range entries {
		o.flat = o.flat && (e.item || e.elided || e.indent == entries[0].indent || entries[0].item && e.indent < entries[0].indent)
	}

	for i := 0; i < len(entries); i++ {
		e, next := entries[i], entry{}
		if i+1 < len(entries) {
			next = entries[i+1]
		}
		if e.elided || o.place(e, next) {
			continue
		}
		o.unread = append(o.unread, e.line)
		for !o.flat && len(e.value) == 0 && i+1 < len(entries) && entries[i+1].indent > e.indent {
			i++ // what lies below an unknown key is unknown too
			o.unread = append(o.unread, entries[i].line)
		}
	}
	return o
}

func newFrame(kind reflect.Type, existing any, keyIndent int) *frame {
	f := &frame{kind: kind, given: map[string]bool{}, keyIndent: keyIndent, childIndent: -1}
	if kind.Kind() == reflect.Slice {
		if f.list, _ = existing.(*[]any); f.list == nil {
			f.list = &[]any{}
		}
	} else if f.fields, _ = existing.(map[string]any); f.fields == nil {
		f.fields = map[string]any{}
	}
	return f
}

func (o *outline) top() *frame { return o.open[len(o.open)-1] }

func (o *outline) place(e, next entry) bool {
	if e.item && o.placeWord(e) {
		return true
	}
	if e.key == "" {
		return false
	}
	stillOpen := func(f *frame) bool { return f.childIndent <= e.indent || o.flat }
	// In flat text "- name:" could begin a port or the next container. The key after it tells.
	fitsNext := func(f *frame) bool {
		return stillOpen(f) && (!e.item || next.item || f.list != nil && has(f.kind.Elem(), next))
	}
	for _, suits := range []func(*frame) bool{fitsNext, stillOpen, func(*frame) bool { return true }} {
		for i, f := range slices.Backward(o.open) {
			if suits(f) && o.takes(i, e) {
				o.open = o.open[:i+1]
				return o.set(e)
			}
		}
	}
	return o.leap(e)
}

// placeWord adds an item to a list of scalars, such as a command.
func (o *outline) placeWord(e entry) bool {
	f := o.top()
	if f.list == nil || !isScalar(f.kind.Elem()) {
		return false
	}
	if e.key != "" {
		if IsField(e.key) {
			return false
		}
		e.value = []string{e.raw}
	}
	value, ok := valueOf(e.value, f.kind.Elem())
	if ok {
		*f.list = append(*f.list, value)
	}
	return ok
}

// podLevel keys exist on containers or probes too, but are seldom meant there.
var podLevel = []string{"restartPolicy", "terminationGracePeriodSeconds"}

// takes reports whether the open frame at index i has a place for e.
func (o *outline) takes(i int, e entry) bool {
	f := o.open[i]
	switch {
	case f.list != nil:
		return (e.item || len(*f.list) == 0) && has(f.kind.Elem(), e)
	case e.item && len(f.given) > 0, f.given[e.key]:
		return false
	case f.kind.Kind() == reflect.Map:
		if e.item || len(e.value) == 0 {
			return false
		}
		wantedOutside := func(outer *frame) bool { return has(outer.kind, e) && !outer.given[e.key] }
		return e.indent > f.keyIndent || len(f.given) == 0 || !slices.ContainsFunc(o.open[:i], wantedOutside)
	case o.flat && slices.Contains(podLevel, e.key) && f.kind != reflect.TypeFor[corev1.PodSpec]():
		return i > 0 && o.open[i-1].key == "initContainers" && has(f.kind, e) // which makes it a sidecar
	}
	return has(f.kind, e)
}

// has reports whether a struct has a field of e's name and shape.
func has(kind reflect.Type, e entry) bool {
	field := schema()[kind][e.key]
	switch {
	case field == nil:
		return false
	case len(e.value) == 0:
		return !isScalar(field)
	}
	return isScalar(field) || e.value[0] == "null" || strings.ContainsAny(e.value[0][:1], "[{#&")
}

// set puts e in the innermost frame, and opens e's own if it has children.
func (o *outline) set(e entry) bool {
	if f := o.top(); f.list != nil {
		f.childIndent = e.indent
		o.openElement(true)
	}
	f := o.top()
	if f.childIndent < 0 {
		f.childIndent = e.indent
	}
	f.given[e.key] = true
	kind := schema()[f.kind][e.key]
	if f.kind.Kind() == reflect.Map {
		kind = f.kind.Elem()
	}

	if !isScalar(kind) && (len(e.value) == 0 || strings.ContainsAny(e.value[0][:1], "#&")) {
		o.openField(e.key, kind, e.indent)
	} else if value, ok := valueOf(e.value, kind); ok {
		f.fields[e.key] = value
	} else {
		return false
	}
	o.placed = append(o.placed, e.key)
	return true
}

func (o *outline) openField(key string, kind reflect.Type, indent int) {
	parent := o.top()
	child := newFrame(kind, parent.fields[key], indent)
	child.key = key
	if parent.fields[key] = child.fields; child.list != nil {
		parent.fields[key] = child.list
	}
	o.open = append(o.open, child)
}

// openElement opens a new element of the innermost list, or else its last one again.
func (o *outline) openElement(fresh bool) {
	list := o.top()
	if n := len(*list.list); n == 0 || fresh && len((*list.list)[n-1].(map[string]any)) > 0 {
		*list.list = append(*list.list, map[string]any{})
	}
	o.open = append(o.open, newFrame(list.kind.Elem(), (*list.list)[len(*list.list)-1], list.keyIndent))
}

// implied are the fields that people leave out when they paste what lies below them.
var implied = []string{
	"spec", "template", "jobTemplate", "containers", "strategy", "rollingUpdate", "subsets", "metadata",
	"status", "containerStatuses", "conditions", "state", "terminated",
}

// leap places e below fields that the text does not show.
func (o *outline) leap(e entry) bool {
	for i, f := range slices.Backward(o.open) {
		if path := pathTo(f.kind, e); path != nil {
			repeats := slices.ContainsFunc(o.open[i+1:], func(f *frame) bool { return f.given[e.key] })
			o.open = o.open[:i+1]
			o.descend(path, e.item || repeats)
			o.leaps++
			return o.set(e)
		}
	}
	return false
}

// pathTo returns the shortest path of implied fields from a struct to one that has e's key.
func pathTo(from reflect.Type, e entry) []string {
	type place struct {
		kind reflect.Type
		path []string
	}
	for queue := []place{{kind: from}}; len(queue) > 0; queue = queue[1:] {
		for _, key := range implied {
			kind := schema()[queue[0].kind][key]
			if kind == nil {
				continue
			}
			isList := kind.Kind() == reflect.Slice
			if isList {
				kind = kind.Elem()
			}
			next := place{kind, append(slices.Clone(queue[0].path), key)}
			if has(kind, e) && (isList || !e.item) {
				return next.path
			}
			queue = append(queue, next)
		}
	}
	return nil
}

func (o *outline) descend(path []string, fresh bool) {
	for _, key := range path {
		o.openField(key, schema()[o.top().kind][key], -1)
		if o.top().list != nil {
			o.openElement(fresh)
		}
	}
}
