package overview

import (
	"regexp"
	"strings"

	"podline/internal/observation"
)

// The index holds only the first part of a UID, which tells pods apart as well as the whole.
var uid = regexp.MustCompile(`(?i)\b([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`)

// searchTerms turns what kubectl or an alert shows, such as pod/web-0, shop/web or a UID, into terms that the index has.
func searchTerms(typed string) string {
	terms := strings.Fields(uid.ReplaceAllString(typed, "$1"))
	for i, term := range terms {
		first, name, isPair := strings.Cut(term, "/")
		kind, _, _ := strings.Cut(first, ".")
		switch {
		case !isPair || name == "":
		case observation.ClassOf(observation.KindNamed(kind)) != observation.UnknownClass:
			terms[i] = name
		default:
			terms[i] = first + " " + name
		}
	}
	return strings.Join(terms, " ")
}
