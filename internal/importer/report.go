package importer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/importer/paste"
)

// A Report says what was read, and what was not. It quotes nothing from the
// input, whose unread lines may hold secrets.
type Report struct {
	Inputs       []InputReport
	Observations int

	// Now is the time of the last observation, or the time as of which a document
	// was exported. For a paste that nothing dates it is observation.Unanchored.
	Now time.Time

	// Request is what the input was asked to show, if it is a single timeline document.
	Request document.Request
}

// Format is a kind of input.
type Format string

// The formats.
const (
	RecordingFormat Format = "recording"
	DocumentFormat  Format = "timeline document"
	KubectlFormat   Format = "kubectl output"

	pageFormat Format = "exported page" // which is refused
)

// InputReport is the part of a Report about one input.
type InputReport struct {
	Name   string
	Format Format

	paste.Reading // of kubectl output
}

func (r *Report) reach(t time.Time) {
	if t.After(r.Now) {
		r.Now = t
	}
}

// Summary tells the report in one line for each input.
func (r *Report) Summary() []string {
	lines := make([]string, len(r.Inputs))
	for i, input := range r.Inputs {
		lines[i] = input.String()
	}
	return lines
}

// String tells what the input held, as in
// "a.txt: read YAML (lines 2-40), a table of pods (lines 42-47); not read: line 1".
func (r InputReport) String() string {
	text := r.Name + ": read " + r.contents()
	if len(r.Unread) > 0 {
		text += "; not read: " + lineList(r.Unread)
	}
	if r.MalformedJSON > 0 {
		text += "; " + r.malformed()
	}
	return text
}

func (r InputReport) malformed() string {
	return fmt.Sprintf("the JSON from line %d is malformed or cut short", r.MalformedJSON)
}

func (r InputReport) contents() string {
	if r.Format != KubectlFormat {
		return "a " + string(r.Format)
	}
	var kinds []string
	lines := map[string][]paste.Lines{}
	for _, section := range r.Sections {
		if !slices.Contains(kinds, section.What) {
			kinds = append(kinds, section.What)
		}
		lines[section.What] = append(lines[section.What], section.Lines)
	}
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%s (%s)", kind, lineList(lines[kind]))
	}
	if len(kinds) == 0 {
		return "nothing"
	}
	return strings.Join(kinds, ", ")
}

func lineList(ranges []paste.Lines) string {
	const shown = 8
	if len(ranges) == 1 && ranges[0].First == ranges[0].Last {
		return "line " + ranges[0].String()
	}
	var parts []string
	for _, lines := range ranges[:min(shown, len(ranges))] {
		parts = append(parts, lines.String())
	}
	list := "lines " + strings.Join(parts, ", ")
	if len(ranges) > shown {
		list += fmt.Sprintf(" and %d more places", len(ranges)-shown)
	}
	return list
}
