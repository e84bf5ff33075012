package observation

import (
	"strings"
)

// MaxMessage is the most bytes that are kept of a message.
const MaxMessage = 1024

// Message returns text as observations hold it: valid UTF-8, at most MaxMessage
// bytes, and masked.
// A long message loses its middle: its start says what failed, and its end why.
func Message(text string) string {
	if text == "" {
		return ""
	}
	text = strings.ToValidUTF8(Mask(text), "\uFFFD")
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
