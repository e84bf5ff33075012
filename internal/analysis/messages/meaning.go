package messages

import (
	"slices"
	"strings"
)

// A Meaning is what an error says went wrong, wherever it was found: in a log, a probe's
// output, an event, a condition or kubectl's own complaint. The zero value claims nothing.
type Meaning struct {
	// Reason is one of Reasons.
	Reason string
	// Address is the host:port, host or :port that could not be reached, where the message names one.
	Address string
}

// MeaningOf reads an error.
func MeaningOf(message string) Meaning {
	lower := strings.ToLower(message)
	for _, row := range meanings {
		if slices.ContainsFunc(row.wordings, func(wording string) bool { return containsInOrder(lower, wording) }) {
			meaning := Meaning{Reason: row.reason}
			if row.remote {
				meaning.Address = AddressIn(message)
			}
			return meaning
		}
	}
	return Meaning{}
}

// containsInOrder reports whether text has the parts of a wording, which "…" separates.
func containsInOrder(text, wording string) bool {
	for part := range strings.SplitSeq(wording, "…") {
		var found bool
		if _, text, found = strings.Cut(text, part); !found {
			return false
		}
	}
	return true
}

// Reasons returns every reason that a Meaning can have, in alphabetical order.
func Reasons() []string {
	var reasons []string
	for _, row := range meanings {
		reasons = append(reasons, row.reason)
	}
	slices.Sort(reasons)
	return reasons
}

// IsReason reports whether a word is one of Reasons.
func IsReason(word string) bool { return word != "" && rowOf(word).reason == word }

// Fix says what a reason means and what to do about it, in Podline's own words. It is empty for any other word.
func Fix(reason string) string { return rowOf(reason).fix }

// IsRemote reports whether a reason is about another program, whose address the message may name.
func IsRemote(reason string) bool { return rowOf(reason).remote }

// Example returns a short error that has this meaning and says no more. It stands in for a message that is redacted.
func (m Meaning) Example() string {
	row := rowOf(m.Reason)
	switch {
	case row.reason == "":
		return ""
	case m.Address == "":
		return row.wordings[0]
	case strings.Contains(m.Address, ":"):
		return "dial tcp " + m.Address + ": " + row.wordings[0]
	}
	return "remote host (" + m.Address + "): " + row.wordings[0]
}

func rowOf(reason string) meaningRow {
	for _, row := range meanings {
		if row.reason == reason {
			return row
		}
	}
	return meaningRow{}
}
