package timeline

import (
	"cmp"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Plural returns a count with its noun: "1 run", "1,437 runs".
func Plural(n int, noun string) string {
	return Number(n) + " " + english.PluralWord(n, noun, noun+"s")
}

// Times returns how often something happened: "once", "twice", "15 times".
func Times(n int) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return Plural(n, "time")
}

// Number returns n with its thousands set apart.
func Number(n int) string { return humanize.Comma(int64(n)) }

// ExitCode writes an exit code. Those of Windows are looked up in hex: "-1073741819 (0xC0000005)".
func ExitCode(code int32) string {
	if code < 0 || code > 255 {
		return fmt.Sprintf("%d (0x%X)", code, uint32(code))
	}
	return strconv.Itoa(int(code))
}

// Duration returns a length of time as a person says it, in at most two units: "40 s", "5 min 10 s", "23 h".
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d <= 0:
		return "0 s"
	case d < 950*time.Millisecond:
		return fmt.Sprintf("%.1f s", max(d.Seconds(), 0.1))
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d.Round(time.Second)/time.Second)
	case d < 10*time.Minute:
		return twoUnits(d, time.Minute, "min", time.Second, "s")
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d.Round(time.Minute)/time.Minute)
	case d < 10*time.Hour:
		return twoUnits(d, time.Hour, "h", time.Minute, "min")
	case d < 2*day:
		return fmt.Sprintf("%d h", d.Round(time.Hour)/time.Hour)
	}
	return twoUnits(d, day, "d", time.Hour, "h")
}

func twoUnits(d, large time.Duration, largeName string, small time.Duration, smallName string) string {
	d = d.Round(small)
	if d%large == 0 {
		return fmt.Sprintf("%d %s", d/large, largeName)
	}
	return fmt.Sprintf("%d %s %d %s", d/large, largeName, d%large/small, smallName)
}

// Phrase completes "the pod …".
func (r DepartureReason) Phrase() string {
	return cmp.Or(map[DepartureReason]string{
		RolledOut:  "was replaced in a rollout",
		ScaledDown: "was scaled away",
		Drained:    "was drained from its node",
		Evicted:    "was evicted",
		Preempted:  "was preempted",
		NodeLoss:   "was lost with its node",
		ShutDown:   "was stopped as its node shut down",
		Finished:   "finished",
	}[r], "was deleted")
}

// Phrase completes "the container …".
func (c Cause) Phrase() string {
	switch c {
	case CauseLiveness, CauseStartup:
		return "was killed by its " + string(c) + " probe"
	case CauseOOM:
		return "ran out of memory"
	case CauseExit:
		return "ended by itself"
	case CauseStopped:
		return "was stopped"
	case CauseSandbox:
		return "was stopped because its sandbox changed"
	case CauseHook:
		return "was killed because its postStart hook failed"
	case CauseSignal:
		return "was killed from outside Kubernetes"
	case CauseRestartRule:
		return "was restarted with all its pod's containers"
	case CauseNode:
		return "was lost with its node"
	}
	return "ended for a reason that was not seen"
}

// Name returns "Run 5", or "3 unseen runs". Runs are numbered from 1 for people.
func (r Run) Name() string {
	switch {
	case r.Count > 0:
		return Plural(r.Count, "unseen run")
	case r.Number == nil:
		return "A run"
	}
	return "Run " + Number(int(*r.Number)+1)
}

// Describe says in one sentence how the run ended.
func (r Run) Describe() string {
	switch {
	case r.Open:
		return r.Name() + " is running."
	case r.Count > 0 && r.Cause == CauseUnknown:
		return "Only a count tells of " + r.Name() + "."
	case r.Count > 1:
		return "Each of " + r.Name() + " " + r.Cause.Phrase() + "."
	case r.NeverStarted():
		return r.Name() + " could not be started."
	}
	text := r.Name() + " " + r.Cause.Phrase()
	if age, ok := r.Lasted(); ok {
		text += " after " + Duration(age)
	}
	if r.ExitCode != nil {
		text += ", with exit code " + ExitCode(*r.ExitCode)
	}
	return text + "."
}

// Describe says what the span holds: "3 liveness probes failed: connection refused".
func (s ProbeSpan) Describe() string {
	verb := map[ProbeResult]string{ProbeSuccess: "passed", ProbeFailure: "failed", ProbeError: "errored"}[s.Result]
	text := Plural(int(s.Count), string(s.Kind)+" probe") + " " + verb
	if s.Basis == Inferred {
		text = "The " + string(s.Kind) + " probe must have " + verb
	}
	if s.Message != "" {
		return text + ": " + s.Message
	}
	return text + "."
}

// Shortened cuts a text to at most so many characters, the last of which shows the cut.
func Shortened(text string, most int) string {
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return string([]rune(text)[:most-1]) + "…"
}
