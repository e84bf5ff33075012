// Package refusal is the error for a request that cannot be answered, with a
// message for whoever made it. Any other error is Podline's own failure.
package refusal

import (
	"errors"
	"fmt"
	"time"
)

// The kinds of Error. Match them with errors.Is.
var (
	ErrNotFound  = errors.New("not found") // or not for this viewer to see
	ErrInvalid   = errors.New("invalid")
	ErrTooLarge  = errors.New("too large") // for one answer, or for the incident quota
	ErrGone      = errors.New("gone")
	ErrForbidden = errors.New("forbidden") // they may see it, but not change it
	ErrConflict  = errors.New("conflict")  // someone else changed it first
)

// An Error is a request that cannot be answered. Its message is for the user.
type Error struct {
	Kind error

	// Field names the part of the request that is at fault, if one is: such as
	// "from", "selector", "title", "namespace", "pod", "workload", "service" or "node".
	Field string

	Message string
}

// New returns an Error.
func New(kind error, field, format string, args ...any) error {
	return &Error{Kind: kind, Field: field, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the error's Kind.
func (e *Error) Unwrap() error { return e.Kind }

// CheckRange refuses a range that is empty or reversed. A zero time is no bound.
func CheckRange(from, to time.Time) error {
	if from.IsZero() || to.IsZero() || to.After(from) {
		return nil
	}
	return New(ErrInvalid, "to", "the range is empty or reversed: to (%s) must be after from (%s)",
		to.UTC().Format(time.RFC3339), from.UTC().Format(time.RFC3339))
}
