// Package lastwords finds, in a log or a termination message, the line that says
// why the program ended.
//
// It reads from the end. Stack frames and goodbyes are passed over. Every other
// line shows that the program was still at work, so an error with too many of
// them after it was outlived.
package lastwords

import (
	"cmp"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/observation"
)

// Words are what a program said of its end. The zero value claims nothing.
type Words struct {
	// Line is the telling line, without its timestamp, level and colour codes.
	Line string

	// Reason is that of a messages.Meaning, or empty.
	Reason string

	// Address is the host:port, host or :port that it could not reach, where named.
	Address string
}

// Find returns the last words in text.
func Find(text string) Words {
	told := tellingLines(lastLines(text))
	if len(told) == 0 {
		return Words{}
	}
	last := told[0]
	line := last.message
	if last.outcome != "" {
		line += " … " + last.outcome
	}
	line = messages.Shorten(strings.ToValidUTF8(observation.Mask(line), "\uFFFD"), longestQuote)
	words := Words{Line: line, Reason: last.reason, Address: messages.AddressIn(last.message)}

	// The exceptions that wrap a cause often name what it leaves out.
	for _, outer := range told[1:] {
		words.Reason = cmp.Or(words.Reason, outer.reason)
		words.Address = cmp.Or(words.Address, messages.AddressIn(outer.message))
	}
	if !messages.IsRemote(words.Reason) {
		words.Address = ""
	}
	return words
}

// IsFatal reports whether a log ends as only that of a program which is ending does.
func IsFatal(text string) bool {
	told := tellingLines(lastLines(text))
	return len(told) > 0 && told[0].weight >= exception
}

// tellingLines returns the line that says why the program ended, and then the
// exceptions that it is the cause of, from the inside out.
func tellingLines(lines []string) []entry {
	var lastFailure []entry // the answer, unless something weightier comes just before it
	var outlived int
	var gaveUp bool
	for i := len(lines) - 1; i >= 0 && outlived <= crash.mostLinesAfter(); i-- {
		e := entryAt(lines, i)
		if e.weight == warning && gaveUp && e.reason != "" {
			e.weight = failure
		}
		isLast := outlived <= e.weight.mostLinesAfter()
		switch {
		case e.weight == filler:
		case e.weight == goodbye:
			gaveUp = true
		case isLast && e.weight == crash, isLast && e.weight == exception && (lastFailure == nil || outlived <= 1):
			return withWrappers(lines, origin(lines, e))
		case isLast && lastFailure == nil && e.reason != "":
			return []entry{origin(lines, e)}
		case isLast && lastFailure == nil:
			lastFailure = []entry{e}
		default:
			outlived++
		}
	}
	return lastFailure
}

// origin returns what e is only the outcome of, or else e. A leader says that it has lost its lease a few lines after it says why.
func origin(lines []string, e entry) entry {
	if e.reason != messages.LeaderElection {
		return e
	}
	const farthest = 30 // lines
	cause := e
	for i := e.index - 1; i >= max(e.index-farthest, 0); i-- {
		earlier := entryAt(lines, i)
		if earlier.reason == "" || !aboutLease.MatchString(earlier.message) {
			continue
		}
		// The line that only says that renewing failed stands between the two.
		isOutcome := strings.Contains(strings.ToLower(earlier.message), "failed to renew lease")
		if !isOutcome || cause.index == e.index {
			cause = earlier
			cause.weight, cause.outcome = e.weight, e.message
		}
		if !isOutcome {
			break
		}
	}
	return cause
}

// withWrappers returns a cause with the exceptions around it.
func withWrappers(lines []string, innermost entry) []entry {
	const deepest = 10
	chain := []entry{innermost}
	between := 0
	for i := innermost.index - 1; i >= 0 && between <= exception.mostLinesAfter(); i-- {
		if !chain[len(chain)-1].isCause || len(chain) == deepest {
			break
		}
		switch e := entryAt(lines, i); e.weight {
		case filler:
		case exception, crash:
			chain = append(chain, e)
			between = 0
		default:
			between++
		}
	}
	return chain
}
