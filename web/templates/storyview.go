package templates

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/query/overview"
	"podline/internal/render/chart"
)

func (s *Site) storyURL(id string) templ.SafeURL { return s.URL("/stories/" + segment(id)) }

// linkDuring returns the address of a subject's page in a frame's range.
func (s *Site) linkDuring(subject document.Subject, frame chart.Frame) templ.SafeURL {
	return s.Link(subject, "from", millis(frame.From), "to", millis(frame.To))
}

func (v StoryView) title() string {
	if root := v.Steps[0]; !root.SpansWorkloads() {
		return stepName(root) + ": " + root.Title()
	}
	return v.Steps[0].Title()
}

func (v StoryView) hasLogs() bool {
	return slices.ContainsFunc(v.Steps, func(step overview.Step) bool { return step.HasLogText() })
}

func stepName(step overview.Step) string {
	if step.SpansWorkloads() {
		return "Cause not seen"
	}
	return cmp.Or(step.Home.Name, "an unnamed pod")
}

// stepFacts says what a step is about, how soon it followed, and whether it has ended.
func (v StoryView) stepFacts(i int) string {
	step, span := v.Steps[i], v.Steps[i].Span()
	var facts []string
	if !step.SpansWorkloads() {
		kind := step.Home.Kind
		if step.Home.Namespace != "" && step.Home.Namespace != v.Steps[0].Home.Namespace {
			kind += " in " + step.Home.Namespace
		}
		facts = append(facts, kind)
	}
	if step.Pods > 1 {
		facts = append(facts, timeline.Plural(step.Pods, "pod"))
	}
	if step.Parent >= 0 {
		if delay := span.From.Sub(v.Steps[step.Parent].Span().From); delay >= time.Second {
			facts = append(facts, timeline.Duration(delay)+" later")
		}
	}
	if !span.Open {
		facts = append(facts, "ended "+v.Frame.Time(span.To))
	}
	return strings.Join(facts, " · ")
}

func (v StoryView) onset(i int) string {
	return percent(v.Frame, v.Frame.Pixel(v.Steps[i].Span().From))
}

// A line is a part of what joins a step's onset to that of its cause, within one row.
type line struct{ x1, y1, x2, y2 string }

// joins returns a row's lines. Each cause has one that runs down from its onset to the row of its last effect.
func (v StoryView) joins(row int) []line {
	const top, middle, bottom = "0", "50%", "100%"
	lastEffect := map[int]int{}
	for i, step := range v.Steps {
		lastEffect[step.Parent] = i
	}
	var lines []line
	for cause := range row + 1 {
		x := v.onset(cause)
		if cause < row && lastEffect[cause] >= row {
			lines = append(lines, line{x, top, x, middle})
		}
		if lastEffect[cause] > row {
			lines = append(lines, line{x, middle, x, bottom})
		}
	}
	if cause := v.Steps[row].Parent; cause >= 0 {
		lines = append(lines, line{v.onset(cause), middle, v.onset(row), middle})
	}
	return lines
}
