package diagnose

import (
	"maps"
	"slices"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// symptoms is a set of the ways in which something can be failing.
type symptoms uint16

const (
	runEnded     symptoms = 1 << iota // killed or crashed
	notUp                             // not ready, for longer than a start takes
	probeFailing                      // a probe keeps failing or erroring
	podRemoved                        // failed, or ended by its node
	podLingers                        // it outlasts its deletion
	podsMissing                       // fewer exist than are wanted
	jobFailed
	workUndone // a CronJob's Jobs do not finish, and do not fail either
	noEndpoint
	nodeDown
	nodeShort
	trafficLost // requests most likely failed, which no state shows
	warned      // a Warning that no rule reads keeps coming

	// didHarm, in a symptom's explainedBy, means that no info finding can account for it.
	didHarm
)

func (set symptoms) has(others symptoms) bool { return set&others != 0 }

// A symptom is something in a subject's state that is beyond ordinary life. It is
// read from the state alone, so that a failure that no rule knows is still a failure.
type symptom struct {
	// explainedBy holds the symptoms of which a rule must account for one.
	explainedBy symptoms

	spans    timeline.Spans
	text     string
	evidence []timeline.Evidence
}

// accountedFor reports whether one of the findings so far accounts for the symptom.
func (s scene) accountedFor(sign symptom) bool {
	latest := last(sign.spans).Widened(2*blip, 2*blip)
	if s.reader.hidesBeginnings() {
		latest.From, latest.Open = time.Time{}, true // a snapshot dates only the latest of what recurs
	}
	return slices.ContainsFunc(s.file.found, func(f *Finding) bool {
		belittles := f.Severity == Info && sign.explainedBy.has(didHarm)
		return !belittles && ruleOf(f.Code).explains.has(sign.explainedBy) && f.Episodes.Overlaps(latest)
	})
}

// explains reports whether a finding so far accounts for any of the symptoms, at any time.
func (s scene) explains(others symptoms) bool {
	return slices.ContainsFunc(s.file.found, func(f *Finding) bool { return ruleOf(f.Code).explains.has(others) })
}

var symptomsByWarning = map[messages.Warning]symptoms{
	messages.Unclaimed: warned,

	messages.RunEnds:     runEnded | notUp,
	messages.PodWaits:    notUp | runEnded,
	messages.PodStays:    podLingers,
	messages.PodsMissing: podsMissing,
	messages.JobFails:    jobFailed,
	messages.NodeShort:   nodeShort,
}

// warnings returns a symptom for each reason of Warning that kept coming.
func (s scene) warnings(o *timeline.Object) []symptom {
	byReason := map[string][]timeline.Event{}
	for _, e := range o.Events {
		// A container tells its probes' failures from those that any start has.
		meaning := messages.WarningOf(e.Reason)
		if e.Type == "Warning" && meaning != messages.Ordinary && meaning != messages.ProbeFails {
			byReason[e.Reason] = append(byReason[e.Reason], e)
		}
	}
	var found []symptom
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		events := byReason[reason]
		episodes := s.recurrences(events)
		if len(episodes) == 0 {
			continue
		}
		latest := &episodes[len(episodes)-1]
		if o.GoneAt.IsZero() && s.now.Sub(latest.To) < longestSilence {
			*latest = timeline.Since(latest.From)
		}
		evidence := cite(last(events))
		if o.Kind == observation.PodKind {
			evidence.Pod = o.UID
		}
		found = append(found, symptom{
			explainedBy: symptomsByWarning[messages.WarningOf(reason)], spans: episodes, evidence: []timeline.Evidence{evidence},
			text: sentence("Kubernetes has warned %s of %s", timeline.Times(occurrences(events)), reason),
		})
	}
	return found
}

// recurrences returns the episodes in which events of one reason came often, and for longer than a start takes.
func (s scene) recurrences(events []timeline.Event) timeline.Spans {
	var recurring timeline.Spans
	for _, episode := range episodesOf(events) {
		count := 0
		for ; len(events) > 0 && episode.Overlaps(events[0].Span); events = events[1:] {
			count += events[0].New
		}
		length := episode.Length(s.now)
		if count >= recurringWarnings && length >= persistent && time.Duration(count)*episodeBreak >= length {
			recurring = append(recurring, episode)
		}
	}
	return recurring
}
