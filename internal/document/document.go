// Package document puts a timeline and its findings together as the timeline
// document, which every page, export and API answer is made from. It is pure.
package document

import (
	"slices"
	"time"

	"podline/internal/diagnose"
	"podline/internal/observation"
	"podline/internal/timeline"
)

// Format names this version of the document.
const Format = "podline.timeline/v1"

// Document is the timeline document.
type Document struct {
	Format string `json:"format"`
	Request
	timeline.Timeline
	Findings []diagnose.Finding `json:"findings"`

	// Observations are those behind the rest. They are what an import reads.
	Observations []observation.Observation `json:"observations,omitempty"`
}

// Derive returns the document of everything that the observations show.
func Derive(observations []observation.Observation, now time.Time) *Document {
	return Request{}.Derive(observations, now)
}

// Derive returns the document that answers the request. It reasons from all
// the observations and only then leaves out what was not asked for, so that a
// finding does not depend on the request.
//
// A workload or Service is judged only if it is asked for, by name or with its
// namespace, since the observations may hold just some of its pods otherwise.
// Findings about it that are known from elsewhere can be joined with Add.
func (r Request) Derive(observations []observation.Observation, now time.Time) *Document {
	whole := timeline.Build(observations, now)
	asked := r.choose(whole)

	var findings []diagnose.Finding
	var onsets []diagnose.Onset
	for _, pod := range asked.Pods {
		findings = append(findings, diagnose.Pod(whole, pod)...)
		onsets = append(onsets, diagnose.Onsets(whole, pod)...)
	}
	for _, workload := range asked.Workloads {
		if r.names(&workload.Object) {
			findings = append(findings, diagnose.Workload(whole, workload)...)
		}
	}
	for _, service := range asked.Services {
		if r.names(&service.Object) {
			findings = append(findings, diagnose.Service(whole, service)...)
		}
	}
	for _, node := range asked.Nodes {
		findings = append(findings, diagnose.Node(whole, node)...)
	}
	if r.wholeNamespaces() {
		findings = append(findings, diagnose.SharedOnsets(onsets)...)
	}

	document := &Document{Format: Format, Request: r, Timeline: *asked.Clip(r.Span()), Findings: []diagnose.Finding{}}
	document.Add(findings...)
	return document
}

// Add joins findings to the document, but for those that it has and those outside its range.
func (d *Document) Add(findings ...diagnose.Finding) {
	for _, finding := range findings {
		if finding.Episodes.Overlaps(d.Span()) {
			d.Findings = append(d.Findings, finding)
		}
	}
	slices.SortFunc(d.Findings, diagnose.Compare)
	d.Findings = slices.CompactFunc(d.Findings, func(a, b diagnose.Finding) bool { return diagnose.Compare(a, b) == 0 })
}
