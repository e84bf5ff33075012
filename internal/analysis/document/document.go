// Package document puts a timeline and its findings together as the timeline
// document, which every page, export and API answer is made from. It is pure.
package document

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Format names this version of the document.
const Format = "podline.timeline/v1"

// RedactedHeader is the HTTP header by which a server confirms that it has redacted a document.
const RedactedHeader = "Podline-Redacted"

// Document is the timeline document.
type Document struct {
	Format string `json:"format"`
	Request
	timeline.Timeline

	Verdict Verdict `json:"verdict,omitzero"`

	// Findings are in the order of the page, and the first is the lead.
	Findings []diagnose.Finding `json:"findings"`

	// Stories are the incidents that its subjects had a part in, the lead's first. Each tells of just what the document holds.
	Stories []story.Story `json:"stories,omitempty"`

	// Observations are those behind the rest. They are what an import reads.
	Observations []observation.Observation `json:"observations,omitempty"`
}

// Derive returns the document of everything that the observations show.
func Derive(observations []observation.Observation, now time.Time) *Document {
	return Request{}.Derive(observations, now)
}

// Derive returns the document that answers the request. It reasons from all the observations
// and only then leaves out what was not asked for, so that a finding does not depend on the request.
func (r Request) Derive(observations []observation.Observation, now time.Time) *Document {
	whole := timeline.Build(observations, now)
	return r.DeriveWith(whole, diagnose.NewJudge(whole))
}

// DeriveWith is Derive for a caller who has the timeline and its Judge already.
func (r Request) DeriveWith(whole *timeline.Timeline, judge *diagnose.Judge) *Document {
	var episodes []*story.Episode
	for _, object := range whole.Objects() {
		episodes = append(episodes, judge.Episodes(diagnose.SubjectOf(object))...)
	}
	d := r.Draw(whole)
	d.Explain(story.Link(episodes, whole.Now, nil))
	return d
}

// Draw returns the part of a timeline that the request asks for, as a document that has yet to be explained.
func (r Request) Draw(whole *timeline.Timeline) *Document {
	return &Document{Format: Format, Request: r, Timeline: *r.choose(whole).Clip(r.Span())}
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
		d.Verdict = Verdict{State: Unknown, Summary: unchecked}
		if i := slices.IndexFunc(d.Findings, func(f diagnose.Finding) bool { return f.IsFailure() }); i >= 0 {
			d.Verdict = failing(d.Findings[i])
		}
	}
	return nil
}
