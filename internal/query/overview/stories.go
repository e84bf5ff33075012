package overview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
	"podline/internal/summary/chains"
	"podline/internal/summary/onsets"
)

// A story is an entry before its details are read: the trouble that began with one
// workload, wherever it has spread, or a shared onset with the stories that it explains.
type story struct {
	root     stored.ID // the workload, or zero for a shared onset
	shared   *onsets.Shared
	troubles []stored.Trouble

	severity int
	span     timeline.Span
	latest   time.Time // the start of its latest episode
}

func (s *story) add(t stored.Trouble) {
	span := chains.SpanOf(stored.Period{From: t.Began, To: t.To})
	if s.severity > 0 {
		span.From = earlier(span.From, s.span.From)
		span.To = later(span.To, s.span.To)
		span.Open = span.Open || s.span.Open
	}
	if span.Open {
		span.To = time.Time{}
	}
	s.span = span
	s.severity = max(s.severity, t.Severity)
	s.latest = later(s.latest, t.Latest)
	s.troubles = append(s.troubles, t)
}

// stories returns the overview's stories, in its order.
func (v *View) stories(ctx context.Context, q *query, selected stored.Filter, troubles []stored.Trouble) ([]*story, error) {
	stories, err := v.byRoot(ctx, q, troubles)
	if err != nil {
		return nil, err
	}
	bursts, err := v.sharedOnsets(ctx, q, selected)
	if err != nil {
		return nil, err
	}
	shared, rest := gatherUnder(bursts, stories, q.spansWorkloads())
	if q.spansWorkloads() {
		rest = nil
	}
	stories = slices.Concat(shared, rest)

	// Nothing here changes while trouble goes on, so rows stay put on a live page.
	isNew := func(s *story) bool { return !s.span.From.Before(q.From) }
	slices.SortFunc(stories, func(a, b *story) int {
		return cmp.Or(
			diagnose.FirstIf(!hasEnded(a.span, q.To), !hasEnded(b.span, q.To)),
			cmp.Compare(b.severity, a.severity),
			diagnose.FirstIf(isNew(a), isNew(b)),
			diagnose.FirstIf(a.shared != nil, b.shared != nil),
			b.span.From.Compare(a.span.From),
			cmp.Compare(a.root, b.root),
		)
	})
	return stories, nil
}

// byRoot groups the troubles by where their chains begin. One whose root the viewer may not see stands alone.
func (v *View) byRoot(ctx context.Context, q *query, troubles []stored.Trouble) ([]*story, error) {
	var elsewhere []stored.ID
	for _, t := range troubles {
		// A filter by code asks for those findings, and not for their causes.
		if t.Story != t.Workload && q.Code == "" {
			elsewhere = append(elsewhere, t.Story)
		}
	}
	roots, err := v.subjects(ctx, elsewhere)
	var stories []*story
	byRoot := map[stored.ID]*story{}
	for _, t := range troubles {
		root := t.Workload
		if s, ok := roots[t.Story]; ok && access.SeesAsCause(ctx, v.viewer, s.Cluster, s.Ref) {
			root = t.Story
		}
		if byRoot[root] == nil {
			byRoot[root] = &story{root: root}
			stories = append(stories, byRoot[root])
		}
		byRoot[root].add(t)
	}
	return stories, err
}

// gatherUnder returns a story for each shared onset, and the stories that none of them explains.
func gatherUnder(bursts []onsets.Shared, stories []*story, askedFor bool) (shared, rest []*story) {
	byWorkload := map[stored.ID][]*story{}
	for _, s := range stories {
		for _, t := range s.troubles {
			byWorkload[t.Workload] = append(byWorkload[t.Workload], s)
		}
	}
	explained := map[*story]bool{}
	for i := range bursts {
		burst := &bursts[i]
		together := &story{shared: burst, severity: burst.Severity.Rank(), span: burst.Extent()}
		during := burst.Extent().Widened(onsets.Window, onsets.Window)
		members := map[*story]int{}
		for _, workload := range burst.Workloads {
			for _, s := range byWorkload[workload] {
				if during.Overlaps(s.span) {
					members[s]++
				}
			}
		}
		// A cause says more than their timing does, and has a story of its own.
		if !askedFor && (burst.CausedBy != "" || isOneChain(members, len(burst.Workloads))) {
			continue
		}
		for s := range members {
			if !explained[s] && during.Contains(s.span.From) && during.Contains(s.latest) {
				explained[s] = true
				for _, t := range s.troubles {
					together.add(t)
				}
			}
		}
		shared = append(shared, together)
	}
	return shared, slices.DeleteFunc(stories, func(s *story) bool { return explained[s] })
}

// isOneChain reports whether one story holds all of a shared onset's workloads.
func isOneChain(members map[*story]int, workloads int) bool {
	for _, n := range members {
		if n >= workloads {
			return true
		}
	}
	return false
}

// sharedOnsets returns those in which a pod took part that the filter selects and does not mute.
func (v *View) sharedOnsets(ctx context.Context, q *query, selected stored.Filter) ([]onsets.Shared, error) {
	if q.Code != "" && !q.spansWorkloads() {
		return nil, nil
	}
	bursts, err := v.onsets.During(ctx, q.visible.Filter(), q.span())
	if err != nil {
		return nil, err
	}
	var kept []onsets.Shared
	for _, burst := range bursts {
		pods, err := v.store.PodsAmong(ctx, selected, burst.Pods, burst.Code)
		if err != nil {
			return nil, err
		}
		if len(pods) > 0 && burst.Severity.Rank() >= q.Severity {
			kept = append(kept, burst)
		}
	}
	return kept, v.link(ctx, q, kept)
}

// link gives each shared onset its cause, if it has one that the viewer may see.
func (v *View) link(ctx context.Context, q *query, bursts []onsets.Shared) error {
	for i := range bursts {
		linked, err := chains.Reader{Source: v.store, Clock: q.clock}.Link(ctx, []diagnose.Finding{bursts[i].Finding})
		if err != nil {
			return err
		}
		bursts[i].CausedBy = chains.Visible(ctx, v.viewer, linked)[0].CausedBy
	}
	return nil
}
