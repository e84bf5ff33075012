package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"podline/internal/importer/budget"
)

// The limits on one YAML object. Each item of a list is an object of its own,
// and the API server takes none above 3 MiB.
const (
	MaxObjectBytes = 8 << 20 // also once its aliases are expanded
	MaxDepth       = 10000   // the decoders' own limit
)

// The errors for text past a limit.
var (
	ErrTooDeep  = fmt.Errorf("nested more than %d levels deep, which is the limit", MaxDepth)
	ErrTooLarge = fmt.Errorf("a YAML object is larger than the limit of %d MiB, with its aliases expanded", MaxObjectBytes>>20)
)

// A Part is the lines from First up to End, and the objects in them.
type Part struct {
	First, End int
	Objects    []Object

	// Unread holds the lines among them that have no place in the object.
	Unread []int
}

// YAML reads lines that hold one or more objects, or parts of one. It passes
// each object to found as soon as it is read, so that a long list is never held whole.
func YAML(lines []string, found func(Part) error) error {
	starts := append(objectStarts(lines), len(lines))
	var implied metav1.TypeMeta
	for i, first := range starts[:len(starts)-1] {
		end := starts[i+1]
		if !isItem(lines[first]) {
			implied = typeOfItems(lines, starts[i:])
		}
		part, err := readPart(lines[first:end], implied)
		if err != nil {
			return err
		}
		part.First, part.End = first, end
		for j := range part.Unread {
			part.Unread[j] += first
		}
		if err := found(part); err != nil {
			return err
		}
	}
	return nil
}

func isItem(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " "), "- ") }

// typeOfItems returns the type that a list such as a PodList implies for its items. The list begins
// at the first of the starts. Its kind stands after the items where the keys are in order.
func typeOfItems(lines []string, starts []int) metav1.TypeMeta {
	head := lines[starts[0]:starts[1]]
	if strings.TrimSpace(head[len(head)-1]) != "items:" {
		return metav1.TypeMeta{}
	}
	items := slices.IndexFunc(starts[1:], func(i int) bool { return i == len(lines) || !isItem(lines[i]) })
	after := starts[1+items]
	var meta metav1.TypeMeta
	for _, line := range slices.Concat(head, lines[after:min(after+1, len(lines))]) {
		switch key, value := splitKey(strings.TrimSpace(line)); {
		case key == "apiVersion":
			meta.APIVersion = unquote(value)
		case key == "kind" && strings.HasSuffix(value, "List"):
			meta.Kind = strings.TrimSuffix(value, "List")
		}
	}
	return meta
}

func readPart(lines []string, implied metav1.TypeMeta) (Part, error) {
	if !isItem(lines[0]) {
		implied = metav1.TypeMeta{}
	}
	text := strings.Join(lines, "\n")
	if item, ok := strings.CutPrefix(strings.TrimLeft(text, " "), "- "); ok {
		text = strings.Repeat(" ", len(text)-len(item)) + item
	}
	if err := checkSize(text); err != nil {
		return Part{}, err
	}
	var broken bool
	if intact(lines) {
		data, err := utilyaml.ToJSON([]byte(text))
		if err != nil && IsTooDeep(err) {
			return Part{}, ErrTooDeep
		}
		broken = err != nil
		if !broken && (implied.Kind != "" || isWhole(data)) {
			var part Part
			err = objectsIn(data, implied, func(object Object) error {
				if object.Value != nil || object.Problem != "" {
					part.Objects = append(part.Objects, object)
				}
				return nil
			})
			return part, err
		}
	}
	entries := entriesOf(lines)
	kind := cmp.Or(declaredKind(entries), implied.Kind)
	object, unread := salvage(entries, kind)
	if kind != "" && typeOf(metav1.TypeMeta{Kind: kind, APIVersion: declared(entries, "apiVersion")}) == nil || kind == "" && isOfGeneralKind(entries) {
		object, unread = salvageGeneral(lines, entries, kind), nil
	}
	if broken && kind != "" && !strings.HasSuffix(kind, "List") && (len(unread) > 0 || !object.wasStored()) {
		object.Problem = fmt.Sprintf("this %.60s is not valid YAML", kind)
	}
	if object.Value == nil && object.Problem == "" {
		return Part{}, nil
	}
	return Part{Objects: []Object{object}, Unread: unread}, nil
}

// isWhole reports whether JSON says what kind it is, or is all of an object that an API server has stored.
func isWhole(data []byte) bool {
	var outer envelope
	return decodes(data, &outer) && (outer.Kind != "" || outer.Object != nil || kindOfWhole(fieldsIn(data)) != "")
}

// IsTooDeep reports whether a JSON or YAML decoder stopped at MaxDepth.
func IsTooDeep(err error) bool { return strings.Contains(err.Error(), "exceeded max depth") }

// intact reports whether lines look like a whole object with its indentation.
// Without it they may still be valid YAML, but of another meaning.
func intact(lines []string) bool {
	top, _ := splitDash(lines[0])
	var declared, nested bool
	block := -1 // the indentation of the key whose text this is
	for _, line := range lines {
		indent, rest := splitDash(line)
		if block >= 0 && (rest == "" || indentOf(line) > block) {
			continue
		}
		block = -1
		if opensBlock(rest) {
			block = indentOf(line)
		}
		switch {
		case IsElision(rest) || strings.HasPrefix(rest, "{{"):
			return false
		case indent == top:
			declared = declared || strings.HasPrefix(rest, "kind: ") || rest == "object:" || rest == "metadata:"
			nested = nested || strings.HasPrefix(rest, "metadata: {")
		case rest != "" && indent == len(line)-len(rest) && line[indent-min(indent, 2):indent] != "- ":
			nested = true
		}
	}
	return declared && nested
}

func opensBlock(text string) bool {
	text = strings.TrimRight(text, "+-0123456789")
	return text == "|" || text == ">" || strings.HasSuffix(text, ": |") || strings.HasSuffix(text, ": >")
}

// objectStarts finds where each object begins, since people and old versions
// of kubectl leave out the "---" between them.
func objectStarts(lines []string) []int {
	if !slices.ContainsFunc(lines, func(line string) bool { return indentOf(line) > indentOf(lines[0]) }) {
		return flatStarts(lines)
	}
	starts := []int{0}
	top, _ := splitDash(lines[0])
	seen := map[string]bool{}
	inList, itemIndent := strings.HasPrefix(strings.TrimSpace(lines[0]), "- apiVersion:"), -1
	for i, line := range lines {
		indent, rest := splitDash(line)
		key, _, _ := strings.Cut(rest, ":")
		dashed := indent > indentOf(line)
		switch {
		case inList && dashed && (itemIndent < 0 || indent == itemIndent):
			starts, itemIndent = append(starts, i), indent
		case rest == "" || indent > top || dashed || inList && indent == itemIndent:
		case rest == "items:":
			inList, itemIndent = true, -1
		case inList && indent < itemIndent, seen[key] && slices.Contains(openingKeys, key):
			starts, inList, seen = append(starts, i), false, map[string]bool{key: true}
		default:
			seen[key] = true
		}
	}
	return slices.Compact(starts)
}

// openingKeys are those with which an object or a watch notification begins.
var openingKeys = []string{"apiVersion", "kind", "object", "action", "addressType"}

// references are the fields below which apiVersion and kind tell of another object.
var references = []string{"ownerReferences", "involvedObject", "regarding", "related", "targetRef", "fieldRef", "managedFields"}

func flatStarts(lines []string) []int {
	starts := []int{0}
	entries := entriesOf(lines)
	for i := 1; i+1 < len(entries); i++ {
		before, after := entries[i-1], entries[i+1]
		if entries[i].raw == "kind: List" {
			starts = append(starts, entries[i].line)
		}
		if entries[i].key != "apiVersion" || slices.Contains(references, before.key) || strings.HasPrefix(after.key, "field") {
			continue
		}
		if slices.Contains(openingKeys, before.key) {
			starts = append(starts, before.line)
		} else {
			starts = append(starts, entries[i].line)
		}
	}
	return slices.Compact(starts)
}

var alias = regexp.MustCompile(`[\s\[{,]\*[\w-]`)

func checkSize(text string) error {
	if len(text) > MaxObjectBytes {
		return ErrTooLarge
	}
	if strings.Count(text, "\n")+strings.Count(text, ",")+strings.Count(text, "- ")+strings.Count(text, "[") > budget.MaxValues {
		return budget.ErrTooManyValues
	}
	if !strings.Contains(text, "&") || !alias.MatchString(text) {
		return nil
	}
	var root yaml.Node
	if yaml.Unmarshal([]byte(text), &root) == nil && expandedSize(&root, map[*yaml.Node]int{}) > MaxObjectBytes {
		return ErrTooLarge
	}
	return nil
}

// expandedSize stops counting just past MaxObjectBytes, which a cycle is too.
func expandedSize(node *yaml.Node, sizes map[*yaml.Node]int) int {
	if node.Alias != nil {
		node = node.Alias
	}
	if size, known := sizes[node]; known {
		return size
	}
	sizes[node] = MaxObjectBytes + 1
	size := MaxObjectBytes/budget.MaxValues + len(node.Value)
	for _, child := range node.Content {
		size = min(size+expandedSize(child, sizes), MaxObjectBytes+1)
	}
	sizes[node] = size
	return size
}
