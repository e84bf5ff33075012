package document

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Pod returns the pod with the UID, or nil.
func (d *Document) Pod(uid string) *timeline.Pod {
	if i := slices.IndexFunc(d.Pods, func(p *timeline.Pod) bool { return p.UID == uid }); i >= 0 {
		return d.Pods[i]
	}
	return nil
}

// Extent returns the time in which the document has something to show.
func (d *Document) Extent() timeline.Span {
	var spans []timeline.Span
	for _, p := range d.Pods {
		spans = append(spans, p.Life)
	}
	// A workload or Service can fail before its first pod, and after its last.
	for _, f := range d.Findings {
		if len(d.Pods) == 0 || (f.IsFailure() && !d.IsOnlyPods() && f.Subject.Kind != observation.PodKind && !d.Snapshot) {
			spans = append(spans, f.Extent())
		}
	}
	all := timeline.Unite(spans, 0)
	if len(all) == 0 {
		return timeline.Between(d.Now.Add(-time.Hour), d.Now)
	}
	return timeline.Between(all[0].From, all[len(all)-1].End(d.Now))
}

// Window returns the range to draw: the one asked for, and where that is not
// bounded, the time of the trouble or else of the subjects' lives.
func (d *Document) Window() timeline.Span {
	window := d.Extent()
	if d.From.IsZero() && d.To.IsZero() {
		window = d.focus(window)
	}
	// Room at the ends keeps the first and last marks whole.
	margin := max(window.Length(d.Now)/60, time.Second)
	if window.Length(d.Now) == 0 {
		margin = 30 * time.Second
	}
	window = window.Widened(margin, margin)
	if !d.From.IsZero() {
		window.From = d.From
	}
	if !d.To.IsZero() {
		window.To = d.To
	}
	if !window.To.After(window.From) {
		if d.To.IsZero() {
			return timeline.Between(window.From, window.From.Add(time.Hour))
		}
		window.From = window.To.Add(-time.Hour)
	}
	return window
}

// focus narrows a long life to the leading finding's last episode, or to its last day.
func (d *Document) focus(life timeline.Span) timeline.Span {
	const longest = 24 * time.Hour
	if lead := d.Lead(); lead != nil && lead.Severity != diagnose.Info && !d.Snapshot {
		episode := lead.Episodes[len(lead.Episodes)-1]
		length := episode.Length(d.Now)
		// An instant, such as one restart, means little without the minutes around it.
		margin := max(length/2, 20*time.Second)
		if length == 0 {
			margin = 10 * time.Minute
		}
		around := timeline.Between(episode.From, episode.End(d.Now)).Widened(margin, margin)
		if within := (timeline.Spans{around}).Within(timeline.Spans{life}); len(within) == 1 && within[0].Length(d.Now) < life.Length(d.Now)/3 {
			return within[0]
		}
		return life
	}
	if life.Length(d.Now) > longest && !d.Snapshot {
		life.From = life.To.Add(-longest)
	}
	return life
}

// Title names the document by its subject and, if something is wrong, by what.
func (d *Document) Title() string {
	name := "Timeline"
	switch {
	case len(d.Subjects) > 0:
		name = cmp.Or(d.Subjects[0].Name, d.Subjects[0].Namespace, name)
	case len(d.Pods) == 1:
		name = cmp.Or(d.Pods[0].Name, name)
	case len(d.Findings) > 0:
		name = cmp.Or(d.Findings[0].Subject.Name, name)
	}
	lead := d.Lead()
	if lead == nil {
		return name
	}
	// The lead may be about something else, which "it" would not name.
	c := d.cast()
	own := slices.IndexFunc(d.Findings, func(f diagnose.Finding) bool { return f.IsFailure() && c.isOwn(&story.Episode{Finding: f}) })
	if root := story.HomeOf(lead).Name; own > 0 && root != "" && root != name {
		return name + ": " + d.Findings[own].Title() + ", because of " + root
	}
	return name + ": " + lead.Title()
}
