package summary

import (
	"slices"
	"strings"

	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
)

// Bounds on one subject's text.
const (
	mostMessages   = 20
	longestMessage = 300
)

// troubleWords returns what kubectl and the overview call a subject's trouble.
// They hold no number, so that the text stays the same while the trouble goes on.
func troubleWords(episodes []*story.Episode, containers []*timeline.Container) []string {
	var words []string
	for _, e := range episodes {
		if !e.IsNote() {
			words = append(words, e.Code, e.Reason, e.Title())
		}
	}
	for _, c := range containers {
		if len(c.Backoffs) > 0 {
			words = append(words, "CrashLoopBackOff")
		}
		for _, wait := range c.Waits {
			if !wait.Routine() {
				words = append(words, wait.Reason)
			}
		}
		for i := range c.Runs {
			if run := &c.Runs[i]; run.Reason != "Completed" {
				words = append(words, run.Reason)
			}
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func startOfUID(uid string) string {
	start, _, _ := strings.Cut(uid, "-")
	return start
}

// searchText returns the names and the latest distinct messages of events that
// are not part of every pod's life. It holds nothing from a log, so anyone may search it.
func searchText(names []string, events []timeline.Event) string {
	var messages []string
	for _, e := range slices.Backward(events) {
		message := e.Reason + " " + e.Message[:min(len(e.Message), longestMessage)]
		if isRoutine(e) || slices.Contains(messages, message) {
			continue
		}
		messages = append(messages, message)
		if len(messages) == mostMessages {
			break
		}
	}
	// In order, so that the text stays the same while its events repeat.
	slices.Sort(messages)
	return strings.Join(append(names, messages...), " ")
}

func isRoutine(e timeline.Event) bool {
	cause, isKill := e.Kill()
	killedForCause := isKill && cause != timeline.CauseStopped
	return e.Type != "Warning" && !killedForCause && slices.Contains(routineReasons, e.Reason)
}

var routineReasons = []string{
	"Scheduled", "Pulling", "Pulled", "Created", "Started", "Killing", "AddedInterface", "SuccessfulAttachVolume",
	"SuccessfulCreate", "SuccessfulDelete", "ScalingReplicaSet", "Completed", "SawCompletedJob",
}
