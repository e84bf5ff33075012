package export

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"podline/internal/chart"
	"podline/internal/document"
	"podline/internal/timeline"
)

// writeMarkdown writes the parts of a postmortem that the document settles.
func writeMarkdown(_ context.Context, w io.Writer, d *document.Document, options Options) error {
	m := &postmortem{doc: d, clock: chart.ClockOf(&d.Timeline, options.Zone), stories: d.Stories()}
	m.printf("# %s\n", plain(options.Title))
	for line := range strings.Lines(options.Note) {
		if strings.TrimSpace(line) != "" {
			m.printf("\n%s\n", plain(line))
		}
	}
	m.summary()
	m.cause()
	m.chronology()
	m.fix()
	_, err := io.WriteString(w, m.String())
	return err
}

type postmortem struct {
	strings.Builder
	doc     *document.Document
	clock   chart.Clock
	stories []document.Story
}

func (m *postmortem) printf(format string, args ...any) { fmt.Fprintf(m, format, args...) }

var (
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#!@$]")

	// These mean something only at the start of a line, and an address would become a link.
	listMarker = regexp.MustCompile(`^(\d*)([-+=.)])`)
	autolink   = regexp.MustCompile(`(?i)(:)//|(www)\.`)
)

// plain returns text as Markdown that shows it as it is, on one line.
func plain(text string) string {
	text = markup.ReplaceAllString(strings.TrimSpace(printable(text)), `\$0`)
	text = autolink.ReplaceAllStringFunc(text, func(found string) string { return found[:len(found)-1] + `\` + found[len(found)-1:] })
	return listMarker.ReplaceAllString(text, `$1\$2`)
}

// withCode is like plain, but keeps what a rule put between backticks as code.
func withCode(text string) string {
	parts := strings.Split(printable(text), "`")
	if len(parts)%2 == 0 {
		return plain(text)
	}
	for i, part := range parts {
		if trimmed := strings.TrimSpace(part); i%2 == 0 && trimmed != "" {
			// The guard keeps a part from being taken for the start of a line.
			parts[i] = strings.Replace(part, trimmed, plain("x" + trimmed)[1:], 1)
		} else if i%2 == 1 && trimmed == "" {
			return plain(text)
		}
	}
	return strings.Join(parts, "`")
}

func (m *postmortem) summary() {
	m.printf("\n## Summary\n\n")
	if len(m.stories) == 0 {
		m.printf("Podline found nothing wrong.\n")
		return
	}
	lead := m.stories[0]
	m.printf("%s\n\n", withCode(lead.Summary))
	m.printf("- **Subject:** %s", plain(about(lead)))
	if !m.doc.Snapshot {
		m.printf(", in cluster %s", plain(lead.Subject.Cluster))
	}
	extent := lead.Extent()
	switch length := timeline.Duration(extent.Length(m.doc.Now)); {
	case extent.Open:
		m.printf("\n- **When:** from %s, and still so %s later", m.clock.Full(extent.From), length)
	case extent.To.After(extent.From):
		m.printf("\n- **When:** from %s, for %s", m.clock.Full(extent.From), length)
	case !m.doc.Relative:
		m.printf("\n- **When:** %s", m.clock.Full(extent.From))
	}
	m.printf("\n- **Severity:** %s\n", lead.Severity)
}

func (m *postmortem) cause() {
	if len(m.stories) == 0 {
		return
	}
	lead := m.stories[0]
	m.printf("\n## Cause\n\n%s (`%s`, %s). The evidence:\n\n", plain(lead.Title()), lead.Code, lead.Basis)
	for _, e := range slices.SortedStableFunc(slices.Values(lead.Evidence), func(a, b timeline.Evidence) int { return a.At.Compare(b.At) }) {
		if e.At.IsZero() {
			m.printf("- %s\n", plain(e.Text))
		} else {
			m.printf("- %s: %s\n", m.clock.Time(e.At), plain(e.Text))
		}
	}
	others := m.stories[1:]
	if len(m.doc.Pods) > fewPods {
		others = slices.DeleteFunc(slices.Clone(others), func(s document.Story) bool { return s.IsNote() })
	}
	if len(others) > 0 {
		m.printf("\nAlso found:\n\n")
	}
	for _, story := range others {
		who := ""
		if len(m.doc.Pods) > 1 || story.Subject.Name != lead.Subject.Name {
			who = plain(about(story)) + ": "
		}
		m.printf("- %s%s (`%s`)\n", who, withCode(story.Headline()), story.Code)
	}
}

func (m *postmortem) chronology() {
	entries := chronicle(m.doc, m.clock)
	if len(entries) == 0 {
		return
	}
	zone := chart.Frame{Clock: m.clock, From: entries[0].at, To: entries[len(entries)-1].at}.ZoneLabel()
	m.printf("\n## Chronology\n\n| Time (%s) | Where | What happened |\n|---|---|---|\n", zone)
	for _, entry := range entries {
		m.printf("| %s | %s | %s |\n", m.clock.Time(entry.at), plain(entry.where), plain(entry.what))
	}
}

func (m *postmortem) fix() {
	if len(m.stories) == 0 {
		return
	}
	lead := m.stories[0]
	m.printf("\n## Fix\n\n%s\n", withCode(lead.Fix))
	if lead.Patch == nil {
		return
	}
	// An indented block, unlike a fenced one, cannot be ended by what it holds.
	m.printf("\n")
	for line := range strings.Lines(lead.Patch.YAML) {
		m.printf("    %s\n", printable(strings.TrimSuffix(line, "\n")))
	}
	if lead.Patch.Command != "" {
		m.printf("\nSave that as `patch.yaml` and run `%s`.\n", lead.Patch.Command)
	} else {
		m.printf("\nMake that change in its manifest, since its spec cannot be changed in place.\n")
	}
}
