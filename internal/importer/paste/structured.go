package paste

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"podline/internal/importer/manifest"
)

// jsonStart finds JSON at the start of a line, or an object after a prefix such as a log's.
var jsonStart = regexp.MustCompile(`^ *([{\[])(?: *$| *["{])|(\{"(?:kind|apiVersion|metadata)":)`)

// ownFormat finds a recording or a timeline document among other text. Read as
// kubectl's output, it would lose its times and its counters without a word.
var ownFormat = regexp.MustCompile(`^[\[\s]*\{\s*"(?:time":\s*"[^"]*",\s*"type":\s*"[A-Z]+"|format":\s*"podline\.)`)

var errOwnFormat = errors.New("this is a recording or an exported timeline, which must stand alone as Podline wrote it; remove what surrounds it")

func (s *scanner) scanJSON() bool {
	line := s.lines[s.next]
	if !strings.ContainsAny(line, "{[") || s.jsonBudget <= 0 {
		return false
	}
	match := jsonStart.FindStringSubmatchIndex(line[:min(len(line), 500)])
	if match == nil || match[4] >= 0 && (strings.Contains(line[:match[4]], "last-applied") || s.startsTable(s.next)) {
		return false
	}

	column := max(match[2], match[4])
	text := &lineReader{lines: s.lines[s.next+1:], rest: line[column:]}
	decoder := json.NewDecoder(text)
	var value json.RawMessage
	if err := decoder.Decode(&value); err != nil {
		if manifest.IsTooDeep(err) {
			s.err = manifest.ErrTooDeep
		}
		if s.malformed == 0 && strings.Contains(line+s.line(s.next+1), `"`) {
			s.malformed = s.next + 1
		}
		// The next lines are tried in turn, which finds the whole items of a list that was cut short.
		s.jsonBudget -= text.given
		return false
	}

	first := s.next
	for left := column + int(decoder.InputOffset()); left > 0; s.next++ {
		left -= len(s.lines[s.next]) + 1
	}
	if ownFormat.Match(value[:min(len(value), 200)]) {
		s.err = errOwnFormat
		return true
	}
	added := bytes.Contains(value, []byte(`"items": []`))
	s.fail(manifest.JSON(value, func(object manifest.Object) error {
		added = s.addObject(object, first) || added
		return s.stopped()
	}))
	if added {
		s.took("JSON", first, s.next)
	}
	return true
}

// lineReader reads lines as the text that they came from.
type lineReader struct {
	rest  string // of the present line
	lines []string
	given int
}

func (r *lineReader) Read(p []byte) (int, error) {
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	for n < len(p) && len(r.lines) > 0 {
		p[n] = '\n'
		copied := copy(p[n+1:], r.lines[0])
		r.rest, r.lines, n = r.lines[0][copied:], r.lines[1:], n+1+copied
	}
	if r.given += n; n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

func startsYAML(line string) bool {
	return manifest.IsField(manifest.Key(line)) && !opensJSONItems(line)
}

// opensJSONItems is only asked of a list that is cut short, whose items must not be taken for one object.
func opensJSONItems(line string) bool { return strings.HasSuffix(line, `"items": [`) }

func (s *scanner) scanYAML() bool {
	first := s.next
	if !startsYAML(s.lines[first]) {
		return false
	}
	s.next = s.endOfYAML(first)
	if last := &s.lines[s.next-1]; manifest.Key(*last) != "message" {
		*last = cutProse(*last)
	}

	lines := s.lines[first:s.next]
	s.err = manifest.YAML(lines, func(part manifest.Part) error {
		var added bool
		for _, object := range part.Objects {
			added = s.addObject(object, first+part.First) || added
		}
		if added {
			s.took("YAML", first+part.First, first+part.End)
			for _, i := range part.Unread {
				s.read[first+i] = false
			}
		} else if isListWrapping(lines[part.First:part.End]) {
			s.mark(first+part.First, first+part.End)
		}
		return s.stopped()
	})
	return true
}

func isListWrapping(lines []string) bool {
	return len(lines) < 10 && slices.ContainsFunc(lines, func(line string) bool {
		line = strings.TrimSpace(line)
		return line == "items:" || line == "kind: List"
	})
}

// endOfYAML returns the index after the last line of the YAML that begins at first.
func (s *scanner) endOfYAML(first int) int {
	margin, end := indentOf(s.lines[first]), first+1
	for i := first + 1; i < len(s.lines); i++ {
		line := s.lines[i]
		switch {
		case line == "":
			continue
		case line == fence || opensJSONItems(line):
			return end
		case indentOf(line) > margin+2 && end == i: // nested, whatever it says
		case isRule(line) || s.interruptsYAML(i):
			return end
		case !looksLikeYAML(line) && indentOf(line) <= margin && !s.bridgesYAML(i):
			return end
		}
		end = i + 1
	}
	return end
}

func (s *scanner) interruptsYAML(i int) bool {
	line := s.lines[i]
	if startsYAML(line) {
		return false
	}
	key, _ := describedKey(line)
	return key != "" || s.startsTable(i) || !strings.HasPrefix(strings.TrimSpace(line), "- ") && isPrompt(line)
}

func looksLikeYAML(line string) bool {
	text := strings.TrimSpace(line)
	if key := manifest.Key(text); key != "" {
		return key[0] < 'A' || key[0] > 'Z' || key == strings.ToUpper(key)
	}
	return strings.ContainsAny(text[:1], `-#{}[]".`) || isElision(text) || strings.HasPrefix(text, "f:") || strings.HasPrefix(text, "k:{")
}

// bridgesYAML reports whether line i is the rest of a long value whose indentation was lost.
func (s *scanner) bridgesYAML(i int) bool {
	const mostFolded = 12 // lines
	if s.lines[i-1] == "" {
		return false
	}
	for j := i + 1; j <= i+mostFolded && s.line(j) != "" && s.line(j) != fence; j++ {
		if startsYAML(s.lines[j]) {
			return manifest.Key(s.lines[j]) != "apiVersion"
		}
	}
	return false
}
