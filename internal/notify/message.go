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
	"podline/internal/render/export"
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
	// ID is the same in its two messages.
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

	// Superseded is set if it has not ended, but has become a worse story with a message of its own.
	Superseded bool `json:"superseded,omitempty"`

	// Test is set on what `podline notify-test` sends.
	Test bool `json:"test,omitempty"`
}

func newMessage(kind string, story Story, now time.Time) Message {
	return Message{ID: "msg_" + rand.Text(), Type: kind, Timestamp: observation.Instant(now), Data: story}
}

func storyOf(entry *overview.Entry, now time.Time) Story {
	return Story{
		ID: "story_" + rand.Text(), Finding: entry.Lead, Effect: entry.Effect, Severity: entry.Severity, Subject: entry.Subject,
		Pods: cmp.Or(entry.Wanted, entry.Pods), Ready: entry.Ready,
		Affected: entry.Affected, AffectedCount: entry.AffectedCount, Began: cmp.Or(entry.Span.From, now),
	}
}

// link returns the address of the story's time, with some of what came before and after.
func (s Story) link(base *url.URL, page document.Subject) string {
	const margin = 5 * time.Minute
	span := timeline.Span{From: s.Began.Add(-margin)}
	if !s.Ended.IsZero() {
		span.To = s.Ended.Add(margin)
	}
	return export.Link(base, page, span)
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
