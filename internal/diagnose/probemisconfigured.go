package diagnose

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"podline/internal/timeline"
)

var probeMisconfigured = &Rule{
	Code:  "probe-misconfigured",
	Title: "The probe itself is wrong",
	Doc: `The probe fails for a reason that says nothing about the program's health: its command is not in the image, it speaks HTTP to an HTTPS port or the reverse, its path does not exist or wants credentials, or it names a port that the container does not declare.

An exec probe runs without a shell. Pipes, {&&} and {$(…)} are passed to the program as plain arguments unless the command is {sh -c '…'}.`,
	container: func(c container) *Finding { return c.worstOf(misconfigured) },
}

// A mistake is a fault in a probe that its output gives away.
type mistake struct {
	output      *pattern
	clause, fix string
}

var mistakes = []mistake{
	{newPattern(`executable file .*not found|exec: .*(no such file or directory|permission denied)|\b(a|ba|da)?sh: .*not found|exec format error`),
		"runs a program that is not in the image", "Use a program that the image has, or an `httpGet` or `tcpSocket` probe, which needs none."},
	{newPattern(`HTTP response to HTTPS client|first record does not look like a TLS handshake`),
		"speaks HTTPS to a plain HTTP port", "Set `scheme: HTTP` on the probe."},
	{newPattern(`malformed HTTP response|HTTP request to an HTTPS server`),
		"speaks plain HTTP to a port that does not", "Set `scheme: HTTPS` if the port speaks TLS, or use a `tcpSocket` or `grpc` probe."},
	{newPattern(`statuscode: 40[13]\b`),
		"is turned away for want of credentials", "Let the probe's path through without authentication."},
	{newPattern(`statuscode: 404\b`),
		"asks a path that the program does not serve (404)", "Point the probe at a path that the program serves."},
	{newPattern(`strconv\.(Atoi|ParseInt): parsing|port "?[\w-]+"? not found|couldn't find port`),
		"names a port that the container does not declare", "Declare a port of that name, or give the probe a number."},
}

var needsShell = mistake{clause: "uses shell syntax but runs without a shell", fix: "Write the command as `[sh, -c, '…']`."}

func misconfigured(c container, h *probeHistory) *Finding {
	bad := slices.Concat(h.failures, h.errors)
	if h.spec != nil && usesShellSyntax(h.spec.Command) {
		f := needsShell.finding(c, h, bad)
		f.Evidence = append(f.Evidence, timeline.Evidence{Text: "The probe is " + timeline.ProbeTarget(h.spec) + "."})
		return f
	}
	for _, m := range mistakes {
		if spans := matching(bad, m.output); len(spans) > 0 {
			return m.finding(c, h, spans)
		}
	}
	return nil
}

func (m mistake) finding(c container, h *probeHistory, spans []timeline.ProbeSpan) *Finding {
	f := &Finding{
		Severity: Info,
		Summary:  sentence("The %s probe%s %s", h.kind, when(c.Name != "", " of "+c.Name), m.clause),
		Fix:      m.fix,
		Evidence: c.citeProbes(spans),
		Episodes: timeline.Spans{c.pod.ongoing(c.pod.Life.From)},
	}
	if len(spans) == 0 {
		f.Basis = timeline.Inferred
		return f
	}
	var harm string
	f.Episodes, f.Severity, harm = h.harm(c)
	if c.pod.world.Snapshot && int64(probes(spans)) >= h.threshold() {
		f.Severity = worse(f.Severity, Warning) // unlike a slow start, this does not pass with time
	}
	if len(h.failures) > 0 {
		f.Summary = sentence("%s, which %s", strings.TrimSuffix(harm, "."), m.clause)
	}
	f.Summary = prose(f.Summary, saying("The probe", gist(lastOutput(spans))), h.notACrash())
	return f
}

var (
	shells      = []string{"sh", "bash", "ash", "dash", "zsh", "ksh", "busybox", "powershell", "pwsh", "cmd"}
	shellSyntax = regexp.MustCompile("^(\\|\\|?|&&|;|[12]?>>?)$|\\$\\([^)]* |`")
)

// usesShellSyntax reports whether a command has operators that only a shell would act on, and runs none.
func usesShellSyntax(command []string) bool {
	runsShell := slices.ContainsFunc(command, func(word string) bool {
		return word == "-c" || slices.Contains(shells, strings.TrimSuffix(path.Base(word), ".exe"))
	})
	return !runsShell && slices.ContainsFunc(command, shellSyntax.MatchString)
}
