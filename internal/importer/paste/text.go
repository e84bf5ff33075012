package paste

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"podline/internal/importer/budget"
	"podline/internal/importer/manifest"
)

// The limits on one text.
const (
	MaxLineBytes = 256 << 20 // the API gives a whole list as one line
	MaxLines     = 20_000_000
)

// longLine is the length past which a line is only tried as JSON.
const longLine = 64 << 10

var (
	terminalCode = regexp.MustCompile(`\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z])`)
	lineBreaks   = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
	characters   = strings.NewReplacer("\t", "    ", "“", `"`, "”", `"`, "**", "")
	entity       = regexp.MustCompile(`&(?:amp;)?(?:#\d+|#x[0-9A-Fa-f]+|[a-z]+);`)
)

// cleanLines returns the lines of text without what terminals, editors and Markdown add.
func cleanLines(text string, mostLines int) ([]string, error) {
	if strings.Contains(text, "\x1b") {
		text = terminalCode.ReplaceAllString(text, "")
	}
	if strings.Contains(text, "\r") {
		text = lineBreaks.Replace(text)
	}
	if strings.Count(text, "\n") >= mostLines {
		return nil, fmt.Errorf("%w: it has more than the limit of %d lines; ask for one namespace at a time", budget.ErrTooLarge, mostLines)
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if len(line) > MaxLineBytes {
			return nil, fmt.Errorf("line %d is longer than the limit of %d MiB", i+1, MaxLineBytes>>20)
		}
		lines[i] = strings.TrimRight(withoutMarkup(plain(line)), " ")
	}
	return lines, nil
}

// singleSpaced undoes the blank line that mail and chat programs put after every
// line. With the lines it returns the number that each had in the text.
func singleSpaced(lines []string) ([]string, func(number int) int) {
	var filled, adjacent int
	for i, line := range lines {
		if line != "" {
			if filled++; i > 0 && lines[i-1] != "" {
				adjacent++
			}
		}
	}
	if filled < 8 || adjacent > filled/10 {
		return lines, func(number int) int { return number }
	}
	var kept []string
	var numbers []int
	for i, line := range lines {
		if line != "" || i > 0 && lines[i-1] == "" && i+1 < len(lines) && lines[i+1] == "" {
			kept, numbers = append(kept, line), append(numbers, i+1)
		}
	}
	return kept, func(number int) int { return numbers[number-1] }
}

func plain(line string) string {
	if !strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' || r == '*' || r == '&' }) {
		return line
	}
	if isJSON := strings.Contains(line, `":`) && !strings.HasPrefix(line, "**"); !isJSON {
		line = characters.Replace(entity.ReplaceAllStringFunc(line, unescape))
	}
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r), r == '│', r == '┃':
			return ' '
		case unicode.IsControl(r), r == '\u200b', r == '\ufeff':
			return -1
		}
		return r
	}, norm.NFC.String(line))
}

// unescape reads an HTML entity, which a forum may have escaped twice.
func unescape(entity string) string { return html.UnescapeString(html.UnescapeString(entity)) }

var (
	quoted       = regexp.MustCompile(`^ {0,3}(?:> ?)+`)
	tableRow     = regexp.MustCompile(`^ *\|.*\|.*\| *$`)
	openingMarks = regexp.MustCompile("^( *)(?:`+|_([A-Z])|<pre>|<code>)+")
)

const fence = "```"

func withoutMarkup(line string) string {
	text := strings.TrimSpace(line)
	switch {
	case text == "", line == "--": // grep puts that between its matches
		return ""
	case text[0] == '>' && !strings.HasPrefix(text, ">>> '"): // which is how Redis quotes its configuration
		line = quoted.ReplaceAllString(line, "")
		text = strings.TrimSpace(line)
	case text[0] == '|' && tableRow.MatchString(line):
		return strings.ReplaceAll(line, "|", " ")
	}
	isTildes := strings.HasPrefix(text, "~~~") && !strings.Contains(text, "^") // Python underlines code with both
	if isTildes || strings.HasPrefix(text, fence) && !strings.ContainsAny(text, " :") {
		return fence
	}
	if text != "" && strings.IndexByte("`_<", text[0]) >= 0 {
		line = openingMarks.ReplaceAllString(line, "$1$2")
	}
	line = strings.TrimRight(line, " ")
	for _, mark := range []string{"</pre>", "</code>", fence, "`", "_"} {
		line = strings.TrimSuffix(line, mark)
	}
	return line
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func isElision(line string) bool { return manifest.IsElision(strings.TrimSpace(line)) }

// isRule reports whether the line only underlines a header or separates things.
func isRule(line string) bool {
	return strings.Contains(line, "--") && strings.Trim(line, "-:+ ") == ""
}

// runOnProse matches a sentence that begins in the middle of a word, as it does
// when the line break after a paste is lost.
var runOnProse = regexp.MustCompile(`^[a-z0-9")\]>](?:` +
	`A|Also|And|Any|Anyone|Are|As|But|Can|Could|Describe|Do|Does|Here|How|However|I|I'm|I've|If|In|Is|It|It's|` +
	`My|Now|Please|Should|So|Thanks|That|The|Then|There|These|This|We|What|When|Where|Which|Why` +
	`)(?:[ ,] ?[A-Za-z]|[.!]?$)`)

// cutProse returns a section's last line without the prose that runs on from it.
func cutProse(line string) string {
	const longestOpening = 16
	for i := 1; i < len(line); i++ {
		isInnerCapital := unicode.IsUpper(rune(line[i])) && line[i-1] != ' '
		if isInnerCapital && runOnProse.MatchString(line[i-1:min(i+longestOpening, len(line))]) {
			return line[:i]
		}
	}
	return line
}

// known returns "" for the placeholders that kubectl prints in place of a value.
func known(value string) string {
	switch value {
	case "<none>", "<unknown>", "<unset>", "<nil>", "<pending>", "<invalid>":
		return ""
	}
	return value
}

func firstWord(text string) string {
	word, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	return known(word)
}
