// Package story joins episodes into stories. A story is an episode with no cause, and all that follows from it.
//
// It is pure. Link is given all of a paste's episodes at once, and a cluster's a stretch of time at a time.
package story

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

// An Episode is one stretch of one trouble.
type Episode = diagnose.Episode

const (
	// lag is how far apart the kubelet and the controllers may date a cause and its effect. A judgement.
	lag = 30 * time.Second

	// lateCause is how long before its cause an effect may be dated, as one is from its rollout's or its pod's
	// beginning. It is the default of a Deployment's progressDeadlineSeconds.
	lateCause = 10 * time.Minute

	// Aftermath is how long trouble may outlive its cause: the kubelet's longest backoff, and a start.
	Aftermath = 5*time.Minute + 2*time.Minute

	// reopening is how soon the same trouble must be back, to reopen its story.
	reopening = 5 * time.Minute

	// Reach is how far around an episode's beginning Link looks for anything that bears on it.
	Reach = background + lateCause
)

// Link gives the episodes their causes, severities and stories. It returns them in order, with those that span workloads.
// Those for which isSettled holds keep their cause, if they can; it may be nil. A story that has an ID keeps it.
func Link(episodes []*Episode, now time.Time, isSettled func(*Episode) bool) []*Episode {
	l := newLinker(episodes, now)
	for _, e := range l.all {
		isOpenToQuestion := isSettled == nil || !isSettled(e) || !l.causeStands(e)
		if shared := l.joint[e.Cause]; shared != nil {
			l.wasUnder[e], e.Cause = shared, ""
			l.hadUnder[shared]++
		}
		if isOpenToQuestion {
			l.fresh[e], e.Cause = true, ""
		}
	}
	for _, e := range l.all {
		if l.fresh[e] && (e.Rated != diagnose.Info || isSlightLapse(e)) {
			l.link(e)
		}
	}
	l.findFaultyPlaces()
	l.raiseLinked()
	l.findSharedOnsets()
	l.blameLateChanges()
	l.nameStories()

	Reconsider(l.all)
	return l.all
}

// raiseLinked makes a warning of an info episode that has turned out to be part of a failure.
func (l *linker) raiseLinked() {
	for _, e := range l.all {
		if cause := l.byKey[e.Cause]; cause != nil && cause.Severity == diagnose.Info && !cause.Clues.Past {
			cause.Severity = diagnose.Warning
		}
		if e.Cause != "" && isSlightLapse(e) {
			e.Severity = diagnose.Warning
		}
	}
}

// isSlightLapse reports whether an episode is too short to matter by itself, and yet may be part of something larger.
func isSlightLapse(e *Episode) bool {
	return e.Rated == diagnose.Info && e.Code == diagnose.ReadinessLostCode && e.Clues.Place.Node != "" && !e.Clues.Past
}

// Bearing returns the times at which a change to any episode may change this one's cause.
func Bearing(e *Episode) timeline.Span {
	return timeline.Between(e.Span().From, e.Span().From).Widened(lag+e.Clues.Delay, lateCause)
}

type linker struct {
	now   time.Time
	all   []*Episode // by their beginnings
	byKey map[string]*Episode
	fresh map[*Episode]bool

	// about, addressed and providing hold those that can be causes.
	about     map[diagnose.Subject][]*Episode
	addressed map[address][]*Episode
	providing map[address][]*Episode

	// troubles joins the episodes that are one trouble, as those of replicas are, and until holds when each of those ended.
	troubles groups
	until    map[*Episode]timeline.Span

	// joint holds the episodes that an earlier Link added, wasUnder the one that each followed from, and hadUnder how many did.
	joint    map[string]*Episode
	wasUnder map[*Episode]*Episode
	hadUnder map[*Episode]int
}

type address struct{ cluster, name string }

func newLinker(episodes []*Episode, now time.Time) *linker {
	l := &linker{
		now: now, byKey: make(map[string]*Episode, len(episodes)), fresh: map[*Episode]bool{},
		about: map[diagnose.Subject][]*Episode{}, addressed: map[address][]*Episode{}, providing: map[address][]*Episode{},
		until: map[*Episode]timeline.Span{}, joint: map[string]*Episode{}, wasUnder: map[*Episode]*Episode{}, hadUnder: map[*Episode]int{},
	}
	for _, e := range episodes {
		if e.IsJoint() {
			l.joint[e.Key] = e
		} else {
			e.Severity = e.Rated
			l.all = append(l.all, e)
		}
	}
	slices.SortFunc(l.all, byBeginning)
	for _, e := range l.all {
		l.index(e)
	}

	l.troubles = groups{}
	l.troubles.joinNeighbours(l.all, isSameTrouble)
	for _, e := range l.all {
		trouble := l.troubles.find(e)
		l.until[trouble] = Hull(cmp.Or(l.until[trouble], e.Span()), e.Span())
	}
	return l
}

func (l *linker) index(e *Episode) {
	l.byKey[e.Key] = e
	if !e.CanBeCause() && !e.Clues.Past {
		return
	}
	l.about[e.Subject.Object()] = append(l.about[e.Subject.Object()], e)
	for _, name := range e.Addresses {
		at := address{e.Subject.Cluster, name}
		l.addressed[at] = append(l.addressed[at], e)
	}
	for _, need := range e.Clues.Provides {
		at := address{e.Subject.Cluster, need}
		l.providing[at] = append(l.providing[at], e)
	}
}

func byBeginning(a, b *Episode) int {
	return cmp.Or(a.Span().From.Compare(b.Span().From), diagnose.ByPrecedence(a.Code, b.Code), strings.Compare(a.ID, b.ID))
}

// Hull returns the span from the first beginning of two to their last end.
func Hull(a, b timeline.Span) timeline.Span {
	if b.From.Before(a.From) {
		a.From = b.From
	}
	if a.Open || b.Open {
		return timeline.Since(a.From)
	}
	if b.To.After(a.To) {
		a.To = b.To
	}
	return a
}

func (l *linker) causeStands(e *Episode) bool {
	cause := l.byKey[e.Cause]
	return e.Cause == "" || l.joint[e.Cause] != nil || (cause != nil && !l.outlives(e, cause))
}

// outlives reports whether an episode went on for so long after a cause that it must have another.
func (l *linker) outlives(e, cause *Episode) bool {
	over := l.until[l.troubles.find(cause)]
	return !over.Open && !e.Clues.Undated && e.Span().End(l.now).Sub(over.To) > Aftermath+e.Clues.Delay
}

// A relation finds the episodes that one may follow from.
type relation struct {
	candidates func(*Episode) []*Episode

	// lead is how long before such a cause its effect may be dated.
	lead time.Duration
}

// link takes the nearest cause, so that a chain leaves no step out.
func (l *linker) link(e *Episode) {
	relations := []relation{{l.onItself, lateCause}, {l.dependencies, lag}, {l.onSuspects, lateCause}, {l.promptChanges, lag}, {l.providers, lag}}
	if e.Rated == diagnose.Info {
		relations = []relation{{l.dependencies, lag}, {l.providers, lag}}
	}
	l.linkBy(e, relations...)
}

func (l *linker) linkBy(e *Episode, relations ...relation) {
	for _, r := range relations {
		causes := pick.Where(r.candidates(e), func(cause *Episode) bool {
			return heldAtOnset(cause, e, r.lead) && !l.outlives(e, cause) && !l.followsFrom(cause, e)
		})
		if len(causes) > 0 {
			e.Cause = slices.MinFunc(causes, func(a, b *Episode) int { return compareCauses(e, a, b) }).Key
			return
		}
	}
}

func heldAtOnset(cause, e *Episode, lead time.Duration) bool {
	overlaps := cause.Span().Overlaps(e.Span().Widened(lag+e.Clues.Delay, lag))
	isUndated := e.Clues.Undated || cause.Clues.Undated
	cameLater := cause.Span().From.Sub(e.Span().From) > lead || cause.CameAfter(e.Span().From)
	return overlaps && (isUndated || !cameLater)
}

// compareCauses prefers what held as the episode began, a change's effect to the change, and what began with it to a standing trouble.
func compareCauses(e, a, b *Episode) int {
	onset := timeline.Between(e.Span().From, e.Span().From)
	held := func(cause *Episode) bool { return cause.Span().Overlaps(onset.Widened(lag, lag)) }
	isRecent := func(cause *Episode) bool { return onset.Widened(lateCause, lateCause).Contains(cause.Span().From) }
	return cmp.Or(
		diagnose.FirstIf(held(a), held(b)),
		diagnose.FirstIf(!a.IsChange(), !b.IsChange()),
		diagnose.FirstIf(isRecent(a), isRecent(b)),
		diagnose.Compare(&a.Finding, &b.Finding),
	)
}

// followsFrom reports whether e is the other episode or one of its consequences.
func (l *linker) followsFrom(e, other *Episode) bool {
	for steps := 0; e != nil && steps <= len(l.all); steps++ {
		if e == other {
			return true
		}
		e = l.byKey[e.Cause]
	}
	return false
}

func (l *linker) onItself(e *Episode) []*Episode {
	return pick.Where(l.about[e.Subject.Object()], func(cause *Episode) bool {
		own, other := e.Subject.Container, cause.Subject.Container
		sameContainer := own == other || own == "" || other == ""
		// One clock dates both, so a trouble that may have come from outside does not follow from another that was over.
		wasOver := e.Clues.Place.Node != "" && cause.Clues.Place.Node != "" && !e.Clues.Undated && !cause.Span().Widened(0, lag/2).Overlaps(timeline.Since(e.Span().From))
		return sameContainer && !wasOver && (cause.Code == e.Clues.After || e.Follows(&cause.Finding))
	})
}

func (l *linker) onSuspects(e *Episode) []*Episode {
	var causes []*Episode
	for _, suspect := range e.Clues.Suspects {
		causes = append(causes, pick.Where(l.about[suspect.Object()], func(cause *Episode) bool { return e.FollowsFromSuspect(&cause.Finding) })...)
	}
	return causes
}

// dependencies returns the episodes of what the episode's subject could not reach.
func (l *linker) dependencies(e *Episode) []*Episode {
	if e.Clues.Dependency == "" {
		return nil
	}
	return l.at(e, diagnose.AddressesFor(e.Clues.Dependency, e.Subject.Namespace))
}

// at returns the episodes of other workloads that have one of the addresses.
func (l *linker) at(e *Episode, names []string) []*Episode {
	var causes []*Episode
	for _, name := range names {
		causes = append(causes, pick.Where(l.addressed[address{e.Subject.Cluster, name}], func(cause *Episode) bool { return cause.Owner() != e.Owner() })...)
	}
	return causes
}
