package lastwords

import (
	"net"
	"regexp"
	"slices"
	"strings"
)

var (
	listens = regexp.MustCompile(`(?i)\b(?:listen(?:ing|s)?|serving|running (?:on|at)|started (?:on|at|server)|bound to)\b`)

	// listenAddress takes care not to match a time of day, or a number in JSON.
	listenAddress = regexp.MustCompile(`(?i)(localhost|\d+\.\d+\.\d+\.\d+|\[[0-9a-f:]*\]):(\d{2,5})\b|` +
		`(?:[\s=*]|[\s=:]"):(\d{2,5})\b|\bport(?:\(s\))?["\s:=]+(\d{2,5})\b`)
)

// Listening returns the ports that a log says its program listens on, and apart from those the ones that it keeps to localhost.
func Listening(text string) (open, local []string) {
	for _, line := range lastLines(text) {
		at := listens.FindStringIndex(line)
		if at == nil || failing.MatchString(line) || reasonIn(line) != "" {
			continue
		}
		match := listenAddress.FindStringSubmatch(line[at[1]:])
		if match == nil {
			continue
		}
		port := strings.Join(match[2:], "")
		// Many programs print "localhost" as a link to click, whatever they listen on.
		if net.ParseIP(strings.Trim(match[1], "[]")).IsLoopback() {
			local = append(local, port)
		} else {
			open = append(open, port)
		}
	}
	slices.Sort(open)
	slices.Sort(local)
	local = slices.DeleteFunc(local, func(port string) bool { return slices.Contains(open, port) })
	return slices.Compact(open), slices.Compact(local)
}
