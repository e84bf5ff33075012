package lastwords

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	mostSearched = 1 << 20  // bytes at the end of a log: Go prints every goroutine after a fatal error
	longestLine  = 32 << 10 // a JSON record may hold a whole stack trace
	longestQuote = 300
)

func lastLines(text string) []string {
	return strings.Split(endOf(text, mostSearched), "\n")
}

// endOf returns the whole lines in the last bytes of text, or else the end of its last line.
func endOf(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	end := text[len(text)-bytes:]
	if _, whole, _ := strings.Cut(end, "\n"); strings.TrimSpace(whole) != "" {
		return whole
	}
	for end != "" && !utf8.RuneStart(end[0]) {
		end = end[1:]
	}
	return end
}

var colourCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// clean returns a line without colour codes, or the time that `kubectl logs --timestamps` adds.
func clean(line string) string {
	line = shorten(line, longestLine)
	if strings.Contains(line, "\x1b") {
		line = colourCode.ReplaceAllString(line, "")
	}
	stamp, rest, _ := strings.Cut(line, " ")
	if isNanosecondTime(stamp) {
		line = rest
	}
	return strings.TrimRight(line, " \t\r")
}

func isNanosecondTime(word string) bool {
	const shortest, longest = len("2006-01-02T15:04:05.0000000Z"), len("2006-01-02T15:04:05.000000000+00:00")
	return len(word) >= shortest && len(word) <= longest && word[4] == '-' && word[10] == 'T' && word[19] == '.'
}

// shorten keeps both ends of a long text, since a wrapped error ends in its cause.
func shorten(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	const gap = " … "
	half := (bytes - len(gap)) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}

// Trim returns at most maxBytes of a log: its end, and before that the telling
// lines that a long stack trace would have pushed out.
func Trim(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	maxBytes = max(maxBytes, 0)
	lines := lastLines(text)
	told := tellingLines(lines)

	// The innermost cause comes first, so it is the last to be left out.
	const longestKept, gap = 1 << 10, "\t…\n"
	firstOfEnd := len(lines) - strings.Count(endOf(text, maxBytes/2), "\n") - 1
	var head string
	for _, e := range told {
		kept := shorten(lines[e.index], longestKept) + "\n" + gap
		if e.index < firstOfEnd && len(head)+len(kept) <= maxBytes/2 {
			head = kept + head
		}
	}
	if head == "" {
		return endOf(text, maxBytes)
	}
	return head + endOf(text, maxBytes/2)
}
