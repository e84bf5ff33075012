// Package chains reads stored findings, follows their links to causes and
// consequences, and leaves out what a viewer may not see.
package chains

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
)

// ObjectOf returns what a finding's subject is stored under.
func ObjectOf(subject diagnose.Subject) stored.Object {
	return stored.Object{Cluster: subject.Cluster, Ref: subject.Ref}.Identity()
}

// details are the members of a finding that lists do without, and most of its size.
type details struct {
	Evidence  []timeline.Evidence `json:"evidence"`
	Patch     *diagnose.Patch     `json:"patch,omitempty"`
	Related   []diagnose.Subject  `json:"related,omitempty"`
	Addresses []string            `json:"addresses,omitempty"`
}

// Encode returns a finding as it is stored: two lines of JSON, of which the second holds its details.
func Encode(f diagnose.Finding) ([]byte, error) {
	rest := details{f.Evidence, f.Patch, f.Related, f.Addresses}
	f.Evidence, f.Patch, f.Related, f.Addresses = nil, nil, nil, nil
	f.Summary = string(f.Wording)
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	err := errors.Join(encoder.Encode(&f), encoder.Encode(&rest))
	return lines.Bytes(), err
}

// Decode returns a stored finding as it was when it was derived.
func Decode(row stored.Finding) (diagnose.Finding, error) {
	var f diagnose.Finding
	for line := range bytes.Lines(row.Whole) {
		// Lists decode a hundred of these, for which the first version is slow.
		if err := jsonv2.Unmarshal(line, &f); err != nil {
			return f, fmt.Errorf("the stored finding %s: %w", row.ID, err)
		}
	}
	f.Wording = diagnose.Wording(f.Summary)
	f.WordAt(cmp.Or(row.Worded, row.To))

	// One that an earlier release stored lacks these.
	f.ID = row.ID
	if len(f.Episodes) == 0 {
		f.Episodes = timeline.Spans{SpanOf(row.Period)}
	}
	return f, nil
}

// SpanOf returns a stored period as a span.
func SpanOf(p stored.Period) timeline.Span {
	return timeline.Span{From: p.From, To: p.To, Open: p.To.IsZero()}
}

// age brings a finding's summary up to date.
func age(f *diagnose.Finding, worded, now time.Time) {
	if f.Wording != "" && !worded.IsZero() && now.After(worded) {
		f.WordAt(now)
	}
}
