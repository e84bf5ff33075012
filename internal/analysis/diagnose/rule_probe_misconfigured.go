package diagnose

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "probe-misconfigured",
	Title: "The probe itself is wrong",
	Doc: `The probe fails for a reason that says nothing about the program's health: its command is not in the image, it speaks HTTP to an HTTPS port or the reverse, its path does not exist or wants credentials, or it names a port that the container does not declare.

A 404 or a 401 is not held against a probe that has passed before, or that passes in a twin.

An exec probe runs without a shell. Pipes, {&&} and {$(…)} are passed to the program as plain arguments unless the command is {sh -c '…'}.`,

	Reasons:  []string{"protocol", "path", "auth", "command"},
	rank:     probeSettingsRank,
	explains: runEnded | notUp | probeFailing,
	ownCause: true,
	checks:   []check{onEachProbe(misconfigured)},
})

// A mistake is a fault in a probe that its output gives away.
type mistake struct {
	reason      string
	output      *pattern
	clause, fix string

	// answered is set where a program that has gone bad gives the same output.
	answered bool
}

var (
	missingProgram = newPattern(`executable file .*not found|exec: .*(no such file or directory|permission denied)|` +
		`\b(a|ba|da)?sh: .*not found|exec format error`)
	unknownPort = newPattern(`strconv\.(Atoi|ParseInt): parsing|port "?[\w-]+"? not found|couldn't find port`)
)

var mistakes = []mistake{{
	reason: "command", output: missingProgram,
	clause: "runs a program that is not in the image",
	fix:    "Use a program that the image has, or an `httpGet` or `tcpSocket` probe, which needs none.",
}, {
	reason: "protocol", output: newPattern(`HTTP response to HTTPS client|first record does not look like a TLS handshake`),
	clause: "speaks HTTPS to a plain HTTP port",
	fix:    "Set `scheme: HTTP` on the probe.",
}, {
	// An HTTP/2 server opens with a SETTINGS frame, whose length begins with two zero bytes.
	reason: "protocol", output: newPattern(`malformed HTTP (response|status code|version) "\\+x00\\+x00`),
	clause: "speaks HTTP/1 to a port that speaks gRPC or HTTP/2",
	fix:    "Use a `grpc` probe on that port, or a `tcpSocket` probe if the program has no gRPC health service.",
}, {
	reason: "protocol", output: newPattern(`malformed HTTP (response|status code|version)|HTTP request to an HTTPS server`),
	clause: "speaks plain HTTP to a port that does not",
	fix:    "Set `scheme: HTTPS` if the port speaks TLS, or use a `tcpSocket` or `grpc` probe.",
}, {
	reason: "protocol", output: newPattern(`does not implement the grpc health protocol|code = Unimplemented|server preface|frame too large`),
	clause: "speaks gRPC to a port that has no gRPC health service",
	fix:    "Use an `httpGet` or `tcpSocket` probe, or add the gRPC health service to the program.",
}, {
	reason: "auth", output: newPattern(`statuscode: 40[13]\b`), answered: true,
	clause: "is turned away for want of credentials",
	fix:    "Point the probe at a health path that needs no credentials, and shows nothing private.",
}, {
	reason: "path", output: newPattern(`statuscode: 404\b`), answered: true,
	clause: "asks a path that the program does not serve (404)",
	fix:    "Point the probe at a path that the program serves.",
}, {
	output: unknownPort,
	clause: "names a port that the container does not declare",
	fix:    "Declare a port of that name, or give the probe a number.",
}}

var otherProtocol = mistake{
	reason: "protocol", clause: "speaks another protocol than the probe that passes on the same port",
	fix: "Give it the same kind of check as the probe that passes.",
}

var needsShell = mistake{
	reason: "command", clause: "uses shell syntax but runs without a shell",
	fix: "Write the command as `[sh, -c, '…']`.",
}

func misconfigured(c container, h *probeHistory) *Finding {
	if h.spec != nil && usesShellSyntax(h.spec.Command) {
		f := needsShell.finding(c, h, slices.Concat(h.failures, h.errors))
		f.Evidence = append(f.Evidence, timeline.Evidence{Text: "The probe is " + timeline.ProbeTarget(h.spec) + "."})
		return f
	}
	for _, m := range mistakes {
		spans := matching(h.errors, m.output)
		if h.everSays(m.output) {
			spans = slices.Concat(matching(h.failures, m.output), spans)
		}
		if len(spans) > 0 && (!m.answered || !c.probeIsProven(h, spans)) {
			return m.finding(c, h, spans)
		}
	}
	if c.speaksOtherProtocol(h) {
		return otherProtocol.finding(c, h, h.failures)
	}
	return nil
}

// probeIsProven reports whether the same probe has passed, here or in a twin.
func (c container) probeIsProven(h *probeHistory, failures []timeline.ProbeSpan) bool {
	if c.passes(h) || len(c.dips) > 0 {
		return true
	}
	twin := c.pod.steadyTwin(failingSpan(failures...))
	return twin != nil && (h.kind == observation.Readiness || twin.Restarts() == 0)
}

// wrongProtocol matches what a probe gets from a port that is open and does not understand it.
var wrongProtocol = newPattern(`failed to connect service|: EOF$|connection reset by peer|transport connection broken`)

// speaksOtherProtocol reports whether the probe never gets through, on a port where a probe of another protocol does.
func (c container) speaksOtherProtocol(h *probeHistory) bool {
	port, known := c.ProbePort(h.kind)
	if !known || c.passes(h) || int64(probes(h.failures)) < h.threshold() || !h.mostlySays(wrongProtocol.matches) {
		return false
	}
	return slices.ContainsFunc(observation.ProbeKinds, func(kind observation.ProbeKind) bool {
		other := c.probes[kind]
		otherPort, _ := c.ProbePort(kind)
		return otherPort == port && other.spec.Handler != h.spec.Handler && (c.passes(other) || c.neverFailed(other))
	})
}

func (m mistake) finding(c container, h *probeHistory, spans []timeline.ProbeSpan) *Finding {
	f := &Finding{
		Reason:   m.reason,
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
	certain := m.reason == "protocol" && !c.passes(h)
	if certain || (int64(probes(spans)) >= h.threshold() && len(h.successes) == 0) {
		f.Severity = worse(f.Severity, Warning) // unlike a slow start, this does not pass with time
	}
	if len(h.failures) > 0 {
		f.Summary = sentence("%s, which %s", clause(harm), m.clause)
	}
	if len(h.failures) == 0 {
		f.Severity = Info // errors do their harm by being ignored, which is another finding
	}
	f.Summary = prose(f.Summary, h.quoteOutput(spans), h.aftermath(c))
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

// neverFailed reports whether a probe has had its turn in some run, and no failure of it is reported.
func (c container) neverFailed(h *probeHistory) bool {
	hadItsTurn := slices.ContainsFunc(c.Runs, func(r timeline.Run) bool {
		return !r.StartedAt.IsZero() && r.Extent().End(c.pod.now).After(r.ProbedFrom(h.delay()).Add(h.period()))
	})
	return hadItsTurn && c.Spec.Startup == nil && len(h.failures)+len(h.errors) == 0
}
