package observation

import (
	"regexp"
	"strings"
)

// MaxMessage is the most bytes that are kept of a message.
const MaxMessage = 1024

var urlQuery = regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`)

// Message returns text as observations hold it: valid UTF-8, at most MaxMessage
// bytes, and without the queries of URLs, which a failed probe would repeat.
// A long message loses its middle: its start says what failed, and its end why.
func Message(text string) string {
	if text == "" {
		return ""
	}
	if strings.Contains(text, "?") {
		text = urlQuery.ReplaceAllString(text, "$1")
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= MaxMessage {
		return text
	}
	const (
		ellipsis  = " … "
		startSize = 400
		endSize   = MaxMessage - startSize - len(ellipsis)
	)
	// Either cut may fall inside a character.
	start := strings.ToValidUTF8(text[:startSize], "")
	end := strings.ToValidUTF8(text[len(text)-endSize:], "")
	return start + ellipsis + end
}
