package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/internal/render/export"
)

// objectsOf returns those whose manifests can hold a finding's cause, the nearest first.
func objectsOf(f *diagnose.Finding) []observation.Ref {
	if f.Workload == nil {
		return []observation.Ref{f.Subject.Ref}
	}
	return []observation.Ref{f.Subject.Ref, *f.Workload}
}

func isMuted(report *importer.Report, f *diagnose.Finding) bool {
	return report != nil && report.IsMuted(f.Code, objectsOf(f)...)
}

// tellPlaces names the file and line of each finding about a manifest. Under GitHub Actions, it annotates them.
func tellPlaces(w io.Writer, report *importer.Report, d *document.Document, least diagnose.Severity) {
	inActions := os.Getenv("GITHUB_ACTIONS") == "true"
	for _, failure := range report.Failures() {
		if inActions {
			annotate(w, "error", failure.File, failure.Line, "Podline cannot read this", failure.Text)
		}
	}
	for i := range d.Findings {
		f := &d.Findings[i]
		place, found := placeOf(report, f)
		level := "warning"
		switch {
		case !found:
			continue
		case isMuted(report, f):
			fmt.Fprintln(w, export.Printable(fmt.Sprintf("%s: %s is muted by its annotation", place, f.Code)))
			continue
		case f.Severity == diagnose.Info:
			level = "notice"
		case f.Severity.Rank() >= least.Rank():
			level = "error"
		}
		fmt.Fprintln(w, export.Printable(fmt.Sprintf("%s: %s %s: %s", place, f.Severity, f.Code, f.Headline())))
		if inActions {
			file, line := inRepository(place)
			annotate(w, level, file, line, f.Title(), f.Summary+" "+f.Fix)
		}
	}
}

func placeOf(report *importer.Report, f *diagnose.Finding) (importer.Place, bool) {
	for _, object := range objectsOf(f) {
		if place, found := report.PlaceOf(object); found {
			return place, true
		}
	}
	return importer.Place{}, false
}

// inRepository returns the template of what Helm rendered, if that can be found. Its lines are not the output's.
func inRepository(place importer.Place) (file string, line int) {
	if exists(place.File) || place.Source == "" {
		return place.File, place.Line
	}
	_, inChart, _ := strings.Cut(place.Source, "/")
	for _, path := range []string{"charts/" + place.Source, inChart} {
		if exists(path) && !exists(place.Source) {
			return path, 0
		}
	}
	return place.Source, 0
}

// The escapes of GitHub's workflow commands.
var (
	actionsMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	actionsProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

func annotate(w io.Writer, level, file string, line int, title, message string) {
	fmt.Fprintf(w, "::%s file=%s,line=%d,title=%s::%s\n", level, actionsProperty.Replace(export.Printable(file)), cmp.Or(line, 1),
		actionsProperty.Replace(title), actionsMessage.Replace(export.Printable(message)))
}
