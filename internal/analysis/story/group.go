package story

import (
	"cmp"

	"podline/internal/analysis/diagnose"
	"podline/internal/base/pick"
)

// groups is a disjoint-set forest. An episode that it lacks is alone.
type groups map[*Episode]*Episode

func (g groups) find(e *Episode) *Episode {
	for g[e] != nil {
		g[e] = cmp.Or(g[g[e]], g[e])
		e = g[e]
	}
	return e
}

func (g groups) join(a, b *Episode) {
	if a, b = g.find(a), g.find(b); a != b {
		g[b] = a
	}
}

// joinNeighbours joins those of one workload's episodes that belong together. They must be in order of their beginnings.
// Each is compared with just one of each kind before it, the one that lasts longest, since a workload may have thousands.
func (g groups) joinNeighbours(episodes []*Episode, belongTogether func(earlier, later *Episode) bool) {
	type kind struct{ code, reason, dependency string }
	longest := map[diagnose.Subject]map[kind]*Episode{}
	for _, e := range episodes {
		owner, own := e.Owner(), kind{e.Code, e.Reason, e.Clues.Dependency}
		if longest[owner] == nil {
			longest[owner] = map[kind]*Episode{}
		}
		for other, earlier := range longest[owner] {
			if belongTogether(earlier, e) {
				g.join(earlier, e)
			} else if !earlier.Span().Widened(0, reopening).Overlaps(e.Span()) {
				delete(longest[owner], other)
			}
		}
		earlier := longest[owner][own]
		if earlier == nil || e.Span().Open || (!earlier.Span().Open && e.Span().To.After(earlier.Span().To)) {
			longest[owner][own] = e
		}
	}
}

// isSameTrouble reports whether an episode of a workload is an earlier one again, on another replica or soon after its end.
func isSameTrouble(earlier, later *Episode) bool {
	agree := func(a, b string) bool { return a == b || a == "" || b == "" }
	isAlike := earlier.Code == later.Code && agree(earlier.Reason, later.Reason) && agree(earlier.Clues.Dependency, later.Clues.Dependency)

	// Each change is a cause of its own, and so is each Service, claim or node of a workload.
	isOneThing := !later.IsChange() && !later.IsJoint() && (earlier.Subject.UID != "" || earlier.Subject == later.Subject)
	return isAlike && isOneThing && earlier.Span().Widened(0, reopening).Overlaps(later.Span())
}

// isOneStory reports whether two episodes of a workload, neither of which has a cause, are one incident.
func isOneStory(earlier, later *Episode) bool {
	if earlier.Class() != later.Class() {
		return false
	}
	together := later.Span().From.Sub(earlier.Span().From) <= diagnose.Together || later.Clues.Undated
	beganTogether := together && earlier.Span().Overlaps(later.Span()) && later.IsFailure()
	return beganTogether || isSameTrouble(earlier, later)
}

// nameStories groups the episodes into stories. A story keeps an ID that its episodes have had,
// and otherwise takes the key of its first. So an ID that is no longer in use is the key of an episode in its heir.
func (l *linker) nameStories() {
	stories := groups{}
	stories.joinNeighbours(pick.Where(l.all, func(e *Episode) bool { return e.Cause == "" }), isOneStory)
	for _, e := range l.all {
		if cause := l.byKey[e.Cause]; cause != nil {
			stories.join(cause, e)
		}
	}

	heirs, ids := map[string]*Episode{}, map[*Episode]string{}
	for _, e := range l.all {
		if e.Story == "" || heirs[e.Story] != nil {
			continue
		}
		heir := stories.find(cmp.Or(l.byKey[e.Story], e))
		heirs[e.Story], ids[heir] = heir, cmp.Or(ids[heir], e.Story)
	}
	for _, e := range l.all {
		if story := stories.find(e); e.Cause == "" {
			ids[story] = cmp.Or(ids[story], e.Key)
		}
	}
	for _, e := range l.all {
		if !e.IsNote() {
			e.Story = ids[stories.find(e)]
		}
	}
}

// Patterns returns a name for each story's trouble, by the story's ID. It is the same each time that the trouble recurs.
// The episodes must be as Link returns them.
func Patterns(episodes []*Episode) map[string]string {
	patterns := map[string]string{}
	for _, e := range episodes {
		if e.Cause != "" || patterns[e.Story] != "" {
			continue
		}
		about := e.Owner()
		if e.SpansWorkloads() {
			about = e.Related[0]
		}
		patterns[e.Story] = diagnose.IDOf(e.Code+"/"+e.Reason, about)
	}
	return patterns
}
