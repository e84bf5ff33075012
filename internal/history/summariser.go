package history

import (
	"context"
	"fmt"
	"slices"
	"time"

	"podline/internal/diagnose"
	"podline/internal/observation"
	"podline/internal/store"
	"podline/internal/timeline"
)

const (
	summaryBatch = 100
	summaryTick  = 250 * time.Millisecond

	// While recording can barely keep up, the summariser rests this many times as long as it works.
	giveWay = 9
)

// batchBudget is how many pods are derived together. They share their context,
// which would otherwise be most of the work.
var batchBudget = budget{pods: summaryBatch, observations: 5000}

// Summarise brings the summaries of everything that has changed up to date, and
// returns once it has. Run does the same in the background.
func (h *History) Summarise(ctx context.Context) error {
	if err := h.store.UseRules(ctx, fmt.Sprint(diagnose.Version)); err != nil {
		return err
	}
	// Each round reaches the owners of the last. Beside a recorder there is always more.
	for range deepestOwner + 2 {
		for after := store.ID(-1); after != 0; {
			var err error
			if after, err = h.summariseNext(ctx, time.Time{}, after); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *History) keepSummarising(ctx context.Context) {
	var (
		after   store.ID
		ready   bool
		failing bool
	)
	for ctx.Err() == nil {
		began := time.Now()
		var err error
		if !ready {
			err = h.store.UseRules(ctx, fmt.Sprint(diagnose.Version))
			ready = err == nil
		}
		var pause time.Duration
		if err == nil {
			after, pause, err = h.summariseStep(ctx, after)
		}
		if err != nil && !failing && ctx.Err() == nil {
			h.logger.Warn("cannot update the summaries; will try again", "error", err)
		}
		if failing = err != nil; failing {
			pause = 5 * time.Second
		} else if h.store.Busy() {
			pause = max(pause, min(time.Since(began)*giveWay, time.Second))
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// summariseStep does the next work that is due or, when none is, queues more of
// a rebuild. It returns where to go on from, and when.
func (h *History) summariseStep(ctx context.Context, after store.ID) (store.ID, time.Duration, error) {
	next, err := h.summariseNext(ctx, h.store.Now(), after)
	if err != nil || next != 0 {
		return next, 0, err
	}
	rebuilding, err := h.store.ContinueRebuild(ctx, summaryBatch)
	if rebuilding {
		return 0, 0, err
	}
	return 0, summaryTick, err
}

// summariseNext summarises one batch of what is due by a time. It returns the
// last subject of the batch, or zero at the end of the queue.
func (h *History) summariseNext(ctx context.Context, by time.Time, after store.ID) (store.ID, error) {
	h.summarising.Lock()
	defer h.summarising.Unlock()
	work, err := h.store.Due(ctx, by, after, summaryBatch)
	if err != nil || len(work) == 0 {
		return 0, err
	}
	var last store.ID
	if len(work) == summaryBatch {
		last = work[len(work)-1].ID
	}
	clock, err := h.clock(ctx)
	if err != nil {
		return last, err
	}
	b := &batch{History: h, ctx: ctx, clock: clock, restarts: map[timeline.Cause]int{}}
	b.summarise(work)
	if err := h.store.SaveSummaries(ctx, b.summaries); err != nil {
		return last, err
	}
	for cause, n := range b.restarts {
		h.restarts.WithLabelValues(string(cause)).Add(float64(n))
	}
	return last, ctx.Err()
}

// A batch is the summaries that one transaction saves.
type batch struct {
	*History
	ctx   context.Context
	clock clock

	summaries []store.Summary
	restarts  map[timeline.Cause]int
}

func (b *batch) summarise(work []store.Work) {
	pods := map[string][]store.Work{}
	for _, w := range work {
		if w.IsPod() {
			pods[w.Cluster] = append(pods[w.Cluster], w)
		} else {
			b.attempt([]store.Work{w}, b.summariseObject)
		}
	}
	for _, left := range pods {
		for len(left) > 0 {
			members := make([]store.Member, len(left))
			for i := range left {
				members[i].ID = left[i].ID
			}
			n := max(newGatherer(b.ctx, b.store).affords(batchBudget, members), 1)
			b.attempt(left[:n], b.summarisePods)
			left = left[n:]
		}
	}
}

// attempt keeps a subject that cannot be summarised, whether for a damaged
// observation or a rule's bug, from stopping the others or the recorder.
func (b *batch) attempt(work []store.Work, summarise func([]store.Work) ([]store.Summary, error)) {
	summaries, err := func() (_ []store.Summary, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%v", cause)
			}
		}()
		return summarise(work)
	}()
	switch {
	case err == nil:
		b.summaries = append(b.summaries, summaries...)
	case b.ctx.Err() != nil:
	case len(work) > 1:
		for one := range slices.Chunk(work, 1) {
			b.attempt(one, summarise)
		}
	default:
		w := work[0]
		b.logger.Error("cannot summarise", "kind", w.Kind, "namespace", w.Namespace, "name", w.Name, "error", err)
		b.summaries = append(b.summaries, store.Summary{Work: w, Failed: true, Again: b.clock.wall.Add(longestWait), Rest: b.clock.wall.Add(time.Minute)})
	}
}

func (b *batch) summarisePods(work []store.Work) ([]store.Summary, error) {
	pods := make([]store.Subject, len(work))
	for i, w := range work {
		pods[i] = w.Subject
	}
	g := newGatherer(b.ctx, b.store)
	g.pods(pods)
	services, counted := map[store.ID][]store.ID{}, map[store.ID]time.Time{}
	for _, m := range try[[]store.Membership](g)(b.store.Memberships(b.ctx, store.IDs(pods))) {
		services[m.Pod] = append(services[m.Pod], m.Service)
	}
	for _, last := range try[[]store.Summarised](g)(b.store.LastSummaries(b.ctx, store.IDs(pods))) {
		counted[last.ID] = last.Counted
	}
	if g.err != nil {
		return nil, g.err
	}

	t := timeline.Build(g.observations, b.clock.now(work[0].Cluster))
	built := make(map[podKey]*timeline.Pod, len(t.Pods))
	for _, p := range t.Pods {
		built[keyOf(p.Cluster, p.Ref)] = p
	}
	summaries := make([]store.Summary, len(work))
	for i, w := range work {
		s := &summaries[i]
		*s = store.Summary{Work: w, Workload: w.Ref, Affects: services[w.ID]}
		p := built[keyOf(w.Cluster, w.Ref)]
		if p == nil {
			s.Affects = append(s.Affects, g.namesakesOf(w.Subject)...)
			continue
		}
		if err := b.describePod(s, t, p); err != nil {
			return nil, err
		}
		b.countRestarts(s, p, counted[w.ID])
		b.schedule(s, g.subjects[w.ID].size, g.subjects[w.ID].last, unsettled(s, p))
	}
	return summaries, g.err
}

// namesakesOf returns the newest pods that may have adopted a stray.
func (g *gatherer) namesakesOf(stray store.Subject) []store.ID {
	namesakes := slices.DeleteFunc(g.list(g.store.Named(g.ctx, stray.Cluster, stray.Ref)), func(s store.Subject) bool {
		return s.Created.IsZero() || s.ID == stray.ID
	})
	return store.IDs(namesakes[:min(len(namesakes), 2)])
}

func (b *batch) summariseObject(work []store.Work) ([]store.Summary, error) {
	s := store.Summary{Work: work[0], Workload: work[0].Ref}
	g := newGatherer(b.ctx, b.store)
	var err error
	switch {
	case s.Kind == observation.ClusterKind:
	case s.Kind == observation.NodeKind:
		b.summariseNode(g, &s)
	case s.Owner != 0:
		// Its pods were listed under it if they were summarised before its owner was known.
		s.Affects, err = b.store.ListedUnder(b.ctx, s.ID)
		s.Affects = append(s.Affects, s.Owner)
	default:
		err = b.summariseGroup(g, &s)
	}
	if g.err != nil {
		return nil, g.err
	}
	return []store.Summary{s}, err
}

func (b *batch) summariseNode(g *gatherer, s *store.Summary) {
	g.recent([]store.Subject{s.Subject}, time.Time{})
	for _, node := range timeline.Build(g.observations, b.clock.now(s.Cluster)).Nodes {
		if len(node.Lost())+len(node.Reboots) == 0 {
			continue
		}
		// Its pods' own records do not change when it falls silent.
		lately := b.clock.now(s.Cluster).Add(-time.Hour)
		for _, pod := range g.members(store.Group{Nodes: []store.ID{s.ID}}) {
			if pod.Gone.IsZero() || pod.Gone.After(lately) {
				s.Affects = append(s.Affects, pod.ID)
			}
		}
	}
}

// summariseGroup judges a workload or a Service.
func (b *batch) summariseGroup(g *gatherer, s *store.Summary) error {
	object := []store.Subject{s.Subject}
	members := g.members(groupOf(object))
	fit := g.affords(judgingBudget, members)
	if s.Kind != observation.ServiceKind {
		members = members[:min(len(members), max(fit, judgingBudget.pods*2))]
	}
	if g.group(object, members[:fit], members[fit:]); g.err != nil {
		return g.err
	}
	t := timeline.Build(g.observations, b.clock.now(s.Cluster))
	if err := b.describeGroup(s, t); err != nil {
		return err
	}
	var last time.Time
	for _, gathered := range g.subjects {
		if gathered.depth == whole && gathered.Kind != observation.ClusterKind {
			last = later(last, gathered.last)
		}
	}
	// Nothing is written about a Service when a workload that would serve it comes or goes.
	idle := s.Kind == observation.ServiceKind && s.Labels != nil && !slices.ContainsFunc(members, func(m store.Member) bool { return m.Gone.IsZero() })
	b.schedule(s, len(g.observations), last, idle || stillHolds(s))
	return nil
}

// Bounds on when a summary is made again.
const (
	shortestWait = 30 * time.Second
	longestWait  = 15 * time.Minute

	// restPerObservation keeps a large subject that changes all the time from taking
	// more than a few thousandths of a core.
	restPerObservation = 2 * time.Millisecond
	longestRest        = 5 * time.Minute
)

// schedule says when a subject is next summarised, from its size and its last change.
func (b *batch) schedule(s *store.Summary, size int, last time.Time, dependsOnClock bool) {
	if b.clock.stopped(s.Cluster) {
		return
	}
	now := b.clock.wall
	if rest := time.Duration(size) * restPerObservation; rest > time.Second {
		s.Rest = now.Add(min(rest, longestRest))
	}
	if dependsOnClock && s.Again.IsZero() {
		s.Again = now.Add(min(max(now.Sub(last), shortestWait), longestWait))
	}
}

// unsettled reports whether a pod's findings may change though nothing more is seen of it.
func unsettled(s *store.Summary, p *timeline.Pod) bool {
	finished := p.Phase == "Succeeded" || p.Phase == "Failed"
	return p.GoneAt.IsZero() && (stillHolds(s) || (!s.Pod.Ready && !finished && p.Phase != ""))
}

func stillHolds(s *store.Summary) bool {
	return slices.ContainsFunc(s.Findings, func(f store.Finding) bool { return f.Episodes[len(f.Episodes)-1].To.IsZero() })
}
