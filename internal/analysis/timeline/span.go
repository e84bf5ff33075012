package timeline

import (
	"slices"
	"sort"
	"time"
)

// A Span is a stretch of time. One that is still open has no To.
type Span struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	Open bool      `json:"open,omitempty"`
}

// Between returns the closed span from one time to another, or the instant at
// from if they are reversed, as drifting clocks can make them.
func Between(from, to time.Time) Span { return Span{From: from, To: later(from, to)} }

// Since returns the span that began at from and is still open.
func Since(from time.Time) Span { return Span{From: from, Open: true} }

// forever is after any time that a cluster reports.
var forever = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// End returns when the span ends, which is now for one that is open.
func (s Span) End(now time.Time) time.Time {
	if s.Open {
		return later(s.From, now)
	}
	return s.To
}

// Length returns how long the span has lasted by now.
func (s Span) Length(now time.Time) time.Duration { return s.End(now).Sub(s.From) }

// Contains reports whether t is in the span, its ends included.
func (s Span) Contains(t time.Time) bool { return !t.Before(s.From) && !t.After(s.end()) }

// Overlaps reports whether the spans share an instant.
func (s Span) Overlaps(other Span) bool {
	beginsInTime := other.Open || !s.From.After(other.To)
	return beginsInTime && (s.Open || !other.From.After(s.To))
}

// Widened returns the span with a margin before and after.
func (s Span) Widened(before, after time.Duration) Span {
	s.From = s.From.Add(-before)
	if !s.Open {
		s.To = s.To.Add(after)
	}
	return s
}

// Extent returns the span. Types that embed a Span gain it, so that generic code can take any of them.
func (s Span) Extent() Span { return s }

func (s Span) end() time.Time {
	if s.Open {
		return forever
	}
	return s.To
}

// closeAt ends an open span.
func (s *Span) closeAt(t time.Time) {
	if s.Open {
		*s = Between(s.From, t)
	}
}

// spanTo is the inverse of Span.end.
func spanTo(from, to time.Time) Span {
	if to.Equal(forever) {
		return Since(from)
	}
	return Between(from, to)
}

// Spans is a set of times: spans in order, which do not overlap.
type Spans []Span

// Unite returns the times that any of the spans holds, bridging holes up to the given length.
func Unite(spans []Span, bridge time.Duration) Spans {
	return uniteInPlace(slices.Clone(spans), bridge)
}

func uniteInPlace(spans []Span, bridge time.Duration) Spans {
	slices.SortFunc(spans, func(a, b Span) int { return a.From.Compare(b.From) })
	united := spans[:0]
	for _, span := range spans {
		if n := len(united) - 1; n >= 0 && !span.From.Add(-bridge).After(united[n].end()) {
			united[n] = spanTo(united[n].From, later(united[n].end(), span.end()))
			continue
		}
		united = append(united, span)
	}
	return united
}

// reaching returns the spans that end at or after t.
func (s Spans) reaching(t time.Time) Spans {
	if len(s) == 0 || !s[0].end().Before(t) {
		return s
	}
	return s[sort.Search(len(s), func(i int) bool { return !s[i].end().Before(t) }):]
}

// Covers reports whether the set holds all of the span.
func (s Spans) Covers(span Span) bool {
	rest := s.reaching(span.end())
	return len(rest) > 0 && !rest[0].From.After(span.From)
}

// Overlaps reports whether the set holds any of the span.
func (s Spans) Overlaps(span Span) bool {
	rest := s.reaching(span.From)
	return len(rest) > 0 && rest[0].Overlaps(span)
}

// Without returns the times in s that are not in other.
func (s Spans) Without(other Spans) Spans {
	var left Spans
	for i, span := range s {
		from := span.From
		other = other.reaching(from)
		for _, hole := range other {
			if !hole.From.Before(span.end()) {
				break
			}
			if hole.From.After(from) {
				left = Append(left, Between(from, hole.From), len(s)-i)
			}
			from = later(from, hole.end())
		}
		if from.Before(span.end()) {
			left = Append(left, spanTo(from, span.end()), len(s)-i)
		}
	}
	return left
}

// Within returns the times that are in both sets.
func (s Spans) Within(other Spans) Spans {
	var shared Spans
	for i, span := range s {
		other = other.reaching(span.From)
		own := len(shared) // where this span's parts begin
		for _, part := range other {
			if !part.From.Before(span.end()) {
				break
			}
			from, to := later(span.From, part.From), part.end()
			if span.end().Before(to) {
				to = span.end()
			}
			switch last := len(shared) - 1; {
			case !from.Before(to):
			case last >= own && shared[last].To.Equal(from):
				shared[last] = spanTo(shared[last].From, to)
			default:
				shared = Append(shared, spanTo(from, to), len(s)-i)
			}
		}
	}
	return shared
}

// Length returns how much time the set holds by now.
func (s Spans) Length(now time.Time) time.Duration {
	var total time.Duration
	for _, span := range s {
		total += span.Length(now)
	}
	return total
}

// Extents returns the times held by the items that keep accepts; nil accepts all.
func Extents[T interface{ Extent() Span }](items []T, keep func(T) bool) Spans {
	var spans []Span
	for i := range items {
		if keep == nil || keep(items[i]) {
			spans = Append(spans, items[i].Extent(), len(items)-i)
		}
	}
	return uniteInPlace(spans, 0)
}

// Append is append for a caller who expects about so many more items, this one
// included. Growing a step at a time would copy a long history five times over.
func Append[S ~[]T, T any](items S, item T, expected int) S {
	if len(items) == cap(items) {
		items = slices.Grow(items, max(expected, 1))
	}
	return append(items, item)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earlier returns the earlier of two times, taking a zero time as unknown.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// known returns the first of the times that is not zero.
func known(times ...time.Time) time.Time {
	for _, t := range times {
		if !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}
