package tuning

import (
	"fmt"
	"strings"
	"time"

	"podline/internal/analysis/replay"
	"podline/internal/analysis/timeline"
)

// A Figure is one line of a replay's answer.
type Figure struct{ Name, Value string }

// Figures words the replay, beside what really happened.
func (r Replay) Figures() []Figure {
	killed := timeline.Number(int(r.KilledRuns.AtLeast))
	if r.KilledRuns.AtLeast != r.KilledRuns.AtMost {
		killed = fmt.Sprintf("at least %s and at most %s", killed, timeline.Number(int(r.KilledRuns.AtMost)))
	}
	figures := []Figure{
		{"Runs killed", fmt.Sprintf("%s of %s (recorded: %s)", killed, timeline.Number(r.Runs), timeline.Number(r.Recorded.KilledRuns))},
	}
	if r.HangUnreadySeconds != nil {
		unready := fmt.Sprintf("%s, restarts aside (recorded: %s)", r.UnreadySeconds.length(), length(r.Recorded.UnreadySeconds))
		figures = append(figures, Figure{"Out of the Service", unready}, Figure{"A hang gets traffic for", r.HangUnreadySeconds.length()})
	}
	if r.HangKilledSeconds == nil {
		return append(figures, Figure{"A hang is killed", "never: there is no liveness probe"})
	}
	return append(figures, Figure{"A hang is killed after", r.HangKilledSeconds.length()})
}

func length(seconds int64) string { return timeline.Duration(time.Duration(seconds) * time.Second) }

func (b Bounds) length() string {
	if length(b.AtLeast) == length(b.AtMost) {
		return length(b.AtLeast)
	}
	return length(b.AtLeast) + " to " + length(b.AtMost)
}

// Describe says what would have become of the run, and why.
func (r Run) Describe() string {
	verdict := map[replay.Fate]string{
		replay.Killed: "would have been killed.", replay.Undecided: "cannot be judged.", replay.Spared: "would not have been killed.",
	}[r.Fate]
	return strings.TrimSpace(fmt.Sprintf("%s of %s %s %s", r.Name, r.Pod, verdict, r.Why))
}

// Basis says how much history the report rests on.
func (r *Report) Basis() string {
	if r.Pods < r.AllPods {
		return fmt.Sprintf("%s of its %s, the troubled first", timeline.Number(r.Pods), timeline.Plural(r.AllPods, "pod"))
	}
	return timeline.Plural(r.Pods, "pod")
}

// Lines returns the report for a terminal.
func (r *Report) Lines() []string {
	lines := []string{fmt.Sprintf("%s %s, from the history of %s", r.Workload.Kind, r.Workload.Name, r.Basis())}
	if len(r.Containers) == 0 {
		return append(lines, "It has no probes to tune.")
	}
	for _, c := range r.Containers {
		lines = append(lines, c.lines()...)
	}
	if r.Patch != nil {
		lines = append(lines, "", "# "+r.Patch.Command)
		lines = append(lines, strings.Split(strings.TrimSpace(r.Patch.YAML), "\n")...)
	}
	return lines
}

func (c Container) lines() []string {
	const mostListed = 10
	lines := []string{"", "Container " + c.Name}
	for _, m := range c.Margins {
		mark := "       "
		if m.Tight {
			mark = "  tight"
		}
		lines = append(lines, mark+"  It "+m.Text+".")
	}
	if len(c.Probes)+len(c.Tried) == 0 {
		return append(lines, c.Notes...)
	}
	heading := "Replayed under its present settings"
	if c.Tried != nil {
		heading = "Replayed under the settings given"
	}
	lines = append(lines, "", heading)
	for _, figure := range c.Replay.Figures() {
		lines = append(lines, fmt.Sprintf("  %-24s %s", figure.Name, figure.Value))
	}
	for _, run := range c.Replay.Details[:min(len(c.Replay.Details), mostListed)] {
		if run.Fate != replay.Spared {
			lines = append(lines, "  "+run.Describe())
		}
	}
	lines = append(lines, "", "Recommendation")
	for _, note := range c.Notes {
		lines = append(lines, "  "+note)
	}
	for _, setting := range c.Recommended {
		lines = append(lines, "  --set "+setting)
	}
	return lines
}
