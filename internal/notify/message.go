package notify

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/query/overview"
)

// The types of message.
const (
	Opened   = "finding.opened"
	Resolved = "finding.resolved"
)

// A Message is the opening or the end of a story. Its JSON is the webhook's body.
type Message struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      Story     `json:"data"`
}

// A Story is what a message says.
type Story struct {
	// ID is the story's, as in its page's address.
	ID string `json:"story"`

	// Finding is the cause, and Effect the first thing that followed from it.
	Finding overview.Finding  `json:"finding"`
	Effect  *overview.Finding `json:"effect,omitempty"`

	// Severity is the worst in the story. Subject is where it began.
	Severity diagnose.Severity `json:"severity"`
	Subject  document.Subject  `json:"subject"`

	// Pods is how many the subject has or wants, and Ready how many of them were ready when it was told.
	Pods  int `json:"pods,omitempty"`
	Ready int `json:"ready"`

	// Affected lists the first few of the AffectedCount other workloads that it has reached.
	Affected      []document.Subject `json:"affected,omitempty"`
	AffectedCount int                `json:"affectedCount"`

	Began time.Time `json:"began"`
	Ended time.Time `json:"ended,omitzero"`
	URL   string    `json:"url"`

	// Labels are added to its alert. They keep two stories of one workload apart.
	Labels map[string]string `json:"labels,omitempty"`

	// Superseded is set if it has not ended, but is part of another story with a message of its own.
	Superseded bool `json:"superseded,omitempty"`

	// Test is set on what `podline notify-test` sends.
	Test bool `json:"test,omitempty"`
}

func newMessage(kind string, story Story, now time.Time) Message {
	return Message{ID: "msg_" + rand.Text(), Type: kind, Timestamp: observation.Instant(now), Data: story}
}

func storyOf(entry *overview.Entry, base *url.URL) Story {
	s := Story{
		ID: entry.ID, Finding: entry.Lead, Effect: entry.Effect, Severity: entry.Severity, Subject: entry.Home.Subject,
		Pods: cmp.Or(entry.Home.Wanted, entry.Home.Pods), Ready: entry.Home.Ready, AffectedCount: entry.AffectedCount,
		Began: entry.From, URL: base.JoinPath("stories", entry.ID).String(), Labels: map[string]string{"story": entry.ID},
	}
	const mostNamed = 8
	for _, other := range entry.Affected[:min(len(entry.Affected), mostNamed)] {
		s.Affected = append(s.Affected, document.SubjectOf(other))
	}
	return s
}

// title says what is wrong with what, in a line.
func (s Story) title() string {
	if s.Test {
		return "A test from Podline"
	}
	rule := diagnose.Finding{Code: s.Finding.Code}
	if rule.SpansWorkloads() {
		return rule.Title()
	}
	return s.Subject.Kind + " " + nameOf(s.Subject) + ": " + rule.Title()
}

func nameOf(s document.Subject) string { return strings.TrimPrefix(s.Namespace+"/"+s.Name, "/") }

// reach says who is affected, or is empty.
func (s Story) reach() string {
	var names []string
	if s.Pods > 0 {
		names = append(names, fmt.Sprintf("%s (%d of %d ready)", nameOf(s.Subject), s.Ready, s.Pods))
	}
	for _, subject := range s.Affected {
		names = append(names, nameOf(subject))
	}
	more := s.AffectedCount - len(s.Affected)
	if more > 0 {
		names = append(names, "and "+timeline.Number(more)+" more")
	}
	return strings.Join(names, ", ")
}
