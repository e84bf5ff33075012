package diagnose

import (
	"slices"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

var _ = register(&Rule{
	Code:  "start-failed",
	Title: "The program never ran",
	Doc: `The runtime made the container and could not start its program. Nothing crashed, and there is no log but the runtime's own line.

The command may not be in the image or not be executable, or the image may be built for another processor, which shows as {exec format error}. A script whose first line names a missing interpreter, or ends in a Windows line ending, reads as not found too.`,

	Reasons:   []string{"not-found", "permission", "architecture"},
	ReadsLogs: true,
	rank:      setupRank,
	explains:  notUp | runEnded,
	ownCause:  true,
	dormant:   true,
	checks:    []check{on(findStartFailed)},
})

// startErrors are the reasons with which a container waits, or a pod is listed, after such a failure.
var startErrors = []string{"RunContainerError", "StartError", "ContainerCannotRun"}

func findStartFailed(c container) *Finding {
	b := blockage{certain: true}
	b.addRuns(c, pick.Where(c.Runs, timeline.Run.NeverStarted))
	b.addEvents(c.pod, pick.Where(withReason(c.events, "Failed"), func(e timeline.Event) bool { return messages.Start.Reason(e.Message) != "" }))
	for _, wait := range c.Waits {
		if messages.Start.Reason(wait.Message) != "" || slices.Contains(startErrors, wait.Reason) {
			b.spans, b.message = append(b.spans, wait.Span), moreTelling(b.message, wait.Message)
			b.evidence = append(b.evidence[:min(len(b.evidence), 1)], c.pod.evidence(timeline.RunsLane(c.Name), wait.From, wait.Message))
		}
	}
	if row, listed := c.pod.listedAs(startErrors...); listed && len(b.spans) == 0 && c.Container == c.pod.containers[0].Container {
		b.spans, b.evidence = timeline.Spans{timeline.Since(row.At)}, []timeline.Evidence{c.pod.citeListing(row)}
		b.addEvents(c.pod, pick.Where(c.pod.eventsFor("Failed"), func(e timeline.Event) bool { return !aboutImage(e) }))
	}
	reason := messages.Start.Reason(b.message)
	// The runtime reports a program for another processor only in the container's log.
	ended := pick.Where(c.Runs, func(r timeline.Run) bool { return r.Troubled() })
	words := wordsOf(ended)
	if words.Reason == messages.Architecture && reason == "" {
		b.addRuns(c, ended)
		reason = "architecture"
	}
	if len(b.spans) == 0 || messages.OutOfMemoryAtStart(b.message) {
		return nil
	}
	why, fix := c.explainStart(reason, messages.Program(b.message))
	if strings.Contains(b.message, "error mounting") && strings.Contains(b.message, "not a directory") {
		why = "a volume puts a directory where a file is, or the reverse"
		fix = "Check the mount's `mountPath` and `subPath`. A `subPath` that the volume lacks is made as an empty directory."
	}
	f := b.finding(c.pod, fix, sentence("%s never ran, because %s", c.title(), why), saying("The runtime", gist(b.message)))
	f.Reason, f.Severity = reason, worse(f.Severity, Warning)
	if words.Reason == messages.Architecture && b.message == "" {
		f.QuoteLastWords(words.Line)
	}
	return f
}

func (c container) explainStart(reason, program string) (why, fix string) {
	program = either(program != "", "its program "+program, "its program")
	image := either(c.Spec.Image != "", "image "+c.Spec.Image, "the image")
	switch reason {
	case "not-found":
		return program + " does not exist", "Correct the container's `command`, or add the program to " + image + "."
	case "permission":
		return program + " may not be executed", "Make the file executable in " + image + ", and check that no volume is mounted over it."
	case "architecture":
		return program + " is built for another processor",
			"Build " + image + " for the architecture of " + c.pod.nodeName() + ", or select nodes by `kubernetes.io/arch`. " +
				"If the program is a script, give it a `#!` line."
	}
	return "the runtime could not start it", "Correct what the runtime's message names."
}
