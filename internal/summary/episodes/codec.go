// Package episodes turns episodes into their stored form and back, reads them, and leaves out what a viewer may not see.
package episodes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// An episode is stored in three parts, so that linking and lists need not read all of it.
type (
	clues struct {
		Subject  diagnose.Subject `json:"subject"`
		Workload *observation.Ref `json:"workload,omitempty"`
		Span     timeline.Span    `json:"span"`
		diagnose.Clues
		Addresses []string           `json:"addresses,omitempty"`
		Involved  []diagnose.Subject `json:"involved,omitempty"` // Related, where links or rights depend on that
	}
	words struct {
		Wording   diagnose.Wording `json:"wording"`
		Fix       string           `json:"fix"`
		Basis     timeline.Basis   `json:"basis"`
		Earlier   int              `json:"earlier,omitzero"`
		LastWords string           `json:"lastWords,omitempty"`
		AsOf      time.Time        `json:"asOf,omitzero"`
	}
	details struct {
		Evidence  []timeline.Evidence `json:"evidence"`
		Patch     *diagnose.Patch     `json:"patch,omitempty"`
		Related   []diagnose.Subject  `json:"related,omitempty"`
		LastLines string              `json:"lastLines,omitempty"`
	}
)

// ObjectOf returns what a subject is stored under.
func ObjectOf(subject diagnose.Subject) stored.Object {
	return stored.Object{Cluster: subject.Cluster, Ref: subject.Ref}.Identity()
}

// Encode returns an episode as it is stored, but for its period.
func Encode(e *story.Episode) (stored.WholeEpisode, error) {
	row := stored.WholeEpisode{
		Episode: stored.Episode{Key: e.Key, Finding: e.ID, Cause: e.Cause, Story: e.Story, Code: e.Code, Severity: e.Severity.Rank(), Open: e.Ongoing()},
		Reason:  e.Reason, Rated: e.Rated.Rank(),
	}
	c := clues{Subject: e.Subject, Workload: e.Workload, Span: e.Span(), Clues: e.Clues, Addresses: e.Addresses}
	d := details{Evidence: e.Evidence, Patch: e.Patch, Related: e.Related, LastLines: e.LastLines}
	if e.IsChange() || e.IsJoint() {
		c.Involved, d.Related = e.Related, nil
	}
	var errs [4]error
	if len(e.Parts) > 1 {
		row.Parts, errs[3] = jsonv2.Marshal(e.Parts, options)
	}
	row.Clues, errs[0] = jsonv2.Marshal(c, options)
	row.Words, errs[1] = jsonv2.Marshal(words{e.Wording, e.Fix, e.Basis, e.Earlier, e.LastWords, e.AsOf}, options)
	row.Details, errs[2] = jsonv2.Marshal(d, options)
	return row, errors.Join(errs[:]...)
}

var options = jsonv2.JoinOptions(jsontext.AllowInvalidUTF8(true), jsonv1.FormatDurationAsNano(true))

// Outline returns what the index alone says of an episode.
func Outline(row stored.Episode) *story.Episode {
	span := timeline.Between(row.From, row.To)
	if row.Open {
		span = timeline.Since(row.From)
	}
	return &story.Episode{Key: row.Key, Cause: row.Cause, Finding: diagnose.Finding{
		ID: row.Finding, Story: row.Story, Code: row.Code, Severity: diagnose.SeverityOf(row.Severity), Episodes: timeline.Spans{span},
	}}
}

// Decode returns a stored episode, worded as of a time. One that an earlier release
// stored has only its rule's title for words, until its subject is judged again.
func Decode(row stored.WholeEpisode, now time.Time) (*story.Episode, error) {
	e := Outline(row.Episode)
	var c clues
	if len(row.Clues) == 0 {
		c = clues{Subject: diagnose.Subject{Cluster: row.Cluster, Ref: row.Ref}, Span: e.Span()}
	}
	w := words{Wording: diagnose.Wording(e.Title() + "."), Basis: timeline.Inferred}
	d := details{Evidence: []timeline.Evidence{}}
	if err := errors.Join(decode(row.Clues, &c), decode(row.Words, &w), decode(row.Details, &d)); err != nil {
		return nil, fmt.Errorf("the stored episode %s: %w", row.Key, err)
	}
	e.Reason, e.Rated = row.Reason, diagnose.SeverityOf(row.Rated)
	e.Subject, e.Workload, e.Episodes[0], e.Clues, e.Addresses = c.Subject, c.Workload, c.Span, c.Clues, c.Addresses
	e.Wording, e.Fix, e.Basis, e.Earlier, e.LastWords, e.AsOf = w.Wording, w.Fix, w.Basis, w.Earlier, w.LastWords, w.AsOf
	e.Evidence, e.Patch, e.Related, e.LastLines = d.Evidence, d.Patch, slices.Concat(c.Involved, d.Related), d.LastLines
	if e.Clues.Late && e.Severity != e.Rated {
		e.Acquit()
	}
	e.WordAt(cmp.Or(e.AsOf, now))
	return e, nil
}

// TimesOf returns exactly when a stored outage held, given when it was last known to.
func TimesOf(outage stored.Outage, knownUntil time.Time) (timeline.Spans, error) {
	times := timeline.Spans{{From: outage.From, To: outage.To, Open: outage.To.IsZero()}}
	err := decode(outage.Parts, &times)
	if last := &times[len(times)-1]; last.Open {
		*last = timeline.Between(last.From, cmp.Or(outage.To, knownUntil))
	}
	return times, err
}

func decode(part []byte, into any) error {
	if len(part) == 0 {
		return nil
	}
	return jsonv2.Unmarshal(part, into, options)
}
