package chart

import (
	"cmp"
	"slices"
	"strings"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
)

var changeStates = map[timeline.ChangeKind]State{timeline.RolloutChange: Rollout, timeline.ScaleChange: Scaled}

// changesGroup returns the lane of what people and pipelines did, unless none of that is in view or cited.
func changesGroup(d *document.Document) *Group {
	lane := &Lane{ID: string(timeline.ChangesLane), Label: "changes", Form: Plain}
	changes := d.AllChanges()
	for i := range changes {
		lane.Facts = append(lane.Facts, changeFacts(&changes[i])...)
	}
	window := d.Window()
	inView := slices.ContainsFunc(lane.Facts, func(f Fact) bool { return f.Overlaps(window) })
	if inView || (len(changes) > 0 && isCited(d, lane)) {
		return &Group{Lanes: []*Lane{lane}}
	}
	return &Group{}
}

func isCited(d *document.Document, lane *Lane) bool {
	for _, finding := range d.Findings {
		if slices.ContainsFunc(finding.Evidence, func(e timeline.Evidence) bool { return lane.Answers(KeyOf(e)) }) {
			return true
		}
	}
	return false
}

// changeFacts returns a change as a point, and under a rollout the time that it took.
func changeFacts(change *timeline.Change) []Fact {
	point := Fact{
		Span: timeline.Between(change.At, change.At), Track: Points, State: cmp.Or(changeStates[change.Kind], Edited),
		Basis: timeline.Observed, Count: 1, source: change,
	}
	if !change.After.IsZero() {
		point.Basis = timeline.Inferred
	}
	rollout := change.Rollout
	if rollout == nil {
		return []Fact{point}
	}
	point.Basis = cmp.Or(rollout.Basis, point.Basis)
	course := point
	course.Track, course.Echo = Strip, true
	switch {
	case rollout.Outcome == timeline.RolloutUnfinished:
		course.Span = timeline.Since(rollout.At)
	case !rollout.EndedAt.IsZero():
		course.Span = timeline.Between(rollout.At, rollout.EndedAt)
	default:
		return []Fact{point}
	}
	return []Fact{point, course}
}

func changeLabels(change *timeline.Change) []string {
	rollout := change.Rollout
	switch {
	case rollout != nil && rollout.Rollback:
		return []string{change.Subject.Name + " rolled back", "rollback"}
	case rollout != nil:
		return []string{change.Subject.Name + " " + rollout.Label(), rollout.Label()}
	}
	return []string{change.Text, change.Subject.Kind + " " + change.Subject.Name, change.Subject.Name}
}

// DescribeChange says what was changed and, of a rollout, how it ended.
func DescribeChange(change *timeline.Change, clock Clock) string {
	text := change.Text + "."
	if !change.After.IsZero() {
		text += " That was not seen as it happened, but was after " + clock.Time(change.After) + "."
	}
	if change.Rollout != nil {
		text = strings.TrimSpace(text + " " + DescribeOutcome(change.Rollout))
	}
	return text
}

// DescribeOutcome says how a rollout ended, or nothing if that is not known.
func DescribeOutcome(rollout *timeline.Rollout) string {
	took := timeline.Duration(rollout.EndedAt.Sub(rollout.At))
	switch rollout.Outcome {
	case timeline.RolloutComplete:
		if rollout.EndedAt.IsZero() {
			return "It completed."
		}
		return "It completed in " + took + "."
	case timeline.RolloutUndone:
		return "It was rolled back after " + took + "."
	case timeline.RolloutSuperseded:
		return "Another rollout replaced it after " + took + ", before it had completed."
	case timeline.RolloutUnfinished:
		return "It has not completed."
	}
	return ""
}

func (f *Fact) isChange() bool {
	_, ok := f.source.(*timeline.Change)
	return ok
}
