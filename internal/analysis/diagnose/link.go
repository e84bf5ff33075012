package diagnose

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// effectLag is how long after a cause has ended its effect may begin.
const effectLag = 30 * time.Second

// Suspects returns the objects whose findings Link needs beside the given ones.
// With anyService, it also needs all of the cluster's findings that have Addresses.
func Suspects(findings []Finding) (objects []Subject, anyService bool) {
	for _, f := range findings {
		objects = append(objects, f.suspects...)
		anyService = anyService || f.dependency != ""
		if f.Workload != nil && f.IsFailure() {
			objects = append(objects, f.owner())
		}
	}
	return objects, anyService
}

// Link sets CausedBy on the findings that are fresh from a Judge, and leaves
// that of stored ones. An info finding that another follows from becomes a warning.
func Link(findings []Finding) {
	l := linker{byID: map[string]*Finding{}, about: map[Subject][]*Finding{}}
	for i := range findings {
		f := &findings[i]
		if f.unlinked {
			f.CausedBy = ""
		}
		l.byID[f.ID] = f
		if !f.IsFailure() && !ruleOf(f.Code).dormant {
			continue
		}
		l.about[f.Subject.object()] = append(l.about[f.Subject.object()], f)
		if len(f.Addresses) > 0 {
			l.addressed = append(l.addressed, f)
		}
	}
	for i := range findings {
		if f := &findings[i]; f.unlinked && f.Severity != Info {
			l.link(f)
		}
	}
	for _, f := range findings {
		if cause := l.byID[f.CausedBy]; cause != nil && cause.Severity == Info {
			cause.Severity = Warning
		}
	}
}

type linker struct {
	byID      map[string]*Finding
	about     map[Subject][]*Finding // those that can be causes
	addressed []*Finding
}

// link takes the nearest cause, so that a chain leaves no step out.
func (l *linker) link(f *Finding) {
	for _, candidates := range []func(*Finding) []*Finding{l.onItself, l.dependencies, l.onSuspects, l.changes} {
		causes := slices.DeleteFunc(candidates(f), func(cause *Finding) bool {
			return !cause.Episodes.Overlaps(f.Extent().Widened(effectLag+f.delay, effectLag)) || l.followsFrom(cause, f)
		})
		if len(causes) > 0 {
			f.CausedBy = slices.MinFunc(causes, func(a, b *Finding) int { return f.compareCauses(a, b) }).ID
			return
		}
	}
}

// compareCauses prefers what held when the finding's latest episode began, and a change's effect to the change.
func (f *Finding) compareCauses(a, b *Finding) int {
	onset := instant(last(f.Episodes).From)[0].Widened(effectLag, effectLag)
	isMechanism := func(cause *Finding) bool { return ruleOf(cause.Code).rank != changeRank }
	return cmp.Or(FirstIf(a.Episodes.Overlaps(onset), b.Episodes.Overlaps(onset)), FirstIf(isMechanism(a), isMechanism(b)), Compare(*a, *b))
}

// followsFrom reports whether f is the other finding or one of its consequences.
func (l *linker) followsFrom(f, other *Finding) bool {
	for steps := 0; f != nil && steps <= len(l.byID); steps++ {
		if f == other {
			return true
		}
		f = l.byID[f.CausedBy]
	}
	return false
}

func (l *linker) onItself(f *Finding) []*Finding {
	var causes []*Finding
	for _, cause := range l.about[f.Subject.object()] {
		own, other := f.Subject.Container, cause.Subject.Container
		sameContainer := own == other || own == "" || other == ""
		follows := cause.Code == f.after || slices.Contains(ruleOf(f.Code).follows, cause.Code)
		if sameContainer && follows {
			causes = append(causes, cause)
		}
	}
	return causes
}

func (l *linker) onSuspects(f *Finding) []*Finding {
	follows := ruleOf(f.Code).follows
	var causes []*Finding
	for _, suspect := range f.suspects {
		for _, cause := range l.about[suspect.object()] {
			isMechanism := cause.IsFailure() && ruleOf(cause.Code).explains != 0
			// A change to a workload does its harm through a pod, whose finding is the nearer cause.
			named := slices.Contains(follows, cause.Code) && ruleOf(cause.Code).rank != changeRank
			if named || (isMechanism && slices.Contains(follows, anyFailure)) {
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

// changes returns the change that broke the finding's pod.
func (l *linker) changes(f *Finding) []*Finding {
	if f.Workload == nil || f.Subject.Kind != observation.PodKind || ruleOf(f.Code).fromOutside {
		return nil
	}
	var causes []*Finding
	for _, cause := range l.about[f.owner()] {
		if ruleOf(cause.Code).rank == changeRank && cause.Involves(f.Subject) {
			causes = append(causes, cause)
		}
	}
	return causes
}

// dependencies returns the findings about what the finding's subject could not reach.
func (l *linker) dependencies(f *Finding) []*Finding {
	if f.dependency == "" {
		return nil
	}
	var causes []*Finding
	for _, cause := range l.addressed {
		isOther := cause.Subject.Cluster == f.Subject.Cluster && cause.owner() != f.owner()
		cameFirst := slices.ContainsFunc(f.Episodes, func(episode timeline.Span) bool {
			return cause.Episodes.Overlaps(instant(episode.From)[0].Widened(effectLag, effectLag))
		})
		if isOther && cameFirst && cause.answersTo(f.dependency, f.Subject.Namespace) {
			causes = append(causes, cause)
		}
	}
	return causes
}
