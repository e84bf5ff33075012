package diagnose

import (
	"strconv"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
)

// A Wording is a summary whose words depend on when it is read, and by whom. Rules write it as plain
// text, into which elapsed and fromProgram put placeholders.
type Wording string

// A placeholder lies between two separators, and its first byte says what it holds.
const (
	separator   = "\uE000" // for private use, so no real text has it
	elapsedTime = 't'      // the time since some Unix milliseconds
	programText = 'p'      // words that quote a program
)

// elapsed stands for a length of time that grows with the clock.
func elapsed(length time.Duration, now time.Time) string {
	return separator + string(elapsedTime) + strconv.FormatInt(now.Add(-length).UnixMilli(), 10) + separator
}

// fromProgram marks words that hold a program's text, so that they can be left out.
func fromProgram(words string) string {
	return separator + string(programText) + strings.ReplaceAll(words, separator, "") + separator
}

// at returns the text as it stands at a time, and the parts of it that quote a program.
func (w Wording) at(now time.Time) (text string, quotes []string) {
	parts := strings.Split(string(w), separator)
	for i := 1; i < len(parts)-1; i += 2 {
		if rest, isQuote := strings.CutPrefix(parts[i], string(programText)); isQuote {
			parts[i], quotes = rest, append(quotes, rest)
		} else if since, err := strconv.ParseInt(strings.TrimPrefix(parts[i], string(elapsedTime)), 10, 64); err == nil {
			parts[i] = timeline.Duration(max(now.Sub(time.UnixMilli(since)), 0))
		}
	}
	return strings.Join(parts, ""), quotes
}

// WordAt makes the summary from the Wording, as it stands at a time.
func (f *Finding) WordAt(now time.Time) { f.Summary, f.quotes = f.Wording.at(now) }

// settleWords keeps what a rule wrote as the Wording, and leaves plain text everywhere else.
func (f *Finding) settleWords(now time.Time) {
	f.Wording = Wording(f.Summary)
	f.WordAt(now)
	for i := range f.Evidence {
		f.Evidence[i].Text, _ = Wording(f.Evidence[i].Text).at(now)
	}
}

// HideProgramText leaves out all that may quote a log, a termination message, or an exec probe's or hook's command
// or output. What was learnt from those stays.
func (f *Finding) HideProgramText() {
	f.HideLastWords()
	for _, words := range f.quotes {
		f.Summary = strings.Replace(f.Summary, words, "", 1)
	}
	f.Summary = strings.Join(strings.Fields(f.Summary), " ")
	f.Wording, f.quotes, f.Patch, f.Evidence = "", nil, nil, []timeline.Evidence{}
}
