package notify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"podline/internal/analysis/timeline"
	"podline/internal/render/export"
)

// A channel gets a few messages at once, and then two a minute. What waits beyond that is sent as a digest.
const (
	slackBurst    = 5
	slackInterval = 30 * time.Second
	digestLines   = 15
)

// Slack's limits, in characters.
const (
	longestHeader  = 150
	longestSection = 3000
)

type slack struct {
	endpoint
	allowance *rate.Limiter
}

// Slack returns the receiver at an incoming webhook's address.
func Slack(address string, connection ...Connection) (Receiver, error) {
	target, err := newEndpoint("slack", address, connection)
	return &slack{target, rate.NewLimiter(rate.Every(slackInterval), slackBurst)}, err
}

func (s *slack) take(waiting int, now time.Time) (int, time.Duration) {
	switch allowed := int(s.allowance.TokensAt(now)); {
	case allowed == 0:
		return 0, idle
	case waiting > allowed:
		return waiting, idle
	}
	return 1, idle
}

// A block is a part of a message. All that comes from a cluster is plain text, in which nothing is a mention or a link.
type block struct {
	Type string `json:"type"`
	Text struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"text"`
}

func newBlock(kind, textKind, text string) block {
	b := block{Type: kind}
	b.Text.Type, b.Text.Text = textKind, text
	return b
}

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// escaped returns text as one line of at most so many characters, escapes included.
func escaped(text string, longest int) string {
	var kept []rune
	for _, r := range export.Printable(text) {
		next := []rune(slackEscapes.Replace(string(r)))
		if len(kept)+len(next) >= longest {
			return string(kept) + "…"
		}
		kept = append(kept, next...)
	}
	return string(kept)
}

func header(text string) block { return newBlock("header", "plain_text", escaped(text, longestHeader)) }
func plain(text string) block {
	return newBlock("section", "plain_text", escaped(text, longestSection))
}

func link(address, label string) block {
	return newBlock("section", "mrkdwn", "<"+slackEscapes.Replace(address)+"|"+label+">")
}

func (s *slack) send(ctx context.Context, messages []Message, now time.Time) *failure {
	blocks := blocksOf(messages[0])
	if len(messages) > 1 {
		blocks = digestOf(messages)
	}
	// The text is what a phone shows.
	body := map[string]any{"text": blocks[0].Text.Text, "mrkdwn": false, "blocks": blocks, "unfurl_links": false}
	failed := s.post(ctx, encode(body), nil)
	if failed == nil {
		s.allowance.AllowN(now, 1)
	}
	return failed
}

func headline(m Message) string {
	if m.Type == Resolved {
		return "Resolved: " + m.Data.title()
	}
	severity := string(m.Data.Severity)
	return strings.ToUpper(severity[:1]) + severity[1:] + ": " + m.Data.title()
}

func blocksOf(m Message) []block {
	s := m.Data
	blocks := []block{header(headline(m))}
	if m.Type == Resolved {
		lasted := "It lasted " + timeline.Duration(max(s.Ended.Sub(s.Began), time.Second)) + ", in cluster " + s.Subject.Cluster + "."
		return append(blocks, plain(lasted), link(s.URL, "See what happened"))
	}
	blocks = append(blocks, plain(s.Finding.Summary))
	if s.Effect != nil {
		blocks = append(blocks, plain("Effect: "+s.Effect.Summary))
	}
	if s.reach() != "" {
		blocks = append(blocks, plain("Affected: "+s.reach()))
	}
	blocks = append(blocks, plain("Fix: "+s.Finding.Fix))
	if s.Subject.Cluster != "" {
		blocks = append(blocks, plain("Cluster "+s.Subject.Cluster+", since "+s.Began.UTC().Format("2 Jan 15:04")+" UTC."))
	}
	return append(blocks, link(s.URL, "Open in Podline"))
}

// digestOf tells the latest of each story: the open ones first, and of those the worst.
func digestOf(messages []Message) []block {
	ended := map[string]bool{}
	for _, m := range messages {
		ended[m.Data.ID] = m.Type == Resolved
	}
	latest := slices.DeleteFunc(slices.Clone(messages), func(m Message) bool { return m.Type == Opened && ended[m.Data.ID] })
	slices.SortStableFunc(latest, func(a, b Message) int {
		return cmp.Or(strings.Compare(a.Type, b.Type), cmp.Compare(b.Data.Severity.Rank(), a.Data.Severity.Rank()))
	})
	opened := 0
	for _, m := range latest {
		if m.Type == Opened {
			opened++
		}
	}
	blocks := []block{header(fmt.Sprintf("Podline: %d opened, %d resolved", opened, len(latest)-opened))}
	for _, m := range latest[:min(len(latest), digestLines)] {
		const longestLine = 400
		line := escaped(headline(m)+". "+m.Data.Finding.Summary, longestLine)
		blocks = append(blocks, newBlock("section", "plain_text", line), link(m.Data.URL, "Open"))
	}
	more := len(latest) - digestLines
	if more > 0 {
		blocks = append(blocks, plain("And "+timeline.Number(more)+" more, which the overview lists."))
	}
	return blocks
}
