package diagnose

import (
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

const (
	// episodeBreak is the calm that ends an episode. It is longer than the longest backoff.
	episodeBreak = 15 * time.Minute

	// maxRelated bounds the size of a finding about thousands of pods.
	maxRelated = 50
)

// A scene is what surrounds a subject.
type scene struct {
	judge  *Judge
	world  *timeline.Timeline
	file   *caseFile
	reader reader

	// now is the latest time at which the subject is known. It stands still while contact is lost.
	now time.Time

	window window
}

func (j *Judge) sceneOf(o *timeline.Object, file *caseFile) scene {
	s := scene{judge: j, world: j.world, file: file, reader: watchedReader{}, now: o.KnownUntil(j.world.Now)}
	if o.Snapshot {
		s.reader = snapshotReader{}
	}
	return s
}

// lasted reports whether a state has held for so long, as far as the input can show. If it still may, the case file notes when.
func (s scene) lasted(span timeline.Span, least time.Duration) bool {
	if span.Length(s.now) >= least || (span.Open && s.reader.hidesBeginnings()) {
		return true
	}
	if ripens := span.From.Add(least); span.Open && (s.file.ripens.IsZero() || ripens.Before(s.file.ripens)) {
		s.file.ripens = ripens
	}
	return false
}

// lasting returns " for 5 min", or nothing where the input does not show how long.
func (s scene) lasting(spans ...timeline.Span) string { return s.measured("for", spans...) }

// measured is lasting with another word than "for".
func (s scene) measured(word string, spans ...timeline.Span) string {
	united := timeline.Unite(spans, 0)
	return when(united.Length(s.now) >= slack, " "+word+" "+s.length(united))
}

// length words how long some spans are. While the last is open, that grows with the clock.
func (s scene) length(spans timeline.Spans) string {
	if len(spans) > 0 && last(spans).Open {
		return elapsed(spans.Length(s.now), s.now)
	}
	return timeline.Duration(spans.Length(s.now))
}

// tense returns the verb for a state that lasting goes on to measure.
func (s scene) tense(span timeline.Span) string {
	if !span.Open {
		return "was"
	}
	return either(s.lasting(span) == "", "is", "has been")
}

// node is what a node rule is given.
type node struct {
	*timeline.Node
	scene
}

// resource is what a rule about a claim, a quota or the like is given.
type resource struct {
	*timeline.Resource
	scene
}

func subjectsOf(object timeline.Subject, s scene) []any {
	switch object := object.(type) {
	case *timeline.Pod:
		p := newPod(object, s)
		subjects := []any{p}
		for _, c := range p.containers {
			subjects = append(subjects, c)
		}
		return subjects
	case *timeline.Workload:
		if own := s.world.Resource(object.Cluster, object.Ref); own != nil { // it is of a general kind
			return []any{workload{object, s}, resource{own, s}}
		}
		return []any{workload{object, s}}
	case *timeline.Service:
		return []any{service{object, s}}
	case *timeline.Node:
		return []any{node{object, s}}
	case *timeline.Resource:
		return []any{resource{object, s}}
	}
	return nil
}

func withReason(events []timeline.Event, reasons ...string) []timeline.Event {
	var kept []timeline.Event
	for i := range events {
		if slices.Contains(reasons, events[i].Reason) {
			kept = append(kept, events[i])
		}
	}
	return kept
}

// cite returns an event of something other than a pod as evidence.
func cite(e timeline.Event) timeline.Evidence {
	return timeline.Evidence{At: e.To, Lane: timeline.EventsLane, Text: e.Reason + ": " + e.Message}
}

func episodesOf[T interface{ Extent() timeline.Span }](items []T) timeline.Spans {
	return timeline.Unite(timeline.Extents(items, nil), episodeBreak)
}

func instant(t time.Time) timeline.Spans { return timeline.Spans{timeline.Between(t, t)} }

func occurrences(events []timeline.Event) int {
	return timeline.Occurrences(events, func(timeline.Event) bool { return true })
}

// related names some pods for a finding, up to its bound.
func related(pods []*timeline.Pod) []Subject {
	var subjects []Subject
	for _, p := range pods[max(0, len(pods)-maxRelated):] {
		subjects = append(subjects, SubjectOf(&p.Object))
	}
	return subjects
}

func nodeNamed(cluster, name string) Subject {
	return Subject{Cluster: cluster, Ref: observation.Ref{Kind: observation.NodeKind, Name: name}}
}

// newest returns the last few of some subjects, which are enough to find a cause among.
func newest(subjects []Subject) []Subject {
	const few = 5
	return subjects[max(0, len(subjects)-few):]
}

// shownAt returns one piece of evidence about something other than a pod.
func shownAt(lane timeline.Lane, at time.Time, text ...string) []timeline.Evidence {
	return []timeline.Evidence{{At: at, Lane: lane, Text: prose(text...)}}
}
