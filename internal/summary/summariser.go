// Package summary keeps the summaries that the overview and the lists read: each
// subject's episodes, counts and search text. A store queues a subject whenever it
// changes. The Summariser judges it again, and then links the episodes into stories.
package summary

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/base/loop"
	"podline/internal/base/panics"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
	"podline/internal/summary/gather"
)

// A Queue holds the subjects whose summaries are out of date.
type Queue interface {
	Backlog(ctx context.Context, pass stored.Pass) ([]stored.Waiting, error)
	Alarmed(ctx context.Context, pass stored.Pass, alarm observation.Alarm, limit int) ([]stored.Waiting, error)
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
	EpisodesIn(ctx context.Context, f stored.Filter, stories []string, most int) ([]stored.Episode, error)
	Relinks(ctx context.Context, by time.Time) ([]stored.Relink, error)
	SaveLinks(ctx context.Context, links stored.Links) error
	Now() time.Time
	Clock(ctx context.Context) (stored.Clock, error)
	Counted(ctx context.Context, pods []stored.ID) (map[stored.ID]map[string]time.Time, error)
	ListedUnder(ctx context.Context, workloads []stored.ID) (map[stored.ID][]stored.ID, error)
}

const (
	// A batch ends with the scope in which it reaches its usual size, so that a workload is judged along with its pods.
	usualBatch, largestBatch = 100, 500
	batchesEach              = 4 // of a step, for each core
	mostWorkers              = 4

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

	claims      claims
	linking     sync.RWMutex // no summary is saved while stories are linked
	lastBacklog atomic.Int64 // its length when it was listed
	nextLink    atomic.Int64 // in Unix nanoseconds
}

// New returns the Summariser of a store.
func New(store Store, logger *slog.Logger) *Summariser {
	return &Summariser{store: store, logger: logger, started: store.Now(), restarts: newRestartCounter(), claims: newClaims()}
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
	for range rounds {
		backlog, err := s.store.Backlog(ctx, stored.Pass{})
		if err == nil {
			err = s.summariseAll(ctx, backlog, time.Time{})
		}
		if err != nil {
			return err
		}
	}
	return s.Link(ctx)
}

// Run summarises whatever falls due until ctx ends.
func (s *Summariser) Run(ctx context.Context) {
	var (
		left          []stored.Waiting
		resume, yield time.Time // the second holds only while recording is busy
	)
	step := func() (pause time.Duration, err error) {
		if isBehind := len(left) > 0 || s.store.Busy(); isBehind {
			hasMore, err := s.Hurry(ctx)
			if err != nil || (hasMore && !s.store.Busy()) {
				return 0, err
			}
		}
		rest := time.Until(resume)
		if s.store.Busy() {
			rest = max(rest, time.Until(yield))
		}
		if rest > 0 {
			return min(rest, hurryPause), nil
		}
		began := time.Now()
		left, pause, err = s.Step(ctx, left)
		resume, yield = time.Now().Add(pause), time.Now().Add(min(time.Since(began)*giveWay, longestWayGiven))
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

// Hurry summarises a few subjects ahead of their turn: those that seem to be down, and then those that are up again.
// It reports whether more are down than it took.
func (s *Summariser) Hurry(ctx context.Context) (hasMore bool, err error) {
	pass := stored.Pass{By: s.store.Now().Add(settling)}
	var alarmed []stored.Waiting
	for _, alarm := range observation.Urgent {
		room := 2*usualBatch - len(alarmed)
		if alarm == observation.Recovered {
			// The backlog is quicker for these, since it reads each workload once for all its pods.
			hasMore, room = room == 0, max(room-usualBatch, 0)
		}
		more, err := s.store.Alarmed(ctx, pass, alarm, room)
		if err != nil {
			return false, err
		}
		alarmed = append(alarmed, more...)
	}
	return hasMore, s.summariseAll(ctx, alarmed, pass.By)
}

// Step does the first of a backlog, which it lists anew if it is empty. When no work is due, it queues more of
// a rebuild. It returns what is left, and when to go on.
func (s *Summariser) Step(ctx context.Context, backlog []stored.Waiting) (left []stored.Waiting, pause time.Duration, err error) {
	if len(backlog) == 0 {
		if backlog, err = s.store.Backlog(ctx, stored.Pass{By: s.store.Now()}); err != nil {
			return nil, 0, err
		}
		s.lastBacklog.Store(int64(len(backlog)))
	}
	taken := backlog
	if s.store.Busy() {
		taken = backlog[:min(len(backlog), usualBatch)] // a batch is then slow, and a new failure waits for the step
	}
	left, err = s.summariseSome(ctx, taken, s.store.Now())
	if left = backlog[len(taken)-len(left):]; err != nil || len(backlog) >= usualBatch || len(left) > 0 {
		return left, 0, err
	}
	// A cluster may have been taken over from a replica with other rules.
	if err := s.useRules(ctx); err != nil {
		return nil, 0, err
	}
	rebuilding, err := s.store.ContinueRebuild(ctx, largestBatch)
	if rebuilding {
		return nil, 0, err
	}
	return nil, idlePause, err
}

func (s *Summariser) summariseAll(ctx context.Context, backlog []stored.Waiting, by time.Time) (err error) {
	for len(backlog) > 0 && err == nil {
		backlog, err = s.summariseSome(ctx, backlog, by)
	}
	return err
}

// summariseSome summarises the first batches of a backlog side by side, and returns the rest.
func (s *Summariser) summariseSome(ctx context.Context, backlog []stored.Waiting, by time.Time) ([]stored.Waiting, error) {
	var workers errgroup.Group
	cores := min(runtime.GOMAXPROCS(0), mostWorkers)
	workers.SetLimit(cores + 1) // one waits for the disk
	for range batchesEach * cores {
		var ids []stored.ID
		for i := 0; i < min(len(backlog), largestBatch) && (i < usualBatch || backlog[i].Scope == backlog[i-1].Scope); i++ {
			ids = append(ids, backlog[i].ID)
		}
		if backlog = backlog[len(ids):]; len(ids) > 0 {
			workers.Go(func() error {
				return panics.Catch(func() error { return s.summariseBatch(ctx, stored.Pass{By: by, Among: ids}) })
			})
		}
	}
	return backlog, workers.Wait()
}

// summariseBatch makes and saves one batch.
func (s *Summariser) summariseBatch(ctx context.Context, pass stored.Pass) error {
	defer s.claims.take(pass.Among)()
	work, err := s.store.Due(ctx, pass, largestBatch)
	if err != nil || len(work) == 0 {
		return err
	}
	clock, err := s.store.Clock(ctx)
	if err != nil {
		return err
	}
	b := &batch{Summariser: s, ctx: ctx, clock: clock, index: gather.New(ctx, s.store), causes: map[timeline.Cause]int{}}
	if err := b.summarise(work); err != nil {
		return err
	}
	s.linking.RLock()
	defer s.linking.RUnlock()
	if err := s.store.SaveSummaries(ctx, b.summaries, clock.Wall.Add(settling)); err != nil {
		return err
	}
	for cause, n := range b.causes {
		s.restarts.WithLabelValues(string(cause)).Add(float64(n))
	}
	return ctx.Err()
}
