package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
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

// A courier empties one receiver's outbox.
//
// A failure may be the receiver's or the message's, and its status seldom says which. So a message that has failed is
// set aside with the rest of its story, and others go before it. Those set aside take turns, with a growing wait between.
type courier struct {
	*Notifier
	receiver Receiver

	parcels   map[int64]*parcel // by ID in the outbox, so that each is decoded once
	backoff   time.Duration
	retryAt   time.Time
	refreshAt time.Time

	// isGone is set once the receiver has answered 410, which asks never to be called again.
	isGone bool

	mu    sync.Mutex
	tally status.Receiver
}

// A parcel is a message in the outbox.
type parcel struct {
	Message
	row    int64
	failed time.Time // zero unless it is set aside
}

// deliver makes one attempt, and returns how long to wait before the next.
func (c *courier) deliver(ctx context.Context) (time.Duration, error) {
	now := c.store.Now()
	waiting, err := c.waiting(ctx, now)
	if err != nil || c.isGone {
		return idle, err
	}
	next := c.next(waiting, now)
	if len(next) == 0 {
		return c.refresh(ctx, now)
	}
	taken, pause := c.receiver.take(len(next), now)
	if taken == 0 {
		return pause, nil
	}
	next = next[:taken]
	messages := make([]Message, taken)
	for i, p := range next {
		messages[i] = p.Message
	}

	failed := c.receiver.send(ctx, messages, now)
	pause = max(pause, c.note(ctx, failed, now))
	switch {
	case failed == nil:
		c.count(func(tally *status.Receiver) { tally.Delivered, tally.LastDelivery = tally.Delivered+taken, now })
		if !next[0].failed.IsZero() { // so the fault was the receiver's
			c.backoff = 0
			setAside(waiting, time.Time{})
		}
	case failed.isFinal():
		c.count(func(tally *status.Receiver) { tally.Dropped += taken })
	default:
		setAside(next, now)
		return pause, nil
	}
	// What was delivered just before a stop must not be sent again after it.
	return pause, c.remove(context.WithoutCancel(ctx), next)
}

func setAside(parcels []*parcel, at time.Time) {
	for _, p := range parcels {
		p.failed = at
	}
}

// waiting returns the outbox in order, once it has dropped what is too old.
func (c *courier) waiting(ctx context.Context, now time.Time) ([]*parcel, error) {
	rows, err := c.store.Outbox(ctx, c.receiver.name(), mostAtOnce)
	if err != nil {
		return nil, err
	}
	var waiting, expired []*parcel
	known := c.parcels
	c.parcels = map[int64]*parcel{}
	for _, row := range rows {
		p := known[row.ID]
		if p == nil {
			p = &parcel{row: row.ID}
			if body, err := observation.MaskJSON(row.Body); err != nil || json.Unmarshal(body, &p.Message) != nil {
				p.Timestamp = time.Time{}
			}
		}
		if now.Sub(p.Timestamp) > longestKept {
			expired = append(expired, p)
		} else {
			c.parcels[row.ID], waiting = p, append(waiting, p)
		}
	}
	c.count(func(tally *status.Receiver) { tally.Dropped += len(expired) })
	return waiting, c.remove(ctx, expired)
}

// next returns the messages that may go now: all that are not held back or else, once it is time, the one whose turn it is.
func (c *courier) next(waiting []*parcel, now time.Time) []*parcel {
	var free []*parcel
	var turn *parcel
	heldBack := map[string]bool{} // by story
	for _, p := range waiting {
		switch {
		case heldBack[p.Data.ID]:
		case p.failed.IsZero():
			free = append(free, p)
		default:
			heldBack[p.Data.ID] = true
			if turn == nil || p.failed.Before(turn.failed) {
				turn = p
			}
		}
	}
	if len(free) == 0 && turn != nil && !now.Before(c.retryAt) {
		return []*parcel{turn}
	}
	return free
}

func (c *courier) remove(ctx context.Context, parcels []*parcel) error {
	var rows []int64
	for _, p := range parcels {
		rows = append(rows, p.row)
		delete(c.parcels, p.row) // SQLite gives its ID to a later message
	}
	if len(rows) == 0 {
		return nil
	}
	return c.store.RemoveMessages(ctx, rows)
}

// refresh repeats the open stories to Alertmanager, which forgets an alert that it stops hearing of.
func (c *courier) refresh(ctx context.Context, now time.Time) (time.Duration, error) {
	if _, forgets := c.receiver.(*alertmanager); !forgets || now.Before(c.refreshAt) {
		return idle, nil
	}
	told, err := c.announcements(ctx)
	if err != nil {
		return idle, err
	}
	firing := make([]Message, len(told))
	for i, a := range told {
		firing[i] = Message{Type: Opened, Data: a.Story}
	}
	c.refreshAt = now.Add(refreshEvery)
	if failed := c.receiver.send(ctx, firing, now); failed != nil || len(firing) > 0 {
		return c.note(ctx, failed, now), nil
	}
	return idle, nil
}

// note records how an attempt went, and returns how long to leave the receiver alone.
func (c *courier) note(ctx context.Context, failed *failure, now time.Time) time.Duration {
	if failed == nil || ctx.Err() != nil {
		c.count(func(tally *status.Receiver) { tally.Problem, tally.Reason = "", "" })
		return 0
	}
	if c.isGone = failed.status == http.StatusGone; c.isGone {
		failed.why += ", so nothing more is sent until Podline restarts"
	}
	if now.Sub(c.retryAt) > longestBackoff { // this is a new outage
		c.backoff = 0
	}
	c.backoff = min(cmp.Or(2*c.backoff, idle), longestBackoff)
	c.retryAt = now.Add(c.backoff)
	c.count(func(tally *status.Receiver) {
		if tally.Problem != failed.why {
			slog.Warn("cannot notify", "receiver", c.receiver.name(), "error", failed)
		}
		tally.Failures, tally.Problem, tally.Reason = tally.Failures+1, failed.why, failed.reason
	})
	return max(idle, failed.retryAfter)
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
