package lastwords

import (
	"cmp"
	"slices"
	"strings"

	"podline/internal/analysis/messages"
)

// A weight is how much a line says about the end of the program.
type weight int

const (
	filler    weight = iota // a stack frame, a blank line, advice
	goodbye                 // says that it gives up, and not why
	ordinary                // shows it at work
	warning                 // tells only if the program then gives up
	complaint               // has no level, and reads like a failure
	failure                 // logged as an error
	exception               // heads a stack trace, or is logged as fatal
	crash                   // printed by a runtime as it ends the program
)

// mostLinesAfter is how many ordinary lines may follow last words of this weight.
func (w weight) mostLinesAfter() int {
	switch w {
	case crash:
		return 20
	case exception:
		return 6
	case failure:
		return 2
	case complaint:
		return 0
	default:
		return -1
	}
}

// An entry is one line of a log, understood.
type entry struct {
	index   int
	weight  weight
	message string
	reason  string
	isCause bool // of the exception above it

	// outcome is a later line, which says what came of this one.
	outcome string
}

func entryAt(lines []string, i int) entry {
	line := clean(lines[i])
	if isFrame(line) {
		return entry{index: i, weight: filler}
	}
	e, recognised := runtimeEntry(lines, i, line)
	if !recognised {
		e = loggedEntry(line)
	}
	e.index = i
	return e
}

// runtimeEntry reads what a language's runtime or framework prints for an error that nothing handled.
func runtimeEntry(lines []string, i int, line string) (entry, bool) {
	text := strings.TrimSpace(line)
	for _, form := range runtimeForms {
		match := form.pattern.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		message := match[1]
		if form.goesOn {
			message = strings.TrimSpace(message + " " + paragraphAfter(lines, i))
		}
		reason := cmp.Or(reasonIn(message), form.reason)
		return entry{weight: form.weight, message: message, reason: reason, isCause: form.isCause}, message != ""
	}
	if endsTraceback(lines, i, line) {
		return entry{weight: exception, message: text, reason: reasonIn(text)}, true
	}
	return entry{}, false
}

// paragraphAfter returns the first line or two of the text that follows line i.
func paragraphAfter(lines []string, i int) string {
	var paragraph []string
	for _, line := range lines[i+1 : min(i+4, len(lines))] {
		text := strings.TrimSpace(clean(line))
		if len(paragraph) == 2 || len(paragraph) == 1 && (text == "" || advice.MatchString(text)) {
			break
		}
		if text != "" {
			paragraph = append(paragraph, text)
		}
	}
	return strings.Join(paragraph, " ")
}

// endsTraceback reports whether the line follows Python's frames. Its exceptions may have any name.
func endsTraceback(lines []string, i int, line string) bool {
	if isIndented(line) || !pythonException.MatchString(line) {
		return false
	}
	// A frame is its place, its source and a line of carets.
	return slices.ContainsFunc(lines[max(i-3, 0):i], func(above string) bool { return strings.Contains(above, `  File "`) })
}

// loggedEntry reads a line that the program wrote itself.
func loggedEntry(line string) entry {
	if isIndented(line) || advice.MatchString(line) {
		return entry{weight: filler}
	}
	level, message := parseRecord(line)
	e := entry{weight: levels[strings.ToLower(level)], message: message, reason: reasonIn(message)}
	if level == "" && (e.reason != "" || failing.MatchString(message)) {
		e.weight = complaint
	}
	switch {
	case message == "":
		e.weight = filler
	case e.reason == "" && e.weight >= complaint && givingUp.MatchString(message):
		e.weight = goodbye
	case e.weight <= warning && cleaningUp.MatchString(message):
		e.weight = filler
	case e.weight == filler:
		e.weight = ordinary
	}
	return e
}

func isIndented(line string) bool { return line[0] == ' ' || line[0] == '\t' }

// isFrame spares most lines of a stack trace every pattern.
func isFrame(line string) bool {
	text := strings.TrimSpace(line)
	if text == "" || slices.ContainsFunc(frameStarts, func(start string) bool { return strings.HasPrefix(text, start) }) {
		return true
	}
	name, _, isCall := strings.Cut(text, "(")
	isGoCall := isCall && strings.HasSuffix(text, ")") && !strings.ContainsAny(name, " :")
	return isGoCall || isIndented(line) && text[0] == '/'
}

func reasonIn(message string) string { return messages.MeaningOf(message).Reason }
