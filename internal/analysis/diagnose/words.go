package diagnose

import (
	"fmt"
	"regexp"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// sentence formats a sentence and ends it.
func sentence(format string, args ...any) string { return fmt.Sprintf(format, args...) + "." }

// prose joins the sentences that are not empty.
func prose(sentences ...string) string {
	return strings.Join(pick.Where(sentences, func(s string) bool { return s != "" }), " ")
}

// when returns the text if the condition holds.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// either returns one text if the condition holds, and otherwise the other.
func either(condition bool, text, otherwise string) string {
	if condition {
		return text
	}
	return otherwise
}

// quote returns a cluster's message, short and on one line, to stand inside a sentence. It is empty if the message is.
func quote(message string) string {
	const longest = 210
	message = strings.TrimRight(strings.Join(strings.Fields(message), " "), ". ")
	// Marks of its own would seem to end the quotation.
	message = plainQuotes.Replace(message)
	return when(message != "", "“"+messages.Shorten(message, longest)+"”")
}

// sentencesOf splits a summary at the full stops that are not inside a quotation.
func sentencesOf(text string) []string {
	var sentences []string
	start, quoted := 0, false
	for i, letter := range text {
		quoted = letter == '“' || (quoted && letter != '”')
		if !quoted && strings.HasPrefix(text[i:], ". ") {
			sentences, start = append(sentences, text[start:i+1]), i+2
		}
	}
	return append(sentences, text[start:])
}

// saying returns a sentence that quotes who said what, or nothing if nothing was said.
// It takes the message for a program's text, which may hold secrets.
func saying(who, message string) string {
	return when(quote(message) != "", fromProgram(reporting(who, message)))
}

// reporting is saying for a message that Kubernetes wrote itself, with no program's output or command in it.
func reporting(who, message string) string {
	return when(quote(message) != "", sentence("%s says %s", who, quote(message)))
}

// list joins names as a person would, naming a few at most.
func list(names []string) string {
	const most = 4
	switch n := len(names); {
	case n > most+1:
		return fmt.Sprintf("%s and %s more", strings.Join(names[:most], ", "), timeline.Number(n-most))
	case n > 1:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
	return strings.Join(names, "")
}

// rhythmOf returns ", each time after about 30 s", if the runs are most of those that set the container's rhythm.
func (c container) rhythmOf(runs []timeline.Run) string {
	switch {
	case c.Rhythm == "" || len(runs) < 2 || 2*len(runs) < len(c.Runs)-1:
		return ""
	case strings.HasPrefix(c.Rhythm, "daily") || strings.HasPrefix(c.Rhythm, "mostly"):
		return ", " + c.Rhythm
	}
	return ", each time " + c.Rhythm
}

var plainWord = regexp.MustCompile(`^[a-zA-Z0-9][\w./-]*$`)

// shellWord returns a name to paste into a shell. One that is not known, or that
// no real object could have, gives way to the placeholder.
func shellWord(name, placeholder string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return placeholder
}

// kubectl returns a command about an object in the namespace.
func kubectl(namespace, format string, args ...any) string {
	return "kubectl " + when(namespace != "", "-n "+shellWord(namespace, "NAMESPACE")+" ") + fmt.Sprintf(format, args...)
}

// command is kubectl, marked as code.
func command(namespace, format string, args ...any) string {
	return "`" + kubectl(namespace, format, args...) + "`"
}

func (p pod) describeCommand() string { return describeCommand(p.Ref) }

func describeCommand(ref observation.Ref) string {
	placeholder := either(ref.Kind == observation.PodKind, "POD", "NAME")
	return command(ref.ByName().Namespace, "describe %s %s", shellWord(strings.ToLower(ref.Kind), "KIND"), shellWord(ref.Name, placeholder))
}

// readLogs returns a sentence that says how to see its output: that of the run that ended, if it has restarted.
func (c container) readLogs(lead string) string {
	_, listedDown := c.pod.listedAs("CrashLoopBackOff")
	restarted := c.Restarts() > 0 || c.starts() > 1 || (len(c.pod.containers) == 1 && c.pod.Restarts() > 0) || listedDown
	return c.readOutput(lead, restarted)
}

// readOutput is readLogs for a chosen run: the one before, or the present one.
func (c container) readOutput(lead string, previous bool) string {
	if !c.pod.GoneAt.IsZero() {
		return "Its logs went with the pod, so look for them where your cluster's logs are kept."
	}
	flags := when(c.Name != "", " -c "+shellWord(c.Name, "CONTAINER")) + when(previous, " --previous")
	return sentence("%s with %s", lead, command(c.pod.Namespace, "logs %s%s", shellWord(c.pod.Name, "POD"), flags))
}

// clause returns a sentence without its full stop, to be continued.
func clause(text string) string { return strings.TrimSuffix(text, ".") }

// howOften says how many times runs ended one way, allowing that others went unseen.
func (c container) howOften(runs []timeline.Run) string {
	times := timeline.Times(instances(runs))
	if c.hasUnexplainedRuns() && c.Restarts() > instances(runs) {
		return "at least " + times + " in " + timeline.Plural(c.Restarts(), "restart")
	}
	return times + c.rhythmOf(runs)
}

// capital begins one of Podline's own phrases with a capital letter.
func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func editCommand(namespace, kind, name string) string {
	return command(namespace, "edit %s %s", kind, shellWord(name, "NAME"))
}

var plainQuotes = strings.NewReplacer("“", `"`, "”", `"`)
