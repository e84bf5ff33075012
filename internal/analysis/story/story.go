package story

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
)

// A Story is one incident: an episode with no cause, and all that follows from it.
type Story struct {
	// ID never changes. If the story turns out to be part of another, its address leads there.
	ID string `json:"id"`

	// Open is set while any of it goes on. To is then left out.
	Open bool      `json:"open"`
	From time.Time `json:"from"`
	To   time.Time `json:"to,omitzero"`

	// Severity is the worst in it.
	Severity diagnose.Severity `json:"severity"`

	// Subject is its root's workload, node or other object. The next four are its root's.
	Subject diagnose.Subject `json:"subject"`
	Code    string           `json:"code"`
	Reason  string           `json:"reason,omitempty"`
	Summary string           `json:"summary"`
	Fix     string           `json:"fix"`

	// Affected lists the first of the other workloads that it reached, in the order that it did, and AffectedCount counts them.
	Affected      []diagnose.Subject `json:"affected"`
	AffectedCount int                `json:"affectedCount"`
}

// MostAffected bounds a Story's list.
const MostAffected = 50

// Span returns when it went on.
func (s Story) Span() timeline.Span { return timeline.Span{From: s.From, To: s.To, Open: s.Open} }

// Of returns the story that some episodes of it tell, of which root is the first in Order.
func Of(root *Episode, episodes []*Episode) Story {
	s := Story{
		ID: root.Story, Subject: HomeOf(&root.Finding), Code: root.Code, Reason: root.Reason, Summary: root.Summary, Fix: root.Fix,
		Affected: []diagnose.Subject{},
	}
	span, seen := root.Span(), map[diagnose.Subject]bool{root.Owner(): !root.IsJoint()}
	var findings []*diagnose.Finding
	for _, e := range slices.SortedFunc(slices.Values(episodes), byBeginning) {
		findings = append(findings, &e.Finding)
		span, s.Severity = Hull(span, e.Span()), worse(s.Severity, e.Severity)
		if e.IsJoint() || seen[e.Owner()] {
			continue
		}
		seen[e.Owner()] = true
		if s.AffectedCount++; s.AffectedCount <= MostAffected {
			s.Affected = append(s.Affected, HomeOf(&e.Finding))
		}
	}
	s.Open, s.From, s.To, s.Fix = span.Open, span.From, span.To, FixOf(&root.Finding, findings)
	return s
}

// HomeOf returns the workload that a finding is about, or else its own object.
func HomeOf(f *diagnose.Finding) diagnose.Subject {
	if f.Workload != nil {
		return f.Owner()
	}
	return diagnose.Subject{Cluster: f.Subject.Cluster, Ref: f.Subject.Ref}
}

// Join adds to a story what another part of it shows.
func (s *Story) Join(part Story) {
	span := Hull(s.Span(), part.Span())
	s.Open, s.From, s.To, s.Severity = span.Open, span.From, span.To, worse(s.Severity, part.Severity)
	for _, subject := range part.Affected {
		if slices.Contains(s.Affected, subject) {
			continue
		}
		if s.AffectedCount++; s.AffectedCount <= MostAffected {
			s.Affected = append(s.Affected, subject)
		}
	}
}

// Compare puts first what is going on, then the worst, and then the latest. Nothing in that changes while trouble goes on.
func Compare(a, b Story) int {
	return cmp.Or(
		diagnose.FirstIf(a.Open, b.Open), cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), b.From.Compare(a.From), strings.Compare(a.ID, b.ID))
}

func worse(a, b diagnose.Severity) diagnose.Severity {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}
