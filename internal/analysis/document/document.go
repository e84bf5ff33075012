// Package document puts a timeline and its findings together as the timeline
// document, which every page, export and API answer is made from. It is pure.
package document

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Format names this version of the document.
const Format = "podline.timeline/v1"

// Document is the timeline document.
type Document struct {
	Format string `json:"format"`
	Request
	timeline.Timeline

	Verdict Verdict `json:"verdict,omitzero"`

	// Findings are in the order of the page, and the first is the lead.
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
	return r.DeriveWith(whole, diagnose.NewJudge(whole))
}

// DeriveWith is Derive for a caller who has the timeline and its Judge already.
func (r Request) DeriveWith(whole *timeline.Timeline, judge *diagnose.Judge) *Document {
	asked := r.choose(whole)
	var findings [][]diagnose.Finding
	var onsets []diagnose.Onset
	for _, object := range asked.Objects() {
		subject := diagnose.SubjectOf(object)
		// What a pod's finding may follow from is cheap to judge, and whole wherever the pod is.
		comesWithPods := object.Kind == observation.PodKind || object.Kind == observation.NodeKind
		if comesWithPods || r.names(object) {
			findings = append(findings, judge.Findings(subject))
		}
		if r.wholeNamespaces() {
			onsets = append(onsets, judge.Onsets(subject)...)
		}
	}
	document := &Document{Format: Format, Request: r, Timeline: *asked.Clip(r.Span())}
	document.take(slices.Concat(append(findings, diagnose.SharedOnsets(onsets))...))
	return document
}

// Add joins findings to the document, but for those that it has and those that have no part
// in its range. It then links and orders them all, and gives the verdict again.
func (d *Document) Add(findings ...diagnose.Finding) { d.take(slices.Concat(d.Findings, findings)) }

// take makes the document's findings from a list that it may overwrite.
func (d *Document) take(all []diagnose.Finding) {
	all = diagnose.Merge(all)
	diagnose.Link(all)
	d.Findings = diagnose.Order(withCauses(all, func(f *diagnose.Finding) bool { return f.Episodes.Overlaps(d.Span()) }))
	d.leadWithOwnSubject()
	d.Verdict = d.judge()
}

// withCauses deletes all but the findings that keep accepts, and those that they follow from.
func withCauses(findings []diagnose.Finding, keep func(*diagnose.Finding) bool) []diagnose.Finding {
	causes := make(map[string]string, len(findings))
	for i := range findings {
		causes[findings[i].ID] = findings[i].CausedBy
	}
	kept := map[string]bool{"": true}
	for i := range findings {
		if !keep(&findings[i]) {
			continue
		}
		for id := findings[i].ID; !kept[id]; id = causes[id] {
			kept[id] = true
		}
	}
	return slices.DeleteFunc(findings, func(f diagnose.Finding) bool { return !kept[f.ID] })
}

// UnmarshalJSON gives a document of the first release what it lacks.
func (d *Document) UnmarshalJSON(data []byte) error {
	type plain Document
	if err := json.Unmarshal(data, (*plain)(d)); err != nil {
		return err
	}
	for i := range d.Findings {
		f := &d.Findings[i]
		f.ID = cmp.Or(f.ID, diagnose.IDOf(f.Code, f.Subject))
	}
	if d.Verdict.State == "" {
		const unchecked = "It was saved by an earlier Podline, which found no fault but did not check for health."
		d.Verdict = cmp.Or(d.failing(), Verdict{Unknown, unchecked})
	}
	return nil
}
