package story

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
)

// A chain is an episode and all that follows from it, each cause before its consequences.
type chain struct {
	episodes []*Episode
	class    int // its root's
	ongoing  bool
	severity diagnose.Severity // the worst in it

	// onset is when the trouble of its root's workload began. A workload's chains stay together.
	onset time.Time
}

func (c *chain) root() *Episode { return c.episodes[0] }

// Order returns linked episodes in the order of a page: what is failing now before
// what has ended, a cause before its consequences, a recent onset before an old one, and advice last.
func Order(episodes []*Episode) []*Episode {
	chains := chainsOf(episodes)
	slices.SortFunc(chains, compareOnOneWorkload)
	type group struct {
		owner   diagnose.Subject
		class   int
		ongoing bool
	}
	onsets := map[group]time.Time{}
	for _, c := range chains {
		key := group{c.root().Owner(), c.class, c.ongoing}
		if _, seen := onsets[key]; !seen && c.root().IsFailure() {
			onsets[key] = c.root().Span().From
		}
		c.onset = onsets[key]
	}
	slices.SortStableFunc(chains, func(a, b *chain) int {
		return cmp.Or(
			cmp.Compare(a.class, b.class),
			diagnose.FirstIf(a.ongoing, b.ongoing),
			diagnose.FirstIf(a.root().IsWidespread(), b.root().IsWidespread()),
			b.onset.Compare(a.onset),
		)
	})
	ordered := make([]*Episode, 0, len(episodes))
	for _, c := range chains {
		ordered = append(ordered, c.episodes...)
	}
	return ordered
}

func compareOnOneWorkload(a, b *chain) int {
	order := cmp.Or(cmp.Compare(a.class, b.class), diagnose.FirstIf(a.ongoing, b.ongoing), cmp.Compare(b.severity.Rank(), a.severity.Rank()))
	if order != 0 {
		return order
	}
	return diagnose.Compare(&a.root().Finding, &b.root().Finding)
}

func chainsOf(episodes []*Episode) []*chain {
	present := make(map[string]bool, len(episodes))
	for _, e := range episodes {
		present[e.Key] = true
	}
	var roots []*Episode
	consequences := map[string][]*Episode{}
	for _, e := range episodes {
		if e.Cause != "" && present[e.Cause] {
			consequences[e.Cause] = append(consequences[e.Cause], e)
		} else {
			roots = append(roots, e)
		}
	}
	var chains []*chain
	placed := map[*Episode]bool{}
	place := func(root *Episode) {
		c := &chain{class: root.Class()}
		c.add(root, consequences, placed)
		chains = append(chains, c)
	}
	for _, root := range roots {
		place(root)
	}
	// A cause that a later episode of its finding stands for can close a loop, which has no root.
	for _, e := range episodes {
		if !placed[e] {
			place(e)
		}
	}
	return chains
}

func (c *chain) add(e *Episode, consequences map[string][]*Episode, placed map[*Episode]bool) {
	placed[e] = true
	c.episodes = append(c.episodes, e)
	c.severity = worse(c.severity, e.Severity)
	c.ongoing = c.ongoing || e.IsFailingNow()
	next := consequences[e.Key]
	slices.SortFunc(next, func(a, b *Episode) int {
		return cmp.Or(diagnose.FirstIf(a.Ongoing(), b.Ongoing()), diagnose.ByPrecedence(a.Code, b.Code), diagnose.Compare(&a.Finding, &b.Finding))
	})
	for _, consequence := range next {
		if !placed[consequence] {
			c.add(consequence, consequences, placed)
		}
	}
}

// KeepOnePatch leaves a workload the patch of its first episode that has one. While
// it is failing for something else it has none, since a patch would roll its pods.
func KeepOnePatch(ordered []*Episode) {
	chosen := map[diagnose.Subject]*Episode{}
	for _, e := range ordered {
		first := chosen[e.Owner()]
		switch {
		case first != nil && first.Code != e.Code:
			e.Patch = nil
		case first != nil:
			e.Patch = first.Patch
		case e.Patch != nil || (e.IsFailingNow() && !e.IsChange()):
			chosen[e.Owner()] = e
		}
	}
}

// Speakers returns, for each finding, the episode that it speaks for: its latest, unless that is harmless and another was not.
// It gives each the times of those before it, and a cause among the speakers.
func Speakers(episodes []*Episode) []*Episode {
	latest := make([]*Episode, 0, len(episodes))
	places, spans, byKey := map[string]int{}, map[string][]timeline.Span{}, make(map[string]*Episode, len(episodes))
	for _, e := range slices.SortedStableFunc(slices.Values(episodes), func(a, b *Episode) int { return a.Span().From.Compare(b.Span().From) }) {
		byKey[e.Key], spans[e.ID] = e, append(spans[e.ID], e.Span())
		e.Episodes = spans[e.ID]
		if place, seen := places[e.ID]; !seen {
			places[e.ID], latest = len(latest), append(latest, e)
		} else if e.Class() <= latest[place].Class() {
			latest[place] = e
		}
	}
	for _, e := range latest {
		cause := byKey[e.Cause]
		e.Cause, e.CausedBy = "", ""

		// A cause whose finding has gone on to speak of another incident would mislead.
		if cause != nil && cause.ID != e.ID && latest[places[cause.ID]].Story == e.Story {
			e.Cause, e.CausedBy = latest[places[cause.ID]].Key, cause.ID
		}
	}
	return latest
}
