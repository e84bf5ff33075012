package diagnose

import (
	"regexp"
	"strings"
)

var (
	// A sentence ends at a full stop that a capital follows, which none within a command has.
	sentenceEnd = regexp.MustCompile("\\. [A-Z`]")
	// looking is a command that only reads, and changing one that someone with the cluster must run.
	looking  = regexp.MustCompile("`kubectl (?:-n \\S+ )?(logs|describe|get|top|events|exec|debug|auth)\\b")
	changing = regexp.MustCompile("`(?:kubectl|helm) ")
)

// forBundle rewrites the fix of a finding about a subject for someone who has only a bundle.
func forBundle(fix string, subject Subject) string {
	var kept []string
	var wantsLog bool
	for fix != "" {
		end := len(fix)
		if at := sentenceEnd.FindStringIndex(fix); at != nil {
			end = at[0] + 1
		}
		match := looking.FindStringSubmatch(fix[:end])
		if match == nil {
			kept = append(kept, fix[:end])
		}
		wantsLog = wantsLog || match != nil && match[1] == "logs"
		fix = strings.TrimSpace(fix[end:])
	}
	switch rest := prose(kept...); {
	case changing.MatchString(rest):
		return "For whoever has the cluster: " + rest
	case wantsLog:
		return prose(rest, sentence("Look among the bundle's files for the log of %s %s, or ask whoever made the bundle for it", strings.ToLower(subject.Kind), subject.Name))
	case rest == "":
		return "The bundle shows no more of it. Ask whoever made it for a new one, with this object's events."
	default:
		return rest
	}
}
