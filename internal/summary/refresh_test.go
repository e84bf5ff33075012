package summary

import (
	"context"
	"errors"
	"testing"
	"time"

	"podline/internal/store/stored"
)

type busyStore struct {
	Store
	due []stored.Waiting
}

func (busyStore) Busy() bool     { return true }
func (busyStore) Now() time.Time { return time.Time{} }

func (s busyStore) Backlog(context.Context, stored.Pass) ([]stored.Waiting, error) { return s.due, nil }

func TestABusyRefreshSaysWhetherItsSubjectsAreWaiting(t *testing.T) {
	for want, due := range map[error][]stored.Waiting{nil: nil, errBehind: {{}}} {
		if err := New(busyStore{due: due}, nil).Refresh(t.Context(), []stored.ID{1}); !errors.Is(err, want) {
			t.Errorf("with %d waiting, got %v", len(due), err)
		}
	}
}
