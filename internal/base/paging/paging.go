// Package paging divides lists into pages.
package paging

import "podline/internal/base/refusal"

// How many items one page holds.
const (
	UsualLimit = 50
	MaxLimit   = 1000
)

// A Range selects part of a list.
type Range struct {
	Offset int
	Limit  int // zero for the list's default, and at most MaxLimit
}

// Check refuses a range that is out of bounds, and gives one without a limit the usual one.
func (r Range) Check(usual int) (Range, error) {
	switch {
	case r.Offset < 0:
		return r, refusal.New(refusal.ErrInvalid, "offset", "offset cannot be negative")
	case r.Limit < 0 || r.Limit > MaxLimit:
		return r, refusal.New(refusal.ErrInvalid, "limit", "limit must be from 1 to %d", MaxLimit)
	case r.Limit == 0:
		r.Limit = usual
	}
	return r, nil
}

// Of returns the items that a range selects.
func Of[T any](items []T, r Range) []T {
	items = items[min(r.Offset, len(items)):]
	return items[:min(r.Limit, len(items))]
}

// A List is one page of a list.
type List[T any] struct {
	Items []T `json:"items"`

	// Total counts the items of all pages. If AtLeast is set, counting stopped there.
	Total   int  `json:"total"`
	AtLeast bool `json:"atLeast,omitempty"`
}
