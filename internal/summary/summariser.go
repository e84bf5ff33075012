// Package summary keeps the summaries that the overview and the lists read: each
// subject's episodes, counts and search text. A store queues a subject whenever it
// changes. The Summariser judges it again, and then links the episodes into stories.
package summary

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/base/loop"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
	"podline/internal/summary/gather"
)

// A Queue holds the subjects whose summaries are out of date.
type Queue interface {
	Due(ctx context.Context, pass stored.Pass, limit int) ([]stored.Work, error)
	SaveSummaries(ctx context.Context, summaries []stored.Summary, due time.Time) error
	UseRules(ctx context.Context, version string) error
	ContinueRebuild(ctx context.Context, limit int) (bool, error)
	Busy() bool
}

// A Store is what summaries are made from, and where they go.
type Store interface {
	Queue
	gather.Source
	episodes.Source
	EpisodesIn(ctx context.Context, f stored.Filter, stories []string) ([]stored.Episode, error)
	Relinks(ctx context.Context, by time.Time) ([]stored.Relink, error)
	SaveLinks(ctx context.Context, links stored.Links) error
	Now() time.Time
	Clock(ctx context.Context) (stored.Clock, error)
	Counted(ctx context.Context, pods []stored.ID) (map[stored.ID]map[string]time.Time, error)
	ListedUnder(ctx context.Context, workload stored.ID) ([]stored.ID, error)
}

const (
	batchSize  = 100
	idlePause  = time.Second
	hurryPause = 500 * time.Millisecond

	// settling is how long a subject waits after one of its pods is summarised, since the others are likely to follow.
	settling = 2 * time.Second

	// While recording can barely keep up, the Summariser rests this many times as long as it works.
	giveWay         = 19
	longestWayGiven = 5 * time.Second
)

// A Summariser keeps one store's summaries. Its methods may be called concurrently.
type Summariser struct {
	store    Store
	logger   *slog.Logger
	started  time.Time
	restarts *prometheus.CounterVec

	alarms   alarms
	working  sync.Mutex
	nextLink atomic.Int64 // in Unix nanoseconds
}

// New returns the Summariser of a store.
func New(store Store, logger *slog.Logger) *Summariser {
	return &Summariser{store: store, logger: logger, started: store.Now(), restarts: newRestartCounter()}
}

// Metrics returns the restarts by cause.
func (s *Summariser) Metrics() prometheus.Collector { return s.restarts }

func (s *Summariser) useRules(ctx context.Context) error {
	return s.store.UseRules(ctx, strconv.Itoa(diagnose.Version))
}

// CatchUp summarises everything that has changed, and returns once it has.
func (s *Summariser) CatchUp(ctx context.Context) error {
	for {
		// A server may be summarising the same cluster.
		err := s.catchUp(ctx)
		if !errors.Is(err, stored.ErrLocked) || !loop.Pause(ctx, idlePause) {
			return err
		}
	}
}

func (s *Summariser) catchUp(ctx context.Context) error {
	if err := s.useRules(ctx); err != nil {
		return err
	}
	// Each round reaches the owners of the last. Beside a recorder there is always more.
	const rounds = 16
	for round := range rounds {
		pass := stored.Pass{LeavesOnly: round == 0}
		for more := true; more; more = pass.After != 0 {
			var err error
			pass.After, _, err = s.summariseNext(ctx, pass)
			if err != nil {
				return err
			}
		}
	}
	return s.Link(ctx)
}

// Run summarises whatever falls due until ctx ends.
func (s *Summariser) Run(ctx context.Context) {
	var (
		at     Position
		resume time.Time
	)
	step := func() (pause time.Duration, err error) {
		if isBehind := at != (Position{}) || s.store.Busy(); isBehind {
			err = s.Hurry(ctx)
		}
		if rest := time.Until(resume); rest > 0 || err != nil {
			return min(rest, hurryPause), err
		}
		began := time.Now()
		at, pause, err = s.Step(ctx, at)
		if s.store.Busy() {
			pause = max(pause, min(time.Since(began)*giveWay, longestWayGiven))
		}
		resume = time.Now().Add(pause)
		return min(pause, hurryPause), err
	}
	loop.Repeat(ctx, s.logger, "update the summaries", func() (time.Duration, error) {
		pause, err := step()
		err = cmp.Or(err, s.linkWhenRested(ctx))
		if errors.Is(err, stored.ErrLocked) {
			return idlePause, nil // another replica has just taken a cluster, and the next step leaves it out
		}
		return pause, err
	})
}

// A Position is how far the Summariser has come through a backlog. It is zero when there is none.
type Position struct {
	stage stage
	after stored.ID
}

// A backlog takes two passes. The leaves come first, or their owners would be judged both before and after them.
type stage int

const (
	noBacklog stage = iota
	leavesStage
	restStage
)

// next returns the position after a batch, given the last subject of a full one or else zero.
func (p Position) next(last stored.ID) Position {
	switch {
	case last != 0:
		return Position{stage: max(p.stage, leavesStage), after: last}
	case p.stage == leavesStage:
		return Position{stage: restStage}
	}
	return Position{}
}

// Step does the next work that is due or, when none is, queues more of
// a rebuild. It returns where to go on from, and when.
func (s *Summariser) Step(ctx context.Context, at Position) (Position, time.Duration, error) {
	last, _, err := s.summariseNext(ctx, stored.Pass{By: s.store.Now(), After: at.after, LeavesOnly: at.stage == leavesStage})
	at = at.next(last)
	if err != nil || at.stage != noBacklog {
		return at, 0, err
	}
	// A cluster may have been taken over from a replica with other rules.
	if err := s.useRules(ctx); err != nil {
		return at, 0, err
	}
	rebuilding, err := s.store.ContinueRebuild(ctx, batchSize)
	if rebuilding {
		return at, 0, err
	}
	return at, idlePause, err
}

// summariseNext summarises the next batch of a pass. It returns the last subject
// of the batch, or zero at the end of the queue, and the summaries that it saved.
func (s *Summariser) summariseNext(ctx context.Context, pass stored.Pass) (last stored.ID, saved []stored.Summary, err error) {
	s.working.Lock()
	defer s.working.Unlock()
	work, err := s.store.Due(ctx, pass, batchSize)
	if err != nil || len(work) == 0 {
		return 0, nil, err
	}
	if len(work) == batchSize {
		last = work[len(work)-1].ID
	}
	clock, err := s.store.Clock(ctx)
	if err != nil {
		return last, nil, err
	}
	b := &batch{Summariser: s, ctx: ctx, clock: clock, causes: map[timeline.Cause]int{}}
	b.summarise(work)
	if err := s.store.SaveSummaries(ctx, b.summaries, clock.Wall.Add(settling)); err != nil {
		return last, nil, err
	}
	for cause, n := range b.causes {
		s.restarts.WithLabelValues(string(cause)).Add(float64(n))
	}
	return last, b.summaries, ctx.Err()
}
