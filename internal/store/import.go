package store

import (
	"context"

	"podline/internal/observation"
)

// Import stores all that read passes to add or, if either fails, nothing. It
// streams, so its memory does not grow with the input. What is imported ages
// from now, however long ago it happened. Recording waits while it runs.
func (s *Store) Import(ctx context.Context, read func(add func(observation.Observation) error) error) error {
	const remembered = 10_000 // subjects
	return s.write(ctx, func(w *writer) error {
		w.importing = true
		var failure error // kept here in case read does not pass it on
		err := read(func(o observation.Observation) error {
			if failure == nil {
				failure = ctx.Err()
			}
			if failure == nil {
				failure = validate(&o)
			}
			if failure == nil && len(w.subjects) >= remembered {
				failure = w.finish()
			}
			if failure == nil {
				failure = w.observe(&o)
			}
			return failure
		})
		if err != nil {
			return err
		}
		return failure
	})
}
