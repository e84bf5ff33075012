package importer

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/importer/paste"
	"podline/internal/observation"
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

	// Mutes are the annotations that keep some findings from failing a check.
	Mutes  []paste.Mute
	places map[observation.Ref][]Place // by kind and name
}

// Format is a kind of input.
type Format string

// The formats.
const (
	RecordingFormat Format = "recording"
	DocumentFormat  Format = "timeline document"
	KubectlFormat   Format = "kubectl output"

	BundleFormat Format = "bundle"

	pageFormat Format = "exported page" // which is refused
)

// InputReport is the part of a Report about one input.
type InputReport struct {
	Name   string
	Format Format

	paste.Reading // of kubectl output
	Bundle        BundleReport
}

// BundleReport counts the files of a folder or an archive.
type BundleReport struct {
	Files, Logs int // that were read
	Others      int // that hold nothing from the API
	Archives    int // which are not opened
	Failures    []Failure
}

// A Failure is a file or an object that could not be read whole.
type Failure struct {
	File string
	Line int // zero for the whole file
	Text string
}

func (f Failure) String() string {
	if f.Line == 0 {
		return cmp.Or(f.File, "the archive") + ": " + f.Text
	}
	return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Text)
}

const malformedJSON = "the JSON from here on is malformed or cut short"

// Failures returns all that was salvaged or skipped.
func (r *Report) Failures() []Failure {
	var failures []Failure
	for _, input := range r.Inputs {
		for _, problem := range input.Problems {
			failures = append(failures, Failure{input.Name, problem.Line, problem.Text})
		}
		if input.MalformedJSON > 0 {
			failures = append(failures, Failure{input.Name, input.MalformedJSON, malformedJSON})
		}
		for _, failure := range input.Bundle.Failures {
			failure.File = path.Join(input.Name, failure.File)
			failures = append(failures, failure)
		}
	}
	return failures
}

// A Place is where a manifest is written.
type Place struct {
	File string
	paste.Manifest
}

func (r *Report) notePlaces(file string, reading paste.Reading) {
	if r.places == nil {
		r.places = map[observation.Ref][]Place{}
	}
	for _, manifest := range reading.Manifests {
		name := observation.Ref{Kind: manifest.Ref.Kind, Name: manifest.Ref.Name}
		r.places[name] = append(r.places[name], Place{file, manifest})
	}
}

// PlaceOf returns where an object's manifest is, if it came from one.
func (r *Report) PlaceOf(object observation.Ref) (Place, bool) {
	for _, place := range r.places[observation.Ref{Kind: object.Kind, Name: object.Name}] {
		if place.Ref.Namespace == "" || place.Ref.Namespace == object.Namespace {
			return place, true
		}
	}
	return Place{}, false
}

// IsMuted reports whether an annotation on one of the objects, or on its namespace, names the code.
func (r *Report) IsMuted(code string, objects ...observation.Ref) bool {
	return slices.ContainsFunc(r.Mutes, func(mute paste.Mute) bool {
		return slices.Contains(mute.Codes, code) && slices.ContainsFunc(objects, func(o observation.Ref) bool {
			if mute.Ref.Kind == "" {
				return mute.Ref.Namespace == o.Namespace
			}
			return mute.Ref.Kind == o.Kind && mute.Ref.Name == o.Name && cmp.Or(mute.Ref.Namespace, o.Namespace) == o.Namespace
		})
	})
}

func (r *Report) reach(t time.Time) {
	if t.After(r.Now) {
		r.Now = t
	}
}

// Summary tells the report in one line for each input, and a few for what could not be read.
func (r *Report) Summary() []string {
	const most = 5
	var lines []string
	for _, input := range r.Inputs {
		lines = append(lines, input.String())
	}
	failures := r.Failures()
	for _, failure := range failures[:min(len(failures), most)] {
		lines = append(lines, failure.String())
	}
	if len(failures) > most {
		lines = append(lines, fmt.Sprintf("%d more could not be read whole", len(failures)-most))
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
	if r.Bundle.Others > 0 {
		text += "; passed over " + timeline.Plural(r.Bundle.Others, "other file")
	}
	if r.Bundle.Archives > 0 {
		text += "; did not open " + timeline.Plural(r.Bundle.Archives, "archive") + " inside it"
	}
	return text
}

func (r InputReport) contents() string {
	if r.Format == BundleFormat {
		return timeline.Plural(r.Bundle.Files, "file") + " of objects and " + timeline.Plural(r.Bundle.Logs, "log")
	}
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

func (p Place) String() string {
	if p.Source == "" {
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d (%s)", p.File, p.Line, p.Source)
}
