package diagnose

import (
	"slices"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// markOnsets notes which of a subject's failures began out of the blue, with no cause of their own.
func (j *Judge) markOnsets(object timeline.Subject, episodes []*Episode) {
	if !slices.ContainsFunc(episodes, (*Episode).CanBeCause) {
		return
	}
	switch o := object.(type) {
	case *timeline.Pod:
		j.podCase(o).markOnsets(episodes)
	case *timeline.Service:
		serving := timeline.Extents(o.Levels, func(level timeline.Level) bool { return level.Ready > 0 })
		for _, e := range episodes {
			lostToItsPods := slices.ContainsFunc(o.Pods(), func(p *timeline.Pod) bool { return wentUnready(p, e.Span().From) })
			if e.Code == OutageCode && e.IsFailure() && wasSteady(serving, e.Span().From) && lostToItsPods {
				e.Clues.Onset, e.Clues.Left = e.Span().From, o.Name
			}
		}
	}
}

func wentUnready(p *timeline.Pod, at time.Time) bool {
	near := instant(at)[0].Widened(blip, slack)
	stayed := p.Departure == nil || p.Departure.At.After(near.To)
	return stayed && slices.ContainsFunc(p.Ready(), func(ready timeline.Span) bool { return !ready.Open && near.Contains(ready.To) })
}

func (p pod) markOnsets(episodes []*Episode) {
	onsets := p.onsets()
	for _, e := range episodes {
		if !e.CanBeCause() {
			continue
		}
		at := p.onsetOf(e, onsets)
		soon := instant(at)[0].Widened(slack, Together)
		hasOwnCause := slices.ContainsFunc(episodes, func(other *Episode) bool {
			return other.IsFailure() && other.HasOwnCause() && other.Span().Overlaps(soon)
		})
		if !at.IsZero() && !hasOwnCause && p.steadyTwin(soon.Widened(0, Together)) == nil {
			e.Clues.Onset, e.Clues.Left = at, p.serviceLeftAt(at)
		}
	}
}

// onsetOf returns the onset with which an episode began, or zero.
func (p pod) onsetOf(e *Episode, onsets []time.Time) time.Time {
	near := instant(e.Span().From)[0].Widened(Together, Together)
	if i := slices.IndexFunc(onsets, near.Contains); i >= 0 {
		return onsets[i]
	}
	switch {
	case !isShareable(e.Reason):
		return time.Time{}
	case e.Ongoing() && p.reader.hidesBeginnings():
		return p.now // all that a snapshot's failures are known to have in common
	}
	return e.Span().From
}

// isShareable reports whether a failure is for want of something that others may use too.
func isShareable(reason string) bool {
	return messages.IsRemote(reason) || reason == messages.Credentials
}

// onsets returns the times at which the pod went from steady to failing.
func (p pod) onsets() []time.Time {
	var failures []timeline.Span
	for _, c := range p.Containers {
		for _, run := range c.Runs {
			if run.Troubled() && !run.EndedAt.IsZero() && c.Kind != observation.EphemeralContainer {
				failures = append(failures, timeline.Between(run.EndedAt, run.EndedAt))
			}
		}
	}
	ready := p.Ready()
	for i, span := range ready {
		leaving := p.Departure != nil && !p.Departure.At.After(span.To.Add(slack))
		// A restarted kubelet resets readiness for a moment.
		brief := i+1 < len(ready) && ready[i+1].From.Sub(span.To) < blip
		if !span.Open && !leaving && !brief {
			failures = append(failures, timeline.Between(span.To, span.To))
		}
	}
	var times []time.Time
	for _, trouble := range timeline.Unite(failures, steady) {
		if wasSteady(ready, trouble.From) {
			times = append(times, trouble.From)
		}
	}
	return times
}

func wasSteady(well timeline.Spans, until time.Time) bool {
	return well.Covers(timeline.Between(until.Add(-steady), until.Add(-slack)))
}

func (p pod) serviceLeftAt(at time.Time) string {
	for _, e := range p.Endpoints {
		if e.Serving() && !e.Open && e.To.Sub(at).Abs() <= slack {
			return e.Service
		}
	}
	return ""
}
