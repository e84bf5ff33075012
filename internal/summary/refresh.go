package summary

import (
	"context"
	"errors"

	"podline/internal/store/stored"
)

var errBehind = errors.New("recording has a backlog")

// Refresh summarises those of some subjects that are out of date, ahead of their turn, so that a page tells of all
// that it draws. It leaves them to wait when they are more than one batch. While recording can barely keep up
// it judges none, and returns an error if any is waiting, so that the page does not call it healthy.
func (s *Summariser) Refresh(ctx context.Context, subjects []stored.ID) error {
	if len(subjects) == 0 {
		return nil
	}
	worked := false

	// Pods come first, then their ReplicaSets' owners, and then what those affect.
	for _, leavesOnly := range []bool{true, false, false} {
		pass := stored.Pass{By: s.store.Now().Add(settling), Among: subjects, LeavesOnly: leavesOnly}
		if !worked {
			// Most pages find nothing to do, and should not wait for a batch to learn that.
			due, err := s.store.Due(ctx, stored.Pass{By: pass.By, Among: subjects}, 1)
			if err != nil || len(due) == 0 {
				return err
			}
			if s.store.Busy() {
				return errBehind
			}
		}
		worked = true
		if _, _, err := s.summariseNext(ctx, pass); err != nil {
			return err
		}
	}
	return s.linkWhenRested(ctx)
}
