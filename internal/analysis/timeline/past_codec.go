package timeline

import (
	"encoding/binary"
	"errors"
	"time"

	"podline/internal/observation"
)

// A Past is derived, and is stored only until diagnose.Version changes. So its form can change freely with that.

// Encode returns the piece's lanes as they are stored.
func (p *Past) Encode() []byte {
	c := &pastCoder{places: map[string]int{}}
	c.past(p)
	return c.data
}

var errDamagedPast = errors.New("a stored piece of a timeline is damaged")

// Decode is the inverse of Encode.
func (p *Past) Decode(data []byte) error {
	c := &pastCoder{data: data, reading: true}
	c.past(p)
	if c.damaged || len(c.data) > 0 {
		return errDamagedPast
	}
	return nil
}

// A pastCoder reads or writes, so that each type's fields are listed once.
type pastCoder struct {
	reading, damaged bool
	data             []byte

	// A loop repeats a few texts, and each time is near the last.
	texts  []string
	places map[string]int
	last   int64
}

func (c *pastCoder) past(p *Past) {
	each(c, &p.events, func(e *Event) {
		c.span(&e.Span)
		c.times(&e.Last.Earliest, &e.Last.Latest, &e.first.Earliest, &e.first.Latest)
		number(c, &e.New)
		number(c, &e.Count)
		text(c, &e.Type, &e.Reason, &e.Message, &e.Container, &e.Source)
		c.flag(&e.Combined)
		c.flag(&e.initial)
	})
	each(c, &p.conditions, func(x *Condition) {
		c.span(&x.Span)
		text(c, &x.Type, &x.Status, &x.Reason, &x.Message)
	})
	each(c, &p.endpoints, func(e *Endpoint) {
		c.span(&e.Span)
		text(c, &e.Service)
		text(c, &e.State)
		text(c, &e.Basis)
	})
	each(c, &p.containers, c.container)
}

func (c *pastCoder) container(x *Container) {
	text(c, &x.Name)
	each(c, &x.Runs, c.run)
	each(c, &x.Ready, c.span)
	each(c, &x.Backoffs, func(b *Backoff) {
		c.span(&b.Span)
		number(c, &b.DelaySeconds)
		c.times(&b.NextStart)
		text(c, &b.Basis)
	})
	each(c, &x.Waits, func(w *Wait) {
		c.span(&w.Span)
		text(c, &w.Reason, &w.Message)
	})
	each(c, &x.Probes, func(s *ProbeSpan) {
		c.span(&s.Span)
		text(c, &s.Kind)
		text(c, &s.Result)
		text(c, &s.Basis)
		text(c, &s.Message)
		number(c, &s.Count)
		c.times(&s.firstBy)
	})
}

func (c *pastCoder) run(r *Run) {
	optional(c, &r.Number, func(n *int32) { number(c, n) })
	optional(c, &r.ExitCode, func(n *int32) { number(c, n) })
	number(c, &r.Count)
	c.times(&r.StartedAt, &r.EndedAt, &r.NoticedAt, &r.StartupPassedAt, &r.KilledAt)
	c.span(&r.Within)
	text(c, &r.Reason, &r.Message, &r.MemoryLimit, &r.Log, &r.Learnt.Reason, &r.Learnt.Address)
	text(c, &r.Cause)
	text(c, &r.Basis)
	each(c, &r.Evidence, func(e *Evidence) {
		c.times(&e.At)
		text(c, &e.Text, &e.Pod)
		text(c, &e.Lane)
	})
	optional(c, &r.Usage, c.usage)
}

func (c *pastCoder) usage(u *observation.Usage) {
	text(c, &u.Container)
	c.times(&u.StartedAt, &u.To, &u.Throttling.From, &u.Throttling.To)
	number(c, &u.PeakBytes)
	number(c, &u.Throttling.Periods)
	number(c, &u.Throttling.Throttled)
	c.flag(&u.Notable)
	each(c, &u.Memory, func(p *observation.Point) {
		c.times(&p.At)
		number(c, &p.Value)
		c.flag(&p.AfterGap)
	})
	each(c, &u.Latencies, func(l *observation.Latency) {
		text(c, &l.Probe)
		for _, n := range []*int64{&l.Answers, &l.SlowestMillis, &l.FloorMillis, &l.CeilingMillis} {
			number(c, n)
		}
	})
}

// span needs no word of whether it is open, since all in a Past has ended.
func (c *pastCoder) span(s *Span) { c.times(&s.From, &s.To) }

// times codes each as its distance from the last. One is left for the zero time.
func (c *pastCoder) times(times ...*time.Time) {
	for _, t := range times {
		coded := int64(1)
		if !c.reading && !t.IsZero() {
			coded = 2 * (t.UnixMilli() - c.last)
		}
		number(c, &coded)
		if coded == 1 {
			continue
		}
		c.last += coded / 2
		if c.reading {
			*t = time.UnixMilli(c.last).UTC()
		}
	}
}

func (c *pastCoder) flag(b *bool) {
	var n int
	if *b {
		n = 1
	}
	if number(c, &n); c.reading {
		*b = n == 1
	}
}

func number[T int | int32 | int64](c *pastCoder, n *T) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*n))
		return
	}
	read, size := binary.Varint(c.data)
	*n, c.data, c.damaged = T(read), c.data[max(size, 0):], c.damaged || size <= 0
}

// length codes the size of something, each part of which takes a byte or more.
func (c *pastCoder) length(n int) int {
	if number(c, &n); c.reading && (n < 0 || n > len(c.data)) {
		c.damaged = true
		return 0
	}
	return n
}

// text codes each string as its place among those before it, and spells out one that is new.
func text[T ~string](c *pastCoder, texts ...*T) {
	for _, s := range texts {
		place, isKnown := c.places[string(*s)]
		if !isKnown {
			place = len(c.texts)
		}
		number(c, &place)
		switch {
		case place < 0 || place > len(c.texts):
			c.damaged = true
		case c.reading && place == len(c.texts):
			n := c.length(0)
			c.texts, c.data = append(c.texts, string(c.data[:n])), c.data[n:]
			fallthrough
		case c.reading:
			*s = T(c.texts[place])
		case place == len(c.texts):
			c.length(len(*s))
			c.texts, c.places[string(*s)], c.data = append(c.texts, string(*s)), place, append(c.data, *s...)
		}
	}
}

func each[S ~[]T, T any](c *pastCoder, items *S, code func(*T)) {
	if n := c.length(len(*items)); c.reading && n > 0 {
		*items = make(S, n)
	}
	for i := range *items {
		code(&(*items)[i])
	}
}

func optional[T any](c *pastCoder, value **T, code func(*T)) {
	present := *value != nil
	c.flag(&present)
	if present && c.reading {
		*value = new(T)
	}
	if present {
		code(*value)
	}
}
