package lastwords

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// parseRecord takes a line of a log apart. The level is empty if the line shows none.
func parseRecord(line string) (level, message string) {
	var fields map[string]any
	if strings.HasPrefix(line, "{") && json.Unmarshal([]byte(line), &fields) == nil {
		return fromFields(fields)
	}
	if fields = logfmtFields(line); fields != nil {
		return fromFields(fields)
	}
	for _, layout := range layouts {
		if match := layout.FindStringSubmatch(line); match != nil {
			return match[1], strings.TrimSpace(match[2])
		}
	}
	line = line[len(leadingTime.FindString(line)):]
	if match := levelled.FindStringSubmatch(line); match != nil {
		message = line[len(match[0]):]
		return cmp.Or(match[1:]...), strings.TrimSpace(message[len(loggerName.FindString(message)):])
	}
	return "", strings.TrimSpace(line)
}

var logfmtPair = regexp.MustCompile(`(?:^| )([\w.@]+)=("(?:[^"\\]|\\.)*"|\S*)`)

// logfmtFields returns nil for a line that is not logfmt.
func logfmtFields(line string) map[string]any {
	if !strings.Contains(line, "level=") && !strings.Contains(line, "lvl=") {
		return nil
	}
	fields := map[string]any{}
	for _, pair := range logfmtPair.FindAllStringSubmatch(line, -1) {
		value, err := strconv.Unquote(pair[2])
		if err != nil {
			value = pair[2]
		}
		fields[pair[1]] = value
	}
	if firstOf(fields, messageKeys)+firstOf(fields, errorKeys) == "" {
		return nil
	}
	return fields
}

func fromFields(fields map[string]any) (level, message string) {
	level, message = firstOf(fields, levelKeys), firstOf(fields, messageKeys)
	cause := firstOf(fields, errorKeys)
	if strings.Contains(cause, "\n") {
		cause = gistOfTrace(cause)
	}
	message, _, _ = strings.Cut(message, "\n")
	switch {
	case message == "":
		message = cause
	case !strings.Contains(message, cause):
		message = strings.TrimRight(message, ".: ") + ": " + cause
	}
	if level == "" && cause == "" {
		level = "info"
	}
	return level, message
}

// gistOfTrace returns the telling line of a stack trace that a record holds as one value.
func gistOfTrace(trace string) string {
	lines := lastLines(trace)
	for i := len(lines) - 1; i >= 0; i-- {
		line := clean(lines[i])
		if isFrame(line) {
			continue
		}
		if e, ok := runtimeEntry(lines, i, line); ok {
			return e.message
		}
	}
	return lines[0]
}

// firstOf returns the value of the first of the keys that a record has. An error
// may be an object, with a message and perhaps a cause.
func firstOf(fields map[string]any, keys []string) string {
	for _, key := range keys {
		switch value := fields[key].(type) {
		case string:
			if value != "" {
				return value
			}
		case float64:
			return strconv.Itoa(int(value))
		case map[string]any:
			return cmp.Or(firstOf(value, []string{"cause"}), firstOf(value, messageKeys))
		}
	}
	return ""
}
