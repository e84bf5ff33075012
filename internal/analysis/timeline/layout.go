package timeline

import (
	"time"
)

const (
	crashLoopReason = "CrashLoopBackOff"

	// firstBackoff is the kubelet's shortest delay. A restart that took this long was held back.
	firstBackoff = 10 * time.Second
)

// layOut places a container's runs, and the backoffs and waits between them, end to end.
func (b *podBuilder) layOut(c *Container, log *runLog) {
	c.Runs, c.Backoffs = make([]Run, 0, len(log.instances)), make([]Backoff, 0, len(log.instances))

	// nextStart[i] is the first known start of instance i or a later one.
	nextStart := make([]time.Time, len(log.instances)+1)
	nextStart[len(log.instances)] = forever
	for i := len(log.instances) - 1; i >= 0; i-- {
		nextStart[i] = known(log.instances[i].StartedAt, nextStart[i+1])
	}

	cursor := earlier(b.Life.From, nextStart[0])
	pauses := log.opening
	for i, run := range log.instances {
		start := run.StartedAt
		if start.IsZero() {
			start = earlier(endOfPauses(cursor, pauses), nextStart[i])
		}
		b.addPauses(c, pauses, Between(cursor, start), i > 0 && !log.instances[i-1].EndedAt.IsZero() && !run.StartedAt.IsZero())
		cursor = b.addRun(c, run, start, nextStart[i+1])
		pauses = run.pauses
	}
	if !cursor.Equal(forever) {
		b.addPauses(c, pauses, spanTo(cursor, b.lastChance()), false)
	}
}

// addRun adds a run that must end by the limit, and returns its end.
func (b *podBuilder) addRun(c *Container, run *instance, start, limit time.Time) time.Time {
	placed := run.Run
	if late := Between(run.StartedAt, run.NoticedAt); !run.NoticedAt.IsZero() && !b.watched.watched(podsOf(b.record)).Covers(late) {
		placed.NoticedAt = time.Time{} // it may be Podline that was late
	}
	placed.Open = run.Open && limit.Equal(forever) && b.Life.Open
	end := forever
	if !placed.Open {
		end = later(start, earlier(known(placed.EndedAt, run.endSeen, b.Life.To), limit))
	}
	if !placed.EndedAt.IsZero() {
		placed.EndedAt = end
	}
	if placed.StartedAt.IsZero() || (placed.EndedAt.IsZero() && !placed.Open) {
		placed.Within = spanTo(start, end)
	}
	c.Runs = append(c.Runs, placed)
	return end
}

// endOfPauses returns the earliest that an undated run can have followed the pauses.
func endOfPauses(from time.Time, pauses []pause) time.Time {
	end := from
	for _, p := range pauses {
		end = later(end, later(p.seen, from.Add(time.Duration(p.BackoffSeconds)*time.Second)))
	}
	return end
}

// lastChance returns when the kubelet stopped trying to start the pod's containers.
func (b *podBuilder) lastChance() time.Time {
	if b.Departure != nil {
		return b.Departure.At
	}
	return b.Life.end()
}

// addPauses fills the room between two runs. With dated set, both its ends are exact.
func (b *podBuilder) addPauses(c *Container, pauses []pause, room Span, dated bool) {
	if len(pauses) == 0 {
		// The kubelet does not always get round to saying that it waits.
		if dated && room.Length(b.now) >= firstBackoff && !b.nodeWasLost(room) {
			c.Backoffs = append(c.Backoffs, Backoff{Span: room, Basis: Inferred})
		}
		return
	}
	from := room.From
	for i, p := range pauses {
		to := room.end()
		if i+1 < len(pauses) {
			to = later(from, earlier(pauses[i+1].seen, to))
		}
		span := spanTo(from, to)
		from = to
		switch {
		case p.Reason == crashLoopReason:
			backoff := Backoff{Span: span, DelaySeconds: p.BackoffSeconds, Basis: Observed}
			if span.Open && p.BackoffSeconds > 0 {
				backoff.NextStart = room.From.Add(time.Duration(p.BackoffSeconds) * time.Second)
			}
			c.Backoffs = append(c.Backoffs, backoff)
		case span.Open || span.To.After(span.From):
			c.Waits = append(c.Waits, Wait{Span: span, Reason: p.Reason, Message: p.Message})
		}
	}
}

func (b *podBuilder) nodeWasLost(span Span) bool {
	return b.node != nil && b.node.Lost().Overlaps(span)
}
