package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A Finding is one thing that a rule has to say about one subject.
type Finding struct {
	// ID is the same for the same cluster, subject, container and code, whoever derives it.
	ID string `json:"id"`

	Code string `json:"code"`

	// Reason narrows the code, where the evidence decides it.
	Reason string `json:"reason,omitempty"`

	// CausedBy is the ID of the finding that this one follows from.
	CausedBy string `json:"causedBy,omitempty"`

	Severity Severity `json:"severity"`
	Subject  Subject  `json:"subject"`

	// Summary is at most three sentences, of which the first can stand alone.
	Summary string `json:"summary"`
	Fix     string `json:"fix"`
	Patch   *Patch `json:"patch,omitempty"`

	Basis    timeline.Basis      `json:"basis"`
	Evidence []timeline.Evidence `json:"evidence"`

	// Episodes are when it held, in order. There is at least one, and all the rest speaks of the last.
	Episodes timeline.Spans `json:"episodes"`

	// Earlier counts the episodes that it had before the last, in all that is kept.
	Earlier int `json:"earlierEpisodes,omitempty"`

	// Story is the ID of the story that its last episode is part of.
	Story string `json:"story,omitempty"`

	// Related lists the pods, or for a shared onset the workloads, that it involves.
	Related []Subject `json:"related,omitempty"`

	// Workload is the one that its subject belongs to, or that serves it.
	Workload *observation.Ref `json:"workload,omitempty"`

	// Addresses are those by which other programs know the Service that it is about.
	Addresses []string `json:"addresses,omitempty"`

	// LastWords is the line of a log that Summary quotes. It is left out of both for
	// someone who may not read that log.
	LastWords string `json:"lastWords,omitempty"`

	// LastLines are the end of a log in which no line says why the run ended. They are hidden like LastWords.
	LastLines string `json:"lastLines,omitempty"`

	// Wording is what Summary is made from, and quotes the parts of that which hold a program's text.
	Wording Wording `json:"-"`
	quotes  []string

	// Parts are the exact times of an outage whose episode bridges short spells of service.
	Parts timeline.Spans `json:"-"`

	Clues Clues `json:"-"`

	// A rule gives its Clues through these.
	suspects   []Subject
	dependency string
	provides   []string
	delay      time.Duration
	after      string
	late       bool
}

// Subject is what a finding is about.
type Subject struct {
	Cluster string `json:"cluster"`
	observation.Ref
	Container string `json:"container,omitempty"`
}

// Patch is a change to the owning workload that ends a finding.
type Patch struct {
	// YAML is a strategic merge patch.
	YAML string `json:"yaml"`

	// Command applies the YAML once it is saved as patch.yaml. It is empty for
	// a bare pod or a Job, whose spec cannot change: edit the manifest instead.
	Command string `json:"command,omitempty"`
}

// Severity follows the harm: availability lost, and for how long.
type Severity string

// The severities.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// Rank orders severities: 1 for Info to 3 for Critical, and 0 for anything else.
func (s Severity) Rank() int { return slices.Index([]Severity{Info, Warning, Critical}, s) + 1 }

// SeverityOf is the inverse of Rank.
func SeverityOf(rank int) Severity {
	return []Severity{Info, Warning, Critical}[min(max(rank, 1), 3)-1]
}

// Headline returns the first sentence of the summary.
func (f *Finding) Headline() string { return sentencesOf(f.Summary)[0] }

// Extent returns the time from the first episode to the last.
func (f *Finding) Extent() timeline.Span {
	if len(f.Episodes) == 0 {
		return timeline.Span{}
	}
	extent := f.Episodes[len(f.Episodes)-1]
	extent.From = f.Episodes[0].From
	return extent
}

// Ongoing reports whether it still holds.
func (f *Finding) Ongoing() bool { return len(f.Episodes) > 0 && last(f.Episodes).Open }

// IsNote reports whether the finding belongs on its pod's page only, and not on the overview.
func (f *Finding) IsNote() bool { return ruleOf(f.Code).Note }

// SpansWorkloads reports whether it tells many workloads' trouble as one. Related then lists those workloads.
func (f *Finding) SpansWorkloads() bool { return ruleOf(f.Code).SpansWorkloads }

// ReadsLogs reports whether it would say more with its pod's logs.
func (f *Finding) ReadsLogs() bool { return ruleOf(f.Code).ReadsLogs }

// IsNoise reports whether it is about the harmless probe failures of starting or stopping.
func (f *Finding) IsNoise() bool { return ruleOf(f.Code).noise }

// IsFromOutside reports whether it tells of a failure that no change to a workload can have caused.
func (f *Finding) IsFromOutside() bool {
	return ruleOf(f.Code).fromOutside || (f.Code == "evicted" && f.Reason != "own-limit")
}

// IsUndecided reports whether it says that the input cannot decide.
func (f *Finding) IsUndecided() bool {
	return ruleOf(f.Code).rank == unknownRank && Lookup(f.Code) != nil
}

// IsFailure reports whether it tells of something that failed: it is above info, and no advice.
func (f *Finding) IsFailure() bool { return f.Class() == 0 }

// IsFailingNow reports whether it tells of a failure that still holds.
func (f *Finding) IsFailingNow() bool { return f.IsFailure() && f.Ongoing() }

// Involves reports whether a pod is among the Related ones. A list that is full stands for all the subject's pods.
func (f *Finding) Involves(pod Subject) bool {
	return len(f.Related) >= maxRelated || slices.ContainsFunc(f.Related, func(s Subject) bool { return s.Object() == pod.Object() })
}

// Owner returns the workload that the finding is about, or else its own subject.
func (f *Finding) Owner() Subject {
	if f.Workload != nil {
		return Subject{Cluster: f.Subject.Cluster, Ref: f.Workload.ByName()}
	}
	return f.Subject.Object()
}

// Object returns what tells the subject's object from every other.
func (s Subject) Object() Subject { return Subject{Cluster: s.Cluster, Ref: s.Identity()} }

// Compare orders findings that are not linked, so that the one that explains the most comes first.
func Compare(a, b *Finding) int {
	return cmp.Or(
		cmp.Compare(b.Severity.Rank(), a.Severity.Rank()),
		ByPrecedence(a.Code, b.Code),
		strings.Compare(a.Subject.Cluster, b.Subject.Cluster),
		strings.Compare(a.Subject.Namespace, b.Subject.Namespace),
		strings.Compare(a.Subject.Name, b.Subject.Name),
		strings.Compare(a.Subject.UID, b.Subject.UID),
		strings.Compare(a.Subject.Container, b.Subject.Container),
		a.Extent().From.Compare(b.Extent().From),
		strings.Compare(a.Summary, b.Summary),
	)
}

// Title returns its rule's title, or its code if a later Podline has no such rule.
func (f *Finding) Title() string {
	if rule := Lookup(f.Code); rule != nil {
		return rule.Title
	}
	return f.Code
}
