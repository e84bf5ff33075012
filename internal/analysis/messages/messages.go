// Package messages holds what Kubernetes and its runtimes say when something
// fails, and what each wording means. It has tables and no judgement.
package messages

import "regexp"

// A wording is one row of a table: a pattern, and the reason that it gives away.
type wording struct {
	reason  string
	pattern *regexp.Regexp
}

func says(reason, pattern string) wording {
	return wording{reason, regexp.MustCompile("(?i)" + pattern)}
}

// A Table maps messages to reasons. Its first row that matches decides.
type Table []wording

// Reason returns the reason that a message gives away, or "".
func (t Table) Reason(message string) string {
	for _, row := range t {
		if message != "" && row.pattern.MatchString(message) {
			return row.reason
		}
	}
	return ""
}

// firstGroup returns what the first group of a pattern that took part in the match holds, or "".
func firstGroup(pattern *regexp.Regexp, message string) string {
	match := pattern.FindStringSubmatch(message)
	for i := 1; i < len(match); i++ {
		if match[i] != "" {
			return match[i]
		}
	}
	return ""
}
