package export

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/render/chart"
)

// writeMarkdown writes the parts of a postmortem that the document settles.
func writeMarkdown(_ context.Context, w io.Writer, d *document.Document, options Options) error {
	m := &postmortem{doc: d, frame: chart.FrameOf(d, options.Zone, 0), stories: d.Chains()}
	m.printf("# %s\n", plain(options.Title))
	m.WriteString(noteAsMarkdown(options.Note))
	m.summary()
	if d.Verdict.State == document.Failing {
		lead := m.stories[0]
		m.impact()
		m.trigger(lead)
		m.cause(lead)
		m.ending(lead)
		m.alsoFound(m.stories[1:])
	} else {
		m.alsoFound(m.stories)
	}
	m.chronology()
	if d.Lead() != nil {
		m.fix(m.stories[0])
	}
	_, err := io.WriteString(w, m.String())
	return err
}

type postmortem struct {
	strings.Builder
	doc     *document.Document
	frame   chart.Frame
	stories []document.Chain
}

func (m *postmortem) printf(format string, args ...any) { fmt.Fprintf(m, format, args...) }

func (m *postmortem) section(title string) { m.printf("\n## %s\n\n", title) }

// when tells a span with its dates.
func (m *postmortem) when(span timeline.Span) string {
	from, length := m.frame.Full(span.From), timeline.Duration(span.Length(m.doc.Now))
	switch {
	case span.Open:
		return "from " + from + ", and still so " + length + " later"
	case span.To.After(span.From):
		return "from " + from + " to " + strings.TrimPrefix(m.frame.Full(span.To), "at ") + " (" + length + ")"
	}
	return "at " + from
}

func (m *postmortem) summary() {
	m.section("Summary")
	if m.doc.Verdict.State != document.Failing {
		m.printf("**%s.** %s\n\n", verdictName(m.doc), withCode(m.doc.Verdict.Summary))
	} else {
		lead := m.stories[0]
		m.printf("**%s.** %s\n\n", verdictName(m.doc), withCode(lead.Summary))
		m.printf("- **Subject:** %s", plain(about(lead)))
		if !m.doc.Snapshot {
			m.printf(", in cluster %s", plain(lead.Subject.Cluster))
		}
		m.printf("\n- **When:** %s\n- **Severity:** %s\n", m.when(lead.Course()), lead.Worst())
	}
	m.printf("- **Range of this export:** %s\n", m.when(m.covered()))
}

// covered returns the range of the export, as far as it has come.
func (m *postmortem) covered() timeline.Span {
	if m.frame.To.After(m.doc.Now) {
		return timeline.Between(m.frame.From, m.doc.Now)
	}
	return m.frame.Window()
}

// cause tells the chain from its root, with the evidence for each step.
func (m *postmortem) cause(lead document.Chain) {
	const mostWithEvidence = 5
	m.section("Cause")
	for i, step := range append([]document.Chain{lead}, lead.Consequences...) {
		number := fmt.Sprintf("%d. ", i+1)
		m.printf("%s**%s:** %s (%s, %s)\n", number, plain(about(step)), withCode(step.Headline()), asCode(codeOf(step)), step.Basis)
		if i < mostWithEvidence {
			m.evidence(strings.Repeat(" ", len(number)), step.Evidence)
		}
	}
}

func (m *postmortem) evidence(indent string, evidence []timeline.Evidence) {
	for _, e := range slices.SortedStableFunc(slices.Values(evidence), func(a, b timeline.Evidence) int { return a.At.Compare(b.At) }) {
		if e.At.IsZero() {
			m.printf("%s- %s\n", indent, plain(e.Text))
		} else {
			m.printf("%s- %s: %s\n", indent, m.frame.Dated(e.At), plain(e.Text))
		}
	}
}

func (m *postmortem) alsoFound(stories []document.Chain) {
	if len(m.doc.Pods) > fewPods {
		stories = slices.DeleteFunc(slices.Clone(stories), func(s document.Chain) bool { return s.IsNote() })
	}
	if len(stories) > 0 {
		m.section("Also found")
	}
	for _, story := range stories {
		text := story.Headline()
		if !story.IsFailure() {
			text = story.Summary // it corrects a misreading, which takes the reason
		}
		m.printf("- **%s:** %s (%s)\n", plain(about(story)), withCode(text), asCode(codeOf(story)))
		for _, step := range story.Consequences {
			m.printf("  - %s: %s (%s)\n", plain(about(step)), withCode(step.Headline()), asCode(codeOf(step)))
		}
	}
}

func (m *postmortem) chronology() {
	entries := chronicle(m.doc, m.frame.Clock)
	if len(entries) == 0 {
		return
	}
	m.section("Chronology")
	m.printf("| Time (%s) | Where | What happened |\n|---|---|---|\n", m.frame.ZoneName())
	for _, entry := range entries {
		m.printf("| %s | %s | %s |\n", m.frame.Dated(entry.at), plain(entry.where), plain(entry.what))
	}
}

func (m *postmortem) fix(lead document.Chain) {
	m.section("Fix")
	m.printf("%s\n", withCode(lead.Fix))
	if lead.Patch == nil {
		return
	}
	// A cluster's text lies too deep in the YAML to end the fence.
	m.printf("\n```yaml\n%s```\n", lead.Patch.YAML)
	if lead.Patch.Command != "" {
		m.printf("\nSave that as `patch.yaml` and run %s.\n", asCode(lead.Patch.Command))
	} else {
		m.printf("\nMake that change in its manifest, since its spec cannot be changed in place.\n")
	}
}
