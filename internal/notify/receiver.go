package notify

import (
	"context"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/query/overview"
)

// A Receiver is somewhere that messages go. Its address is a secret, which none of its errors holds.
type Receiver interface {
	name() string

	// take returns how many of the waiting messages go into the next request, and how long to pause after it.
	take(waiting int, now time.Time) (int, time.Duration)

	// send returns nil if they were delivered.
	send(ctx context.Context, messages []Message, now time.Time) *failure
}

// Test sends a receiver a message that says that it is a test, and returns the receiver's name.
func Test(ctx context.Context, receiver Receiver, link string) (string, error) {
	now := time.Now()
	story := Story{ID: "story_test", Test: true, Severity: diagnose.Info, Began: now, URL: link, Finding: overview.Finding{
		ID: "test", Code: "test", Severity: diagnose.Info, Summary: "Podline can reach this receiver.", Fix: "Nothing needs doing.",
	}}
	if failed := receiver.send(ctx, []Message{newMessage(Opened, story, now)}, now); failed != nil {
		return receiver.name(), failed
	}
	return receiver.name(), nil
}
