package summary

import (
	"slices"
	"sync"

	"podline/internal/store/stored"
)

// claims keeps two batches from judging one subject at once, since the older summary might be saved last.
type claims struct {
	changed *sync.Cond
	taken   map[stored.ID]bool
}

func newClaims() claims { return claims{sync.NewCond(new(sync.Mutex)), map[stored.ID]bool{}} }

// take waits until all the subjects are free, and returns the function that frees them again.
func (c claims) take(subjects []stored.ID) (release func()) {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	for slices.ContainsFunc(subjects, func(id stored.ID) bool { return c.taken[id] }) {
		c.changed.Wait()
	}
	for _, id := range subjects {
		c.taken[id] = true
	}
	return func() {
		c.changed.L.Lock()
		defer c.changed.L.Unlock()
		for _, id := range subjects {
			delete(c.taken, id)
		}
		c.changed.Broadcast()
	}
}
