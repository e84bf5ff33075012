package collector

import (
	"context"
	"sync"
	"time"
)

// A pulse notices that the process was suspended, as on a sleeping laptop. To a
// watch, that would otherwise look like a quiet cluster.
type pulse struct {
	mu    sync.Mutex
	last  time.Time
	awake context.Context
	end   context.CancelFunc
}

// beat returns a context that ends when the wall clock is next found to have
// jumped by more than limit. Whichever goroutine wakes first finds it.
func (p *pulse) beat(at time.Time, limit time.Duration) context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at.Sub(p.last).Abs() > limit {
		if p.end != nil {
			p.end()
		}
		p.awake, p.end = context.WithCancel(context.Background())
	}
	p.last = at
	return p.awake
}

func (p *pulse) run(ctx context.Context, limit time.Duration) error {
	for {
		p.beat(now(), limit)
		if err := sleep(ctx, limit/5); err != nil {
			return err
		}
	}
}
