package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"podline/internal/observation"
	"podline/internal/query/status"
)

const (
	// mostAtOnce bounds a digest.
	mostAtOnce = 1000

	// Slack takes one message a second.
	idle = time.Second

	longestBackoff = time.Minute
	longestKept    = 24 * time.Hour
)

// A courier empties one receiver's outbox, in order.
type courier struct {
	*Notifier
	receiver Receiver

	backoff   time.Duration
	refreshed time.Time

	mu    sync.Mutex
	tally status.Receiver
}

// deliver makes one attempt, and returns how long to wait before the next.
func (c *courier) deliver(ctx context.Context) (time.Duration, error) {
	rows, err := c.store.Outbox(ctx, c.receiver.name(), mostAtOnce)
	if err != nil {
		return 0, err
	}
	if len(rows) == 0 {
		return c.refresh(ctx)
	}
	now, expired := c.store.Now(), 0
	waiting := make([]Message, len(rows))
	for i, row := range rows {
		body, err := observation.MaskJSON(row.Body)
		if err != nil || json.Unmarshal(body, &waiting[i]) != nil || now.Sub(waiting[i].Timestamp) > longestKept {
			expired = i + 1
		}
	}
	if expired > 0 {
		c.count(func(tally *status.Receiver) { tally.Dropped += expired })
		return 0, c.store.RemoveMessages(ctx, rows[expired-1])
	}

	taken, pause := c.receiver.take(len(waiting), now)
	if taken == 0 {
		return pause, nil
	}
	err = c.receiver.send(ctx, waiting[:taken], now)
	pause = max(pause, c.note(ctx, err))
	failed, _ := errors.AsType[*failure](err)
	switch {
	case err == nil:
		c.count(func(tally *status.Receiver) { tally.Delivered, tally.LastDelivery = tally.Delivered+taken, now })
	case failed != nil && failed.isFinal:
		c.count(func(tally *status.Receiver) { tally.Dropped += taken })
	default:
		return pause, nil
	}
	// What was delivered just before a stop must not be sent again after it.
	return pause, c.store.RemoveMessages(context.WithoutCancel(ctx), rows[taken-1])
}

// refresh repeats the open stories to Alertmanager, which forgets an alert that it stops hearing of.
func (c *courier) refresh(ctx context.Context) (time.Duration, error) {
	now := c.store.Now()
	if _, forgets := c.receiver.(*alertmanager); !forgets || now.Sub(c.refreshed) < refreshEvery {
		return idle, nil
	}
	told, err := c.announcements(ctx)
	if err != nil || len(told) == 0 {
		return idle, err
	}
	firing := make([]Message, len(told))
	for i, a := range told {
		firing[i] = Message{Type: Opened, Data: a.Story}
	}
	err = c.receiver.send(ctx, firing, now)
	if err == nil {
		c.refreshed = now
	}
	return c.note(ctx, err), nil
}

// note records how an attempt went, and returns how long to leave the receiver alone.
func (c *courier) note(ctx context.Context, err error) time.Duration {
	if err == nil || ctx.Err() != nil {
		c.backoff = 0
		c.count(func(tally *status.Receiver) { tally.Problem = "" })
		return 0
	}
	if c.backoff == 0 {
		slog.Warn("cannot notify", "receiver", c.receiver.name(), "error", err)
	}
	c.backoff = min(cmp.Or(2*c.backoff, idle), longestBackoff)
	c.count(func(tally *status.Receiver) { tally.Failures, tally.Problem = tally.Failures+1, err.Error() })
	if failed, ok := errors.AsType[*failure](err); ok {
		return max(c.backoff, failed.retryAfter)
	}
	return c.backoff
}

func (c *courier) count(change func(*status.Receiver)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.tally)
}

// Status says how each receiver is doing.
func (n *Notifier) Status(ctx context.Context) ([]status.Receiver, error) {
	var receivers []status.Receiver
	for _, c := range n.couriers {
		waiting, err := n.store.OutboxLength(ctx, c.receiver.name())
		if err != nil {
			return nil, err
		}
		c.count(func(tally *status.Receiver) {
			tally.Name, tally.Waiting = c.receiver.name(), waiting
			receivers = append(receivers, *tally)
		})
	}
	return receivers, nil
}
