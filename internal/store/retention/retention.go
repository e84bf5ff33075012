// Package retention decides what a store keeps: nothing past the retention, and
// near the size limit whatever matters most to someone who looks for trouble.
package retention

import (
	"context"
	"errors"
	"time"

	"podline/internal/store/stored"
)

// Default is how long history is kept where nobody says.
const Default = 14 * 24 * time.Hour

// ErrFull says that the size limit leaves no room, however much history is pruned.
var ErrFull = errors.New("the cluster's present state and the incidents alone fill --max-size; raise it")

// A Store can remove history. Each call is one short step, so that others can write between
// them, and those that return a bool report whether there was anything to do.
type Store interface {
	Now() time.Time
	Space(ctx context.Context) (stored.Space, error)
	ReleaseSpace(ctx context.Context) error
	OldestReview(ctx context.Context) (time.Time, error)
	Review(ctx context.Context, review stored.Review, decide func(stored.Candidate) (stored.Fate, error)) (bool, error)
	DropUneventful(ctx context.Context) (bool, error)
	Tidy(ctx context.Context, cutoff time.Time) error
}

// A Pruner keeps one store within its limits.
type Pruner struct {
	store     Store
	retention time.Duration
}

// NewPruner returns a Pruner that keeps history for the given time.
func NewPruner(store Store, retention time.Duration) *Pruner {
	return &Pruner{store: store, retention: retention}
}

func (p *Pruner) cutoff() time.Time { return p.store.Now().Add(-p.retention) }

// Prune removes what is past the retention, and then whatever more it takes to stay under the size limit.
func (p *Pruner) Prune(ctx context.Context) error {
	cutoff := p.cutoff()
	for more := true; more; {
		var err error
		more, err = p.expire(ctx, stored.Review{Before: cutoff})
		if err != nil {
			return err
		}
	}
	// Stopping short of the limit spares the recorder from having to make room itself.
	const share = 0.95
	if err := p.shrink(ctx, share); err != nil && !errors.Is(err, ErrFull) {
		return err
	}
	return p.store.ReleaseSpace(ctx)
}

// Tidy removes what pruning leaves unused.
func (p *Pruner) Tidy(ctx context.Context) error { return p.store.Tidy(ctx, p.cutoff()) }

// MakeRoom runs before each commit, so that the size limit holds even when Prune falls behind.
func (p *Pruner) MakeRoom(ctx context.Context) error { return p.shrink(ctx, 1) }

// shrink prunes until the store takes no more than a share of its limit.
func (p *Pruner) shrink(ctx context.Context, share float64) error {
	for {
		space, err := p.store.Space(ctx)
		if err != nil || float64(space.Used) <= share*float64(space.Limit) {
			return err
		}
		pruned, err := p.pruneLeastValued(ctx)
		if err != nil {
			return err
		}
		if !pruned {
			return ErrFull
		}
	}
}

// pruneLeastValued takes one step of pruning within the retention, and reports whether there was one to take.
func (p *Pruner) pruneLeastValued(ctx context.Context) (bool, error) {
	// First go the deleted pods that nothing went wrong with.
	pruned, err := p.store.DropUneventful(ctx)
	if pruned || err != nil {
		return pruned, err
	}

	// Next goes the past of such pods that still run.
	now := p.store.Now()
	pruned, err = p.expire(ctx, stored.Review{Before: now.Add(-p.retention / reviewsPerRetention), OnlyUneventful: true})
	if pruned || err != nil {
		return pruned, err
	}

	// Last goes the oldest tenth of everything, but for the latest minute.
	oldest, err := p.store.OldestReview(ctx)
	if err != nil {
		return false, err
	}
	age := now.Sub(oldest)
	kept := max(age-max(age/10, time.Millisecond), time.Minute)
	return p.expire(ctx, stored.Review{Before: now.Add(-kept)})
}

// reviewsPerRetention bounds how often a busy subject is pruned, and so how long an observation can outstay its time.
const reviewsPerRetention = 100

func (p *Pruner) expire(ctx context.Context, review stored.Review) (bool, error) {
	now := p.store.Now()
	review.RecordedSince = p.cutoff()
	return p.store.Review(ctx, review, func(c stored.Candidate) (stored.Fate, error) {
		fate, err := decide(c, review.Before, now)
		if review.OnlyUneventful {
			fate.PrunedTo, fate.ThinnedTo = time.Time{}, fate.PrunedTo
		}
		return fate, err
	})
}
