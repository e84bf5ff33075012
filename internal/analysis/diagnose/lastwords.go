package diagnose

import (
	"slices"
	"strings"

	"podline/internal/analysis/lastwords"
	"podline/internal/analysis/timeline"
)

// QuoteLastWords ends the summary's first sentence with a line of a log.
func (f *Finding) QuoteLastWords(words string) {
	if words == "" {
		return
	}
	headline := strings.TrimSuffix(f.Headline(), ".")
	f.Summary = headline + lastWordsClause(words) + strings.TrimPrefix(f.Summary, headline)
	f.LastWords = words
}

// HasLogText reports whether HideLastWords would take something out.
func (f *Finding) HasLogText() bool { return f.LastWords != "" || f.LastLines != "" }

// HideLastWords undoes QuoteLastWords, for someone who may not read the log.
func (f *Finding) HideLastWords() {
	if f.LastWords != "" {
		f.Summary = strings.Replace(f.Summary, lastWordsClause(f.LastWords), "", 1)
		f.LastWords, f.Wording = "", ""
	}
	f.LastLines = ""
}

func lastWordsClause(words string) string { return ": " + quote(words) }

// wordsOf returns the last words of the latest of the runs that left any. The log
// of the very latest may not have been fetched yet.
func wordsOf(runs []timeline.Run) lastwords.Words {
	const recent = 3
	for _, run := range slices.Backward(runs[max(0, len(runs)-recent):]) {
		for _, text := range []string{run.Message, run.Log} {
			if words := lastwords.Find(text); words.Line != "" && !run.Open {
				return words
			}
		}
		if run.Learnt.Reason != "" && !run.Open {
			return lastwords.Words{Reason: run.Learnt.Reason, Address: run.Learnt.Address}
		}
	}
	return lastwords.Words{}
}

// lastLinesOf returns the end of the latest log among the runs.
func lastLinesOf(runs []timeline.Run) string {
	const most, longest = 5, 200
	for _, run := range slices.Backward(runs) {
		if log := strings.TrimSpace(run.Log); log != "" {
			lines := strings.Split(log, "\n")
			lines = lines[max(0, len(lines)-most):]
			for i := range lines {
				lines[i] = timeline.Shortened(lines[i], longest)
			}
			return strings.Join(lines, "\n")
		}
	}
	return ""
}
