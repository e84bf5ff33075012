package agent

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/render/export"
)

// Bounds that keep an answer to a few KB of an agent's context.
const (
	longestAnswer = 6000 // bytes
	longestLine   = 600  // characters
	mostStories   = 5
	mostEvidence  = 3
	mostSteps     = 3
)

// An answer is lines of text. The most important come first, since those that do not fit are left out.
type answer struct {
	text  strings.Builder
	isCut bool
}

// line keeps a cluster's text on one line, so that it cannot pass for a part of the answer.
func (a *answer) line(format string, args ...any) {
	line := timeline.Shortened(export.Printable(fmt.Sprintf(format, args...)), longestLine)
	a.isCut = a.isCut || a.text.Len()+len(line) > longestAnswer
	if !a.isCut {
		a.text.WriteString(line + "\n")
	}
}

func (a *answer) String() string {
	if a.isCut {
		return a.text.String() + "(The rest is left out. Ask about one subject, or a shorter range.)\n"
	}
	return a.text.String()
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// during says when something held. Sight was lost at each of the cuts, so what stops at one need not have ended.
func during(span timeline.Span, cuts []time.Time) string {
	isCut := slices.ContainsFunc(cuts, func(cut time.Time) bool { return span.To.Sub(cut).Abs() <= time.Second })
	switch {
	case span.From.IsZero():
		return "at an unknown time"
	case span.Open:
		return "ongoing since " + stamp(span.From)
	case isCut:
		return "since " + stamp(span.From) + ", and still so when last seen at " + stamp(span.To)
	}
	return "ended; from " + stamp(span.From) + " to " + stamp(span.To)
}

// nameOf names a subject as the tools take it.
func nameOf(kind, namespace, name string) string {
	if namespace == "" {
		return kind + "/" + name
	}
	return kind + "/" + name + " in namespace " + namespace
}

func codeOf(code, reason string) string { return strings.TrimSuffix(code+"/"+reason, "/") }

func (a *answer) document(d *document.Document) {
	a.line("%s. %s", d.Verdict.State.Name(), d.Verdict.Summary)
	told := 0
	for _, story := range d.Chains() {
		if story.IsNote() {
			continue
		}
		told++
		if told <= mostStories {
			a.story(d, story)
		}
	}
	if told > mostStories {
		a.line("There are %d more findings, which matter less.", told-mostStories)
	}
}

func (a *answer) story(d *document.Document, story document.Chain) {
	about := nameOf(story.Subject.Kind, story.Subject.Namespace, story.Subject.Name)
	if len(story.Alike) > 0 {
		about += fmt.Sprintf(" and %d more", len(story.Alike))
	}
	a.line("")
	a.line("%s %s: %s (%s)", story.Worst(), codeOf(story.Code, story.Reason), about, story.Basis)
	if !d.Relative {
		cuts := []time.Time{d.Now}
		for _, gap := range d.Gaps {
			cuts = append(cuts, gap.From)
		}
		a.line("When: %s", during(story.Extent(), cuts))
	}
	a.line("Cause: %s", story.Summary)
	for _, step := range story.Consequences[:min(len(story.Consequences), mostSteps)] {
		a.line("Led to %s of %s/%s: %s", codeOf(step.Code, step.Reason), step.Subject.Kind, step.Subject.Name, step.Headline())
	}
	for _, evidence := range story.Evidence[:min(len(story.Evidence), mostEvidence)] {
		a.line("Evidence: %s", evidence.Text)
	}
	a.line("Fix: %s", story.Fix)
	if story.Patch != nil {
		a.patch(story.Patch.YAML, story.Patch.Command)
	}
}

// patch writes all of one or none, since a part of a patch may do harm.
func (a *answer) patch(yaml, command string) {
	if len(yaml) > longestLine*2 || a.text.Len()+2*len(yaml)+longestLine > longestAnswer {
		return
	}
	a.line("Patch (patch.yaml): %s", command)
	for line := range strings.Lines(yaml) {
		a.line("  %s", strings.TrimSuffix(line, "\n"))
	}
}
