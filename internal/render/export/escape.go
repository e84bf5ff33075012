package export

import (
	"regexp"
	"strings"
)

var (
	markup     = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#!@$]")
	listMarker = regexp.MustCompile(`^(\d*)([-+=.)])`)

	// An address is written as code, or it would become a link.
	address       = regexp.MustCompile("(?i)(?:[a-z]+://|www\\.)[^\\s`|\"”\\\\]*")
	codeOrAddress = regexp.MustCompile("`[^`|]+`|" + address.String())
)

// plain returns text as Markdown that shows it as it is, on one line.
func plain(text string) string { return escapeBut(address, text) }

// withCode is like plain, but keeps what a rule put between backticks as code.
func withCode(text string) string { return escapeBut(codeOrAddress, text) }

func escapeBut(code *regexp.Regexp, text string) string {
	text = strings.TrimSpace(Printable(text))
	var escaped strings.Builder
	end := 0
	for _, match := range code.FindAllStringIndex(text, -1) {
		before := markup.ReplaceAllString(text[end:match[0]], `\$0`)
		if end > 0 && before == "" {
			before = " " // or two spans of code would run into one
		}
		escaped.WriteString(before + "`" + strings.Trim(text[match[0]:match[1]], "`") + "`")
		end = match[1]
	}
	escaped.WriteString(markup.ReplaceAllString(text[end:], `\$0`))
	return listMarker.ReplaceAllString(escaped.String(), `$1\$2`)
}

var (
	listItem = regexp.MustCompile(`^( *)([-*+]|\d{1,9}[.)]) +(.*)`)
	fence    = regexp.MustCompile("^\\s*```")
)

// noteAsMarkdown keeps a note's lists and code. All else stays text, so that it can add no link, image or heading.
func noteAsMarkdown(note string) string {
	var text strings.Builder
	inCode, inList := false, false
	for line := range strings.Lines(note) {
		line = strings.TrimRight(Printable(strings.ReplaceAll(line, "\t", "    ")), " ")
		item := listItem.FindStringSubmatch(line)
		switch {
		case fence.MatchString(line):
			text.WriteString("```\n")
			inCode, inList = !inCode, false
		case inCode:
			text.WriteString(line + "\n")
		case item != nil:
			if !inList {
				text.WriteString("\n")
			}
			text.WriteString(item[1] + item[2] + " " + withCode(item[3]) + "\n")
			inList = true
		case line != "":
			text.WriteString("\n" + withCode(line) + "\n")
			inList = false
		}
	}
	if inCode {
		text.WriteString("```\n")
	}
	return text.String()
}

// asCode returns text as one span of code.
func asCode(text string) string { return "`" + strings.ReplaceAll(Printable(text), "`", "'") + "`" }
