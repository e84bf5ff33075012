package observation

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMessageLosesQueriesAndBadBytes(t *testing.T) {
	for text, want := range map[string]string{
		`Get "http://10.0.0.1:80/z?token=secret": EOF, why?`: `Get "http://10.0.0.1:80/z?***": EOF, why?`,
		"a\xffb": "a\uFFFDb",
	} {
		if got := Message(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestALongMessageKeepsItsStartAndItsEnd(t *testing.T) {
	const start, end = "Failed to pull image: ", ": 401 Unauthorized"
	for _, filler := range []string{"x", "é", "日"} {
		got := Message(start + strings.Repeat(filler, MaxMessage) + end)
		if !strings.HasPrefix(got, start) || !strings.HasSuffix(got, end) {
			t.Errorf("an end is lost: %q", got)
		}
		if len(got) > MaxMessage || !utf8.ValidString(got) || Message(got) != got {
			t.Errorf("not a message as observations hold it: %q", got)
		}
	}
}
