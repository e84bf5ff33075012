package diagnose

import (
	"slices"
	"strconv"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// An Episode is one stretch of one trouble, with its own numbers, words and cause.
type Episode struct {
	// Finding is what the rule says of this stretch alone. Its Severity is Rated, or more for what followed from it.
	Finding
	Rated Severity

	// Key is the episode's own ID, and Cause that of the episode which it follows from.
	Key, Cause string

	// AsOf is when its subject was last known, if that is no longer watched.
	AsOf time.Time
}

// Span returns when it held.
func (e *Episode) Span() timeline.Span { return last(e.Episodes) }

// Clues are what package story needs to find an episode's cause.
type Clues struct {
	// Suspects are the objects whose trouble it may follow from, and After the code of a finding on its own subject that it does.
	Suspects []Subject `json:"suspects,omitempty"`
	After    string    `json:"after,omitempty"`

	// Delay is how much longer than usual after its cause it may begin.
	Delay time.Duration `json:"delay,omitzero"`

	// Dependency is an address that its subject could not reach. It may come from a log, and is never shown.
	Dependency string `json:"dependency,omitempty"`

	// Needs are what its pod may have failed for want of, and Provides what its subject's failure takes away.
	Needs    []string `json:"needs,omitempty"`
	Provides []string `json:"provides,omitempty"`

	// Place is where its pod runs, if the failure may come from outside the pod.
	Place Place `json:"place,omitzero"`

	// FromStart is set if its pod failed soon after it was made, and Restarted if a liveness probe killed its container.
	FromStart bool `json:"fromStart,omitzero"`
	Restarted bool `json:"restarted,omitzero"`

	// Late is set on a change with which its pods ran well before they failed. It is blamed only if nothing else is.
	Late bool `json:"late,omitzero"`

	// Onset is when its subject went from steady to failing, if it did so in a way that others may share.
	Onset time.Time `json:"onset,omitzero"`

	// Left names a Service that its pod left at the Onset.
	Left string `json:"left,omitempty"`

	// Host is, for a joint episode, the key of the first that it is made of.
	Host string `json:"host,omitempty"`

	// Undated is set if the input does not show when it began.
	Undated bool `json:"undated,omitzero"`

	// Past is set if a snapshot shows that it ended long ago, so that it is only info.
	Past bool `json:"past,omitzero"`
}

// Episodes returns the episodes of one subject's findings, not yet linked.
func (j *Judge) Episodes(about Subject) []*Episode {
	object := j.world.Find(about.Cluster, about.Ref)
	if object == nil {
		return nil
	}
	findings := j.findingsOf(object)
	episodes := make([]*Episode, len(findings))
	for i, f := range findings {
		episodes[i] = newEpisode(f, object.Common())
		if p, isPod := object.(*timeline.Pod); isPod {
			episodes[i].Clues.Dependency = fromPod(f.dependency, p)
		}
	}
	j.markOnsets(object, episodes)
	if p, isPod := object.(*timeline.Pod); isPod {
		j.podCase(p).markNeeds(episodes)
	}
	j.markPast(object, episodes)
	return episodes
}

// Notes returns the episodes of just the notes about a pod. They belong to its drawing, and are never stored or linked.
func (j *Judge) Notes(p *timeline.Pod) []*Episode {
	var notes []*Episode
	for _, rule := range pick.Where(j.rules, func(r *Rule) bool { return r.Note }) {
		for _, f := range j.apply(rule, p) {
			notes = append(notes, newEpisode(f, &p.Object))
		}
	}
	return notes
}

func newEpisode(f *Finding, about *timeline.Object) *Episode {
	e := &Episode{Finding: *f, Rated: f.Severity, Key: KeyOf(f.ID, f.Extent().From), AsOf: about.AsOf}
	e.Clues = Clues{Suspects: f.suspects, After: f.after, Delay: f.delay, Dependency: f.dependency, Provides: f.provides, Late: f.late, Undated: about.Snapshot}
	return e
}

// KeyOf returns the key of a finding's episode that began at a time. A store keeps the first that an episode had.
func KeyOf(finding string, began time.Time) string {
	return digest(finding, strconv.FormatInt(began.UnixMilli(), 10))
}

// markPast judges a snapshot by its own moment: what has been well for long is history.
func (j *Judge) markPast(object timeline.Subject, episodes []*Episode) {
	if !object.Common().Snapshot {
		return
	}
	switch o := object.(type) {
	case *timeline.Pod:
		if !isReadyNow(o) && !o.Succeeded() {
			return
		}
	case *timeline.Workload:
		if o.Kind == observation.JobKind {
			return // one that has failed stays so
		}
	}
	for _, e := range episodes {
		if span := e.Span(); !span.Open && !span.To.IsZero() && j.world.Now.Sub(span.To) > longWell {
			e.Severity, e.Rated, e.Clues.Past = Info, Info, true
		}
	}
}

// apply returns what a rule finds about an object: a Finding for each episode, from the oldest.
func (j *Judge) apply(rule *Rule, object timeline.Subject) []*Finding {
	var found []*Finding
	for _, subject := range j.open(object).subjectsFor(rule) {
		for _, report := range rule.reports(subject) {
			for _, f := range rule.divide(report, subject) {
				if p, isPod := object.(*timeline.Pod); isPod && !j.podCase(p).excuse(rule, f) {
					continue
				}
				rule.complete(f, object, subject)
				found = append(found, f)
			}
		}
	}
	found = mergeOverlapping(found)
	earlier := map[string]int{}
	for _, f := range found {
		f.Earlier = earlier[f.ID]
		earlier[f.ID]++
		f.settleWords(object.Common().KnownUntil(j.world.Now))
	}
	return found
}

func (r *Rule) reports(subject any) []*Finding {
	var reports []*Finding
	for _, check := range r.checks {
		if check.findings != nil {
			reports = append(reports, check.findings(subject)...)
		}
	}
	return pick.Where(reports, func(f *Finding) bool { return len(f.Episodes) > 0 })
}

// divide returns a finding for each of a report's episodes. The rule is applied
// again to each one's own time, so that it has its own numbers, words and suspects.
func (r *Rule) divide(report *Finding, subject any) []*Finding {
	if len(report.Episodes) == 1 {
		return []*Finding{report}
	}
	spans := fewest(report.Episodes, mostEpisodes)
	divided := make([]*Finding, len(spans))
	for i, span := range spans {
		own := report
		if r.tellsOfFailures() {
			again := pick.Where(r.reports(narrow(subject, around(spans, i))), func(f *Finding) bool { return f.Episodes.Overlaps(span) })
			own = append(again, report)[0]
		}
		divided[i] = new(*own)
		divided[i].Episodes = timeline.Spans{span}
	}
	return divided
}

func (r *Rule) tellsOfFailures() bool { return !r.Note && !r.Advice }

// fewest joins the spans that are closest together, until at most so many are left.
func fewest(spans timeline.Spans, most int) timeline.Spans {
	if len(spans) <= most {
		return spans
	}
	return timeline.Coarsen(spans, most)
}

// mergeOverlapping makes one episode of the reports of one finding that overlap. It keeps the words of the most severe.
func mergeOverlapping(found []*Finding) []*Finding {
	slices.SortStableFunc(found, func(a, b *Finding) int { return a.Extent().From.Compare(b.Extent().From) })
	merged := found[:0]
	latest := map[string]int{}
	for _, f := range found {
		i, seen := latest[f.ID]
		switch {
		case !seen || !merged[i].Extent().Overlaps(f.Extent()):
			latest[f.ID], merged = len(merged), append(merged, f)
		case f.Severity.Rank() > merged[i].Severity.Rank():
			merged[i] = f
		case f.Severity == merged[i].Severity:
			both := timeline.Unite([]timeline.Span{merged[i].Extent(), f.Extent()}, 0)
			if f.Ongoing() && !merged[i].Ongoing() {
				merged[i] = f
			}
			merged[i].Episodes = both
		}
	}
	return merged
}
