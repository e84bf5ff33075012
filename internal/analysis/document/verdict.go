package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A Verdict says whether what a document is about was well, in its range.
type Verdict struct {
	State State `json:"state"`

	// Summary is one sentence: what fails, what is not known, or what was checked.
	Summary string `json:"summary"`

	// Ended is set if something failed, and nothing still does at the end of the range.
	Ended bool `json:"ended,omitempty"`
}

// State is one of the three verdicts.
type State string

// The states.
const (
	Failing State = "failing"
	Unknown State = "unknown"
	Healthy State = "healthy"
)

// Name returns the state as pages and exports say it.
func (s State) Name() string {
	return map[State]string{Failing: "Failing", Unknown: "Not known", Healthy: "Healthy"}[s]
}

// judge gives the verdict. That no rule fired proves nothing, so health has to be shown.
// Whatever is failing has a finding, if only one that says that it is unexplained.
func (d *Document) judge(own []*story.Episode) Verdict {
	if d.From.After(d.Now) {
		return Verdict{State: Unknown, Summary: "This range lies after the last moment that was recorded."}
	}
	if slices.ContainsFunc(own, (*story.Episode).IsFailure) {
		verdict := failing(d.Findings[slices.IndexFunc(d.Findings, func(f diagnose.Finding) bool { return f.IsFailure() })])
		verdict.Ended = !slices.ContainsFunc(own, func(e *story.Episode) bool { return e.IsFailure() && HoldsAt(e.Span(), d.end()) })
		return verdict
	}
	if reason := d.whyUnjudged(); reason != "" {
		return Verdict{State: Unknown, Summary: reason}
	}
	if verdict := d.judgeObjects(); verdict.State != "" {
		return verdict
	}
	if reason := cmp.Or(d.whyEmpty(), d.whyUnshown(), d.whyUnwatched()); reason != "" {
		return Verdict{State: Unknown, Summary: reason}
	}
	if d.Unjudged > 0 {
		return Verdict{State: Unknown, Summary: "Its pods look well, but the input also holds " + timeline.Plural(d.Unjudged, "error") + " that Podline cannot judge."}
	}
	return Verdict{State: Healthy, Summary: d.whatWasChecked()}
}

func failing(lead diagnose.Finding) Verdict {
	lead.HideProgramText()
	return Verdict{State: Failing, Summary: lead.Headline()}
}

// HoldsAt reports whether something still went on at a time.
func HoldsAt(span timeline.Span, t time.Time) bool {
	return !span.From.After(t) && (span.Open || span.To.After(t))
}

func (d *Document) whyEmpty() string {
	switch {
	case len(d.Pods) > 0:
		return ""
	case d.Snapshot:
		return "The input shows no pod, so it cannot show that anything is well."
	case len(d.Gaps) > 0 && d.unwatched(nil).Covers(timeline.Between(d.From, d.end())):
		return "This range was not watched: " + strings.TrimSuffix(d.Gaps[len(d.Gaps)-1].Reason, ".") + "."
	}
	return "No pod was recorded in this range."
}

// whyUnshown finds the pods of which too little is known, or that have yet to become ready.
func (d *Document) whyUnshown() string {
	var unshown, unready int
	for _, p := range d.Pods {
		ready, known := d.readyAtEnd(p)
		switch {
		case !d.isPresent(p):
		case !known:
			unshown++
		case !ready:
			unready++
		}
	}
	undecided := slices.IndexFunc(d.Findings, func(f diagnose.Finding) bool { return f.IsUndecided() })
	switch {
	case undecided >= 0:
		return d.Findings[undecided].Headline()
	case unshown > 0:
		return "The input does not show whether " + d.some(unshown) + " ready."
	case unready > 0 && unready == d.present():
		return d.whyNoneIsReady()
	}
	return ""
}

func (d *Document) whyNoneIsReady() string {
	isNow := d.end().Equal(d.Now) // a status is the last that was seen
	for _, p := range d.Pods {
		switch {
		case !isNow || !d.isPresent(p):
		case p.Status == timeline.GatedStatus:
			return "Pod " + p.Name + " is held back by a scheduling gate, until a controller removes that."
		case p.Status == timeline.PartlyDoneStatus && p.RunsToCompletion():
			return "Pod " + p.Name + " has not completed: one of its containers has finished, and another still runs."
		}
	}
	return "No pod is ready, but not yet for longer than a start takes."
}

func (d *Document) some(n int) string {
	switch {
	case len(d.Pods) == 1:
		return "the pod is"
	case n == 1:
		return "one of the pods is"
	}
	return timeline.Number(n) + " of the pods are"
}

// whyUnwatched allows for a short gap, such as a restart of Podline, which the verdict then mentions.
func (d *Document) whyUnwatched() string {
	var lived, missed time.Duration
	for _, p := range d.Pods {
		if p.Snapshot {
			continue
		}
		life := timeline.Spans{p.Life}.Within(timeline.Spans{timeline.Between(d.From, d.end())})
		if p.Life.Open && !p.AsOf.IsZero() && d.end().Sub(p.AsOf) > time.Minute {
			return "Contact with the cluster was lost " + timeline.Duration(d.end().Sub(p.AsOf)) + " before the end of this range."
		}
		gaps := life.Within(d.unwatched(p))
		// The time before the recording began is drawn as a gap, and is no lapse in it.
		if len(gaps) > 0 && d.From.IsZero() && !gaps[0].From.After(life[0].From) && !gaps.Covers(life[0]) {
			life, gaps = life.Without(gaps[:1]), gaps[1:]
		}
		lived, missed = lived+life.Length(d.Now), missed+gaps.Length(d.Now)
	}
	switch {
	case missed > 0 && missed >= lived:
		return "This range was not watched."
	case MissedTooMuch(lived, missed):
		return fmt.Sprintf("Nothing failed while it was watched, but %d%% of this time was not.", 100*missed.Milliseconds()/lived.Milliseconds())
	}
	return ""
}

// unwatched returns when changes to a pod were missed, or to any pod if it is nil.
func (d *Document) unwatched(p *timeline.Pod) timeline.Spans {
	return timeline.Extents(d.Gaps, func(gap timeline.Gap) bool {
		if p == nil {
			return slices.Contains(gap.Resources, observation.PodsResource)
		}
		return gap.Hides(observation.PodsResource, p)
	})
}

func (d *Document) whatWasChecked() string {
	var ready, finished, restarts int
	for _, p := range d.Pods {
		if isReady, _ := d.readyAtEnd(p); isReady && d.isPresent(p) {
			ready++
		}
		if p.Succeeded() && !d.isPresent(p) {
			finished++
		}
		restarts += d.restartsInRange(p)
	}
	var checked []string
	if present := d.present(); present > 0 {
		checked = append(checked, timeline.Number(ready)+" of "+timeline.Number(present)+" ready")
	}
	if finished > 0 {
		checked = append(checked, timeline.Plural(finished, "pod")+" succeeded")
	}
	if len(checked) == 0 {
		checked = append(checked, timeline.Plural(len(d.Pods), "pod")+" ran and left in the ordinary way")
	}
	if restarts == 0 {
		return strings.Join(checked, ", ") + ", no restarts."
	}
	return strings.Join(checked, ", ") + ", " + timeline.Plural(restarts, "earlier restart") + "."
}

func (d *Document) restartsInRange(p *timeline.Pod) int {
	if d.From.IsZero() && d.To.IsZero() {
		return p.Restarts()
	}
	restarts := 0
	for _, c := range p.Containers {
		for _, run := range c.Runs {
			if run.Number != nil && *run.Number > 0 && d.Span().Contains(run.StartedAt) {
				restarts++
			}
		}
	}
	return restarts
}

// end returns the last moment of the range that has come.
func (d *Document) end() time.Time {
	if d.To.IsZero() || d.To.After(d.Now) {
		return d.Now
	}
	return d.To
}

// isPresent reports whether the pod was meant to run at the end of the range.
func (d *Document) isPresent(p *timeline.Pod) bool {
	left := p.Departure != nil && !p.Departure.At.After(d.end())
	return !left && p.Status != "Completed" && (p.Life.Open || p.Life.To.After(d.end()))
}

func (d *Document) present() int {
	n := 0
	for _, p := range d.Pods {
		if d.isPresent(p) {
			n++
		}
	}
	return n
}

func (d *Document) readyAtEnd(p *timeline.Pod) (ready, known bool) {
	if _, reported := p.LastCondition(timeline.ReadyCondition); reported {
		return p.Ready().Overlaps(timeline.Between(d.end(), d.end())), true
	}
	if n := len(p.Listings); n > 0 {
		row := p.Listings[n-1]
		return row.ReadyContainers == row.Containers, row.Status == "Running" || row.ReadyContainers == 0
	}
	return false, p.Phase == "Pending"
}

// MissedTooMuch reports whether so much of some time was not watched that it cannot be called healthy.
func MissedTooMuch(lived, missed time.Duration) bool { return missed > lived/10 }
