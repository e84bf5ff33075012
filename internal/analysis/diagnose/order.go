package diagnose

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/observation"
)

// A chain is a finding and all that follows from it, each cause before its consequences.
type chain struct {
	findings []*Finding
	class    int // its root's
	ongoing  bool
	severity Severity // the worst in it

	// onset is when the trouble of its root's workload began. A workload's chains stay together.
	onset time.Time
}

func (c *chain) root() *Finding { return c.findings[0] }

// Order returns linked findings in the order of a page: what is failing now before
// what has ended, a cause before its consequences, a recent onset before an old one, and advice last.
// It also leaves each workload one patch.
func Order(findings []Finding) []Finding {
	chains := chainsOf(findings)
	slices.SortFunc(chains, compareOnOneWorkload)
	type group struct {
		owner   Subject
		class   int
		ongoing bool
	}
	onsets := map[group]time.Time{}
	for _, c := range chains {
		key := group{c.root().owner(), c.class, c.ongoing}
		if _, seen := onsets[key]; !seen && c.root().IsFailure() {
			onsets[key] = last(c.root().Episodes).From
		}
		c.onset = onsets[key]
	}
	slices.SortStableFunc(chains, func(a, b *chain) int {
		return cmp.Or(
			cmp.Compare(a.class, b.class),
			FirstIf(a.ongoing, b.ongoing),
			FirstIf(a.root().isWidespread(), b.root().isWidespread()),
			b.onset.Compare(a.onset),
		)
	})
	ordered := make([]Finding, 0, len(findings))
	for _, c := range chains {
		for _, f := range c.findings {
			ordered = append(ordered, *f)
		}
	}
	keepOnePatch(ordered)
	return ordered
}

func compareOnOneWorkload(a, b *chain) int {
	order := cmp.Or(cmp.Compare(a.class, b.class), FirstIf(a.ongoing, b.ongoing), cmp.Compare(b.severity.Rank(), a.severity.Rank()))
	if order != 0 {
		return order
	}
	return Compare(*a.root(), *b.root())
}

// class is 0 for a failure, and more for what matters less.
func (f *Finding) class() int {
	switch rule := ruleOf(f.Code); {
	case rule.Note:
		return 4
	case f.Severity == Info && rule.Advice:
		return 3
	case f.Severity == Info:
		return 2
	case rule.Advice:
		return 1
	}
	return 0
}

// isWidespread reports whether the finding's trouble is that of many workloads. It began before each of theirs.
func (f *Finding) isWidespread() bool {
	isLostNode := f.Subject.Kind == observation.NodeKind && ruleOf(f.Code).explains.has(nodeDown)
	return f.IsFailure() && (f.SpansWorkloads() || isLostNode)
}

func chainsOf(findings []Finding) []*chain {
	present := make(map[string]bool, len(findings))
	for i := range findings {
		present[findings[i].ID] = true
	}
	var roots []*Finding
	consequences := map[string][]*Finding{}
	for i := range findings {
		f := &findings[i]
		if f.CausedBy != "" && present[f.CausedBy] {
			consequences[f.CausedBy] = append(consequences[f.CausedBy], f)
		} else {
			roots = append(roots, f)
		}
	}
	var chains []*chain
	told := map[*Finding]bool{}
	tell := func(root *Finding) {
		c := &chain{class: root.class()}
		c.add(root, consequences, told)
		chains = append(chains, c)
	}
	for _, root := range roots {
		tell(root)
	}
	// Findings that were stored at different times can form a loop, which has no root.
	for i := range findings {
		if !told[&findings[i]] {
			tell(&findings[i])
		}
	}
	return chains
}

func (c *chain) add(f *Finding, consequences map[string][]*Finding, told map[*Finding]bool) {
	told[f] = true
	c.findings = append(c.findings, f)
	c.severity = worse(c.severity, f.Severity)
	c.ongoing = c.ongoing || f.IsFailingNow()
	next := consequences[f.ID]
	slices.SortFunc(next, func(a, b *Finding) int {
		return cmp.Or(FirstIf(a.Ongoing(), b.Ongoing()), cmp.Compare(Precedence(a.Code), Precedence(b.Code)), Compare(*a, *b))
	})
	for _, consequence := range next {
		if !told[consequence] {
			c.add(consequence, consequences, told)
		}
	}
}

// keepOnePatch leaves a workload the patch of its first finding that has one. While
// it is failing for something else it has none, since a patch would roll its pods.
func keepOnePatch(ordered []Finding) {
	chosen := map[Subject]*Finding{}
	for i := range ordered {
		f := &ordered[i]
		first := chosen[f.owner()]
		switch {
		case first != nil && first.Code != f.Code:
			f.Patch = nil
		case first != nil:
			f.Patch = first.Patch
		case f.Patch != nil || (f.IsFailingNow() && ruleOf(f.Code).rank != changeRank):
			chosen[f.owner()] = f
		}
	}
}

// FirstIf compares by a condition, putting first the one for which it holds.
func FirstIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
