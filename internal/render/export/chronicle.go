package export

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/render/chart"
)

// An entry is one line of a chronology.
type entry struct {
	at          time.Time
	where, what string
}

// chronicle returns what a postmortem needs of the document, in order. What repeats is told once.
func chronicle(d *document.Document, clock chart.Clock) []entry {
	var entries []entry
	for _, change := range d.AllChanges() {
		entries = append(entries, entry{change.At, change.Subject.Kind + " " + change.Subject.Name, chart.DescribeChange(&change, clock)})
	}
	for _, s := range d.Services {
		entries = append(entries, outageEntries(s, clock)...)
	}
	for _, n := range d.Nodes {
		for _, lost := range n.Lost() {
			what := "It was not ready for " + timeline.Duration(lost.Length(d.Now)) + "."
			entries = append(entries, entry{lost.From, "Node " + n.Name, what})
		}
	}
	for _, p := range d.Pods {
		entries = append(entries, podEntries(p, clock, p.Life.From.Before(d.From))...)
	}
	entries = append(entries, findingEntries(d)...)
	for _, gap := range d.Gaps {
		what := fmt.Sprintf("Not watched for %s: %s.", timeline.Duration(gap.Length(d.Now)), gap.Reason)
		entries = append(entries, entry{gap.From, "Podline", what})
	}
	window := d.Window()
	entries = slices.DeleteFunc(entries, func(e entry) bool { return !window.Contains(e.at) })
	slices.SortStableFunc(entries, func(a, b entry) int { return a.at.Truncate(time.Second).Compare(b.at.Truncate(time.Second)) })
	return slices.Compact(entries)
}

// findingEntries tell of the failures and changes that the document knows only from its findings.
func findingEntries(d *document.Document) []entry {
	var entries []entry
	changes := d.AllChanges()
	for i := range d.Findings {
		f := &d.Findings[i]
		if !f.IsFailure() || isDrawn(d, f.Subject) {
			continue
		}
		where, span := f.Subject.Kind+" "+f.Subject.Name, f.Episodes[len(f.Episodes)-1]
		cited := slices.DeleteFunc(slices.Clone(f.Evidence), func(e timeline.Evidence) bool { return e.Lane != timeline.ChangesLane })
		for _, e := range cited {
			if !slices.ContainsFunc(changes, func(c timeline.Change) bool { return cites(f, e, c) }) {
				entries = append(entries, entry{e.At, where, e.Text})
			}
		}
		entries = append(entries, entry{span.From, where, f.Headline()})
		if !span.Open && span.To.After(span.From) {
			entries = append(entries, entry{span.To, where, "That ended."})
		}
	}
	return entries
}

// isDrawn reports whether the document holds a subject's own history.
func isDrawn(d *document.Document, s diagnose.Subject) bool {
	found := d.Find(s.Cluster, s.Ref)
	if service, isService := found.(*timeline.Service); isService {
		return len(service.Levels) > 0
	}
	return found != nil
}

// fewTimes is how often something may happen and still be told each time.
const fewTimes = 3

func outageEntries(s *timeline.Service, clock chart.Clock) []entry {
	outages := slices.DeleteFunc(slices.Clone(s.Outages), timeline.Outage.IsMeant)
	var entries []entry
	for i, outage := range outages {
		what := fmt.Sprintf("No ready endpoint for %s, because %s.", timeline.Duration(outage.Length(clock.Now)), outage.Cause)
		if i == 1 && len(outages) > fewTimes {
			last := outages[len(outages)-1]
			what = fmt.Sprintf("%s like it followed, the last at %s.", timeline.Plural(len(outages)-1, "outage"), clock.Time(last.From))
			return append(entries, entry{outage.From, "Service " + s.Name, what})
		}
		entries = append(entries, entry{outage.From, "Service " + s.Name, what})
	}
	return entries
}

func podEntries(p *timeline.Pod, clock chart.Clock, beganEarlier bool) []entry {
	var entries []entry
	where := cmp.Or(p.Name, "the pod")
	add := func(at time.Time, what string) { entries = append(entries, entry{at, where, what}) }
	if !p.CreatedAt.IsZero() && !p.Partial {
		add(p.CreatedAt, "The pod was created.")
	}
	for _, c := range p.Containers {
		at := where
		if len(p.Containers) > 1 {
			at += "/" + c.Name
		}
		entries = append(entries, runEntries(c, at, clock, beganEarlier)...)
	}
	for _, service := range p.Services() {
		serving := timeline.Extents(p.Endpoints, func(e timeline.Endpoint) bool { return e.Service == service && e.Serving() })
		for _, span := range serving[:min(len(serving), 1)] {
			add(span.From, "Service "+service+" began to send it traffic.")
		}
		if len(serving) > 0 && !serving[0].Open {
			add(serving[0].To, "Service "+service+" stopped sending it traffic.")
		}
		if n := len(serving); n > 1 && serving[n-1].Open {
			add(serving[n-1].From, "Service "+service+" sent it traffic again, and kept on.")
		}
	}
	if p.Throttling != nil {
		add(p.Throttling.From, "The kubelet began to drop the pod's events, so from here they lag what happened.")
	}
	if p.Departure != nil {
		entries = slices.Insert(entries, 0, entry{p.Departure.At, where, "The pod " + p.Departure.Reason.Phrase() + "."})
	}
	return entries
}

func runEntries(c *timeline.Container, where string, clock chart.Clock, beganEarlier bool) []entry {
	var entries []entry
	if len(c.Runs) > 0 && !c.Runs[0].StartedAt.IsZero() {
		entries = append(entries, entry{c.Runs[0].StartedAt, where, c.Runs[0].Name() + " started."})
	}
	if i := slices.IndexFunc(c.Probes, timeline.ProbeSpan.Failed); i >= 0 && c.Probes[i].Message != "" {
		first := c.Probes[i]
		at := first.To
		if first.Count > 1 {
			at = first.From // a probe that keeps failing is one span, however long
		}
		// A counted span begins at the scrape before it, which may be before the first run did.
		if len(c.Runs) > 0 && at.Before(c.Runs[0].StartedAt) {
			at = c.Runs[0].StartedAt
		}
		what := "The %s probe failed for the first time: %s"
		if beganEarlier {
			what = "The %s probe failed: %s"
		}
		entries = append(entries, entry{at, where, fmt.Sprintf(what, first.Kind, first.Message)})
	}
	ended := slices.DeleteFunc(slices.Clone(c.Runs), func(r timeline.Run) bool { return r.Open })
	for len(ended) > 0 {
		first := ended[0]
		n := slices.IndexFunc(ended, func(r timeline.Run) bool { return r.Cause != first.Cause || (r.Count > 0) != (first.Count > 0) })
		if n < 0 {
			n = len(ended)
		}
		for i, run := range ended[:n] {
			switch {
			case n <= fewTimes || i == 0 || i == n-1:
				entries = append(entries, entry{run.Extent().To, where, run.Describe()})
			case i == 1:
				what := fmt.Sprintf("The next %s ended the same way, the last of them at %s.",
					timeline.Plural(n-2, "run"), clock.Time(ended[n-2].Extent().To))
				entries = append(entries, entry{run.Extent().To, where, what})
			}
		}
		ended = ended[n:]
	}
	if len(c.Backoffs) > 0 {
		total := timeline.Extents(c.Backoffs, nil).Length(clock.Now)
		what := fmt.Sprintf("The kubelet backed off. The container spent %s in %s.",
			timeline.Duration(total), timeline.Plural(len(c.Backoffs), "backoff"))
		entries = append(entries, entry{c.Backoffs[0].From, where, what})
	}
	return entries
}
