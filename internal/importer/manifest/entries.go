package manifest

import (
	"regexp"
	"slices"
	"strings"
)

// An entry is a line of YAML or of indented JSON, with those that continue it.
type entry struct {
	line   int
	indent int  // of the key, or of the value of an item that has none
	item   bool // it begins an element of a list
	key    string
	value  []string // one for each line
	raw    string   // the key and the value together
	elided bool     // it stands for lines that were cut out
}

var keyLine = regexp.MustCompile(`^(?:([A-Za-z0-9][\w./-]*) ?:(?: +|$)|"([^"]+)" ?: *)`)

var elision = regexp.MustCompile(`(?i)^(?:#|//)? *[\[(<{]* *(?:\.\.+|…|\. \. \.|:|⋮)[. …]*[\])>},]*$|` +
	`^(?:#|//)? *[\[(<.…-]+ *(?:[a-z]+ ){0,3}(?:snip|snipped|omitted|truncated|redacted|removed|cut|more)\b[^:]{0,30}$`)

// IsElision reports whether a line, without its indentation, stands for lines left out.
func IsElision(line string) bool {
	return line != "" && strings.IndexByte("#/[(<{.:-\xe2", line[0]) >= 0 && elision.MatchString(line)
}

// Key returns the key with which a line of YAML or JSON begins, or "".
func Key(line string) string {
	_, rest := splitDash(line)
	key, _ := splitKey(rest)
	return key
}

func splitKey(text string) (key, value string) {
	match := keyLine.FindStringSubmatch(text)
	if match == nil {
		return "", text
	}
	return match[1] + match[2], text[len(match[0]):]
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// splitDash returns what follows a line's indentation and dash, and its column.
func splitDash(line string) (int, string) {
	rest := strings.TrimLeft(line, " ")
	if item, ok := strings.CutPrefix(rest, "- "); ok {
		rest = strings.TrimLeft(item, " ")
	}
	return len(line) - len(rest), rest
}

func entriesOf(lines []string) []entry {
	var entries []entry
	var json brackets
	for i, line := range lines {
		indent, rest := splitDash(line)
		e := entry{line: i, indent: indent, item: indent > indentOf(line), raw: rest}
		key, value := splitKey(rest)
		last := len(entries) - 1
		switch {
		case rest == "":
			continue
		case IsElision(rest) || strings.HasPrefix(rest, "{{"):
			e.elided = true
		case last >= 0 && entries[last].continuedBy(e, key):
			entries[last].value = append(entries[last].value, rest)
			continue
		case strings.HasPrefix(rest, "#"), json.skip(rest):
			continue
		case strings.HasPrefix(rest, `"`) && !e.item:
			e.key, value = key, json.place(&e, key, value)
		default:
			e.key = key
		}
		if value != "" {
			e.value = []string{value}
		}
		entries = append(entries, e)
	}
	return entries
}

// prose lists the keys whose values run over several lines.
var prose = []string{"message", "note", "value"}

func (e *entry) continuedBy(next entry, nextKey string) bool {
	if len(e.value) == 0 || e.elided || strings.HasPrefix(e.raw, `"`) {
		return false
	}
	isBlock := strings.ContainsAny(e.value[0][:1], "|>")
	if e.key == "" && isBlock {
		return next.indent >= e.indent && !next.item
	}
	if !isBlock && !slices.Contains(prose, e.key) {
		const folded = 60 // kubectl folds a value once it is past the 80th column
		return len(e.raw) > folded && nextKey == "" && !next.item && !strings.HasPrefix(next.raw, "#")
	}
	return e.inQuotes() || next.indent > e.indent && !next.item || isBlock && next.indent > e.indent+2 || nextKey == "" && !next.item
}

func (e *entry) inQuotes() bool {
	const longest = 20 // lines, in case the closing quote was cut off
	quote, last := e.value[0][:1], e.value[len(e.value)-1]
	return (quote == "'" || quote == `"`) && !strings.HasSuffix(last, quote) && len(e.value) < longest
}

// brackets follows the nesting of JSON, which stands in for its indentation.
type brackets struct {
	depth  int
	opened bool // an element of an array has just begun
}

// skip takes a line that is nothing but punctuation.
func (b *brackets) skip(line string) bool {
	if strings.Trim(line, "{}[], ") != "" {
		return false
	}
	b.depth += strings.Count(line, "{") + strings.Count(line, "[") - strings.Count(line, "}") - strings.Count(line, "]")
	b.opened = strings.HasSuffix(line, "{")
	return true
}

// place gives e the shape that it would have in YAML, and returns its value.
func (b *brackets) place(e *entry, key, value string) string {
	const margin = MaxDepth // a fragment may close more than it opened
	e.indent, e.item, e.raw = margin+b.depth, key == "" || b.opened && b.depth > 1, strings.TrimSuffix(e.raw, ",")
	b.opened = false
	if value != "" && strings.Trim(value, "{[ ") == "" && b.skip(value) {
		b.opened = b.opened && strings.HasPrefix(value, "[")
		return ""
	}
	return strings.TrimSuffix(value, ",")
}

// declaredKind returns the kind that entries give for themselves, or "".
func declaredKind(entries []entry) string { return declared(entries, "kind") }

func declared(entries []entry, key string) string {
	for _, e := range entries {
		if slices.Contains(references, e.key) {
			break
		}
		if e.key == key && len(e.value) > 0 {
			return unquote(e.value[0])
		}
	}
	return ""
}
