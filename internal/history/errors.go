package history

import (
	"errors"
	"fmt"
)

// The kinds of Error. Match them with errors.Is.
var (
	ErrNotFound  = errors.New("not found") // or not for this viewer to see
	ErrInvalid   = errors.New("invalid")
	ErrTooLarge  = errors.New("too large") // for one answer, or for the incident quota
	ErrGone      = errors.New("gone")
	ErrForbidden = errors.New("forbidden") // they may see it, but not change it
)

// An Error is a request that cannot be answered. Its message is for the user.
// Any other error from a View is the server's own failure.
type Error struct {
	Kind error

	// Field names the part of the request that is at fault, if one is: such as
	// "from", "selector", "title", "namespace", "pod", "workload", "service" or "node".
	Field string

	Message string
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the error's Kind.
func (e *Error) Unwrap() error { return e.Kind }

func refuse(kind error, field, format string, args ...any) error {
	return &Error{Kind: kind, Field: field, Message: fmt.Sprintf(format, args...)}
}

// contain, when deferred, turns a panic into an error. Off a request's own
// goroutine nothing else would, and the recorder would end with it.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}
