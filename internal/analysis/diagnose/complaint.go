package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/lastwords"
	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// complaint returns what the program said was wrong as a probe failed: in the probe's own output, or else in its log.
// Line is set only for a log, since rules quote a probe themselves.
func (c container) complaint(h *probeHistory) lastwords.Words {
	if said := h.complaint(c); said.Reason != "" || said.Address != "" {
		return said
	}
	words := wordsOf(h.kills.runs)
	if h.kind == observation.Readiness {
		words = c.wordsWhileUnready()
	}
	// A program that runs on logs many errors. Only one with a known meaning is taken for the reason.
	if words.Reason == "" {
		return lastwords.Words{}
	}
	return words
}

// complaint reads an exec probe's output. The kubelet words any other itself, and of the pod alone.
func (h *probeHistory) complaint(c container) lastwords.Words {
	if h.spec != nil && h.spec.Handler != observation.ExecHandler {
		return lastwords.Words{}
	}
	meaning, other := messages.MeaningOf(lastOutput(h.failures)), h.unreached(c)
	aboutItself := messages.IsRemote(meaning.Reason) && other == "" && meaning.Reason != messages.DNS
	if aboutItself || missingProgram.matches(lastOutput(h.failures)) {
		return lastwords.Words{}
	}
	return lastwords.Words{Reason: meaning.Reason, Address: other}
}

// wordsWhileUnready reads the log that was taken as its latest loss of readiness began, or that was pasted.
func (c container) wordsWhileUnready() lastwords.Words {
	var lapse timeline.Span
	if len(c.dips) > 0 {
		lapse = timeline.Span{From: c.dips[0].From.Add(-slack), To: last(c.dips).To, Open: last(c.dips).Open}
	}
	for _, log := range slices.Backward(c.Logs()) {
		isPasted := log.StartedAt.IsZero() && !log.Previous
		if isPasted || (!log.UnreadyAt.IsZero() && len(c.dips) > 0 && (lapse.Contains(log.UnreadyAt) || c.pod.reader.hidesBeginnings())) {
			return wordsIn(log)
		}
	}
	return lastwords.Words{}
}

func wordsIn(log *observation.Log) lastwords.Words {
	if log.Text == "" {
		return lastwords.Words{Reason: log.Reason, Address: log.Address}
	}
	return lastwords.Find(log.Text)
}

// heed gives a finding about a probe the reason and the fix that follow from the program's complaint, in place of the rule's own.
func (c container) heed(h *probeHistory, f *Finding) *Finding {
	said := c.complaint(h)
	f.dependency = dependencyIn(said)
	if said.Reason == "" {
		return f
	}
	var first string
	switch isRemote := messages.IsRemote(said.Reason); {
	case isRemote && h.kind == observation.Liveness:
		first = "Take the check of its dependency out of the liveness probe: a restart cannot mend that, and every replica fails it at once."
	case said.Line == "" && h.kills.count() > 0:
		first = "More time would not help."
	}
	f.Reason, f.Fix = said.Reason, prose(first, messages.Fix(said.Reason))
	f.QuoteLastWords(said.Line)
	return f
}

// listening returns the ports that its latest log to say so says that it listens on, for all and only on localhost.
func (c container) listening() (open, local []string) {
	const recent = 3
	for _, log := range slices.Backward(c.Logs()[max(0, len(c.Logs())-recent):]) {
		open, local = strings.Fields(log.Ports), strings.Fields(log.LocalPorts)
		if log.Text != "" {
			open, local = lastwords.Listening(log.Text)
		}
		if len(open)+len(local) > 0 {
			break
		}
	}
	return open, local
}

// fatalLog returns a pasted log that ends on a fatal error, or nil.
func (c container) fatalLog() *observation.Log {
	for _, log := range c.Logs() {
		if log.StartedAt.IsZero() && (log.Fatal || lastwords.IsFatal(log.Text)) {
			return log
		}
	}
	return nil
}

// answersNow reports whether the probe's port is known to be open by now.
func (c container) answersNow(h *probeHistory) bool {
	if ready, _ := c.readyNow(); !ready {
		return false
	}
	var latest time.Time
	if len(h.failures) > 0 {
		latest = failingSpan(h.failures...).To
	}
	// Readiness waits for the startup probe. A liveness probe is only presumed to pass.
	return h.kind != observation.Liveness || (h.spec == nil && c.pod.now.Sub(latest) > episodeBreak)
}
