// Package panics keeps a bug in one job from ending the process, and so the recording.
package panics

import (
	"fmt"
	"runtime/debug"
)

// Catch runs a job. If the job panics, the error holds the cause and the stack.
func Catch(job func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return job()
}
