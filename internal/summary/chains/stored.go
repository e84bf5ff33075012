// Package chains reads stored findings, follows their links to causes and
// consequences, and leaves out what a viewer may not see.
package chains

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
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

// lasting matches what timeline.Duration writes, after the word that makes it how long something has gone on.
var lasting = regexp.MustCompile(` for [\d.]+ (?:s|min|h|d)\b(?: \d+ (?:s|min|h)\b)?`)

// age brings up to date how long a finding's summary says that it has held. Deriving
// every open finding again each few seconds would cost too much.
func age(f *diagnose.Finding, worded, now time.Time) {
	if worded.IsZero() || !now.After(worded) {
		return
	}
	latest := f.Episodes[len(f.Episodes)-1:]
	aged := false
	f.Summary = lasting.ReplaceAllStringFunc(f.Summary, func(said string) string {
		for _, spans := range []timeline.Spans{latest, f.Episodes} {
			if !aged && said == " for "+timeline.Duration(spans.Length(worded)) {
				aged = true
				return " for " + timeline.Duration(spans.Length(now))
			}
		}
		return said
	})
}
