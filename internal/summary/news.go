package summary

import (
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
)

// A version is a finding as one summary has it, with the ID of the first finding of its chain.
type version struct {
	*diagnose.Finding
	root string
}

func (v version) latest() timeline.Span { return v.Episodes[len(v.Episodes)-1] }

func versionOf(versions []version, id string) (version, bool) {
	i := slices.IndexFunc(versions, func(v version) bool { return v.ID == id })
	if i < 0 {
		return version{}, false
	}
	return versions[i], true
}

// announce tells listeners and other subjects' summaries how a subject's findings have changed.
func (d *draft) announce(before, after []version, now time.Time) {
	for _, current := range after {
		old, existed := versionOf(before, current.ID)
		if existed {
			d.announceChange(old, current)
		} else {
			d.announceNew(current)
		}
		if !existed || old.CausedBy != current.CausedBy {
			d.noteCauses(old, current)
		}
	}
	for _, old := range before {
		if _, stays := versionOf(after, old.ID); stays {
			continue
		}
		d.tellDependents(old, old.Extent().From)
		if old.Ongoing() {
			d.transition(old, stored.Ended, now)
		}
		d.noteCauses(old)
	}
	d.noteNews(after, now)
}

// stale is how long after its end a finding is no longer news, as when an import or a new rule brings it to light.
const stale = 15 * time.Minute

// noteNews makes a notice of each finding that has opened or worsened.
func (d *draft) noteNews(findings []version, now time.Time) {
	for _, t := range d.Transitions {
		if t.Kind == stored.Ended || t.Severity < diagnose.Warning.Rank() {
			continue
		}
		held := now
		if f, _ := versionOf(findings, t.Finding); !f.Ongoing() {
			held = f.latest().To
		}
		if now.Sub(held) < stale {
			d.Notices = append(d.Notices, stored.Notice{Held: held, Began: t.At, Severity: t.Severity})
		}
	}
}

// noteCauses has the subjects of the findings' causes summarised again,
// since whether a cause is harmless depends on what follows from it.
func (d *draft) noteCauses(findings ...version) {
	for _, f := range findings {
		if f.Finding != nil && f.CausedBy != "" {
			d.Causes = append(d.Causes, f.CausedBy)
		}
	}
}

func (d *draft) announceNew(f version) {
	d.tellDependents(f, f.Extent().From)
	if d.IsPod() && d.Node == 0 {
		// What it waits for, such as a quota, may have something to say now.
		d.News = append(d.News, stored.StatesOf(d.Cluster, d.Namespace, d.Kind))
	}
	d.transition(f, stored.Opened, f.latest().From)
	if !f.Ongoing() {
		d.transition(f, stored.Ended, f.latest().To)
	}
}

func (d *draft) announceChange(old, current version) {
	was, is := old.latest(), current.latest()
	sameTimes := was.From.Equal(is.From) && was.To.Equal(is.To)
	samePods := slices.Equal(old.Related, current.Related) && slices.Equal(old.Addresses, current.Addresses)
	switch {
	case old.root != current.root || old.Severity != current.Severity || !old.Extent().From.Equal(current.Extent().From):
		d.tellDependents(current, notAfter(old.Extent().From, current.Extent().From))
	case !sameTimes || !samePods:
		d.tellDependents(current, notAfter(was.From, is.From))
	}

	reopened := !was.Open && (is.Open || is.From.After(was.To))
	if reopened {
		d.transition(current, stored.Opened, is.From)
	} else if current.Severity.Rank() > old.Severity.Rank() {
		d.transition(current, stored.Worsened, is.From)
	}
	if !is.Open && (was.Open || reopened) {
		d.transition(current, stored.Ended, is.To)
	}
}

// tellDependents has those summarised again whose findings may follow from one that has changed since a time.
func (d *draft) tellDependents(f version, since time.Time) {
	if len(d.News) == 0 {
		d.News, d.NewsFrom = []stored.Topic{stored.FindingsOf(d.Object())}, since
	}
	d.NewsFrom = notAfter(d.NewsFrom, since)
	if len(f.Addresses) > 0 {
		d.News = append(d.News, stored.AddressedFindings(d.Cluster))
	}
}

func (d *draft) transition(f version, kind stored.TransitionKind, at time.Time) {
	d.Transitions = append(d.Transitions, stored.Transition{
		Kind: kind, At: at, Finding: f.ID, Root: f.root, Code: f.Code, Severity: f.Severity.Rank(),
	})
}
