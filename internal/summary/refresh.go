package summary

import (
	"cmp"
	"context"
	"errors"

	"podline/internal/store/stored"
)

var errBehind = errors.New("the summaries have a backlog")

// Refresh summarises those of some subjects that are out of date, ahead of their turn, so that a page tells of all
// that it draws. It judges none while recording can barely keep up, nor more than a few batches.
// If it leaves any waiting it returns an error, so that the page does not call them healthy.
func (s *Summariser) Refresh(ctx context.Context, subjects []stored.ID) error {
	if len(subjects) == 0 {
		return nil
	}
	// Each round reaches the owners of the last.
	const rounds = 3
	for round := range rounds {
		by := s.store.Now().Add(settling)
		due, err := s.store.Backlog(ctx, stored.Pass{By: by, Among: subjects})
		switch {
		case err != nil || (len(due) == 0 && round == 0):
			return err
		case len(due) > 0 && s.store.Busy():
			return errBehind
		}
		if left, err := s.summariseSome(ctx, due, by); err != nil || len(left) > 0 {
			return cmp.Or(err, errBehind)
		}
	}
	return s.linkWhenRested(ctx)
}
