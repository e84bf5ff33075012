package diagnose

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/analysis/lastwords"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A pod is steady if it has been ready for a while, and has not failed for longer still.
const (
	steadyReady = 90 * time.Second
	steadyCalm  = 10 * time.Minute
)

// An Onset is the moment at which a pod began to fail with no cause of its own.
type Onset struct {
	At       time.Time `json:"at"`
	Pod      Subject   `json:"pod"`
	Workload Subject   `json:"workload"` // the pod itself if it has none

	LostNode  string `json:"lostNode,omitempty"` // its node, if that went first
	Service   string `json:"service,omitempty"`  // one that it left
	Restarted bool   `json:"restarted,omitempty"`

	// Ongoing is set while it is still failing.
	Ongoing bool `json:"ongoing,omitempty"`

	// Reason is that of its crash. Dependency is the address that it could not reach; it may come from a log, and is never shown.
	Reason     string `json:"reason,omitempty"`
	Dependency string `json:"dependency,omitempty"`
}

// sharedReasons are those of a crash for want of something that others may use too.
var sharedReasons = []string{lastwords.DNS, lastwords.CannotConnect, lastwords.Credentials, lastwords.TooManyConnections}

// Onsets returns the times at which a pod began to fail in a way that others may share.
func (j *Judge) Onsets(about Subject) []Onset {
	p, isPod := j.world.Find(about.Cluster, about.Ref).(*timeline.Pod)
	if !isPod {
		return nil
	}
	restarts := restartsOf(p)
	times := steadyUntil(p, restarts)
	findings := j.failuresOf(p)
	for _, f := range findings {
		if len(times) == 0 && slices.Contains(sharedReasons, f.Reason) && f.ReadsLogs() {
			times = append(times, j.podCase(p).onsetOf(f))
		}
	}
	var onsets []Onset
	for _, at := range times {
		onset := onsetAt(j.world, p, at, restarts)
		soon := timeline.Between(at, at).Widened(slack, onsetWindow)
		during := filter(findings, func(f Finding) bool { return f.Episodes.Overlaps(soon) })
		aloneInItsWorkload := onset.LostNode == "" && j.podCase(p).steadyTwin(soon.Widened(0, onsetWindow)) != nil
		if aloneInItsWorkload || slices.ContainsFunc(during, isOwnCause) {
			continue
		}
		for _, f := range during {
			onset.Reason = cmp.Or(onset.Reason, when(f.ReadsLogs(), f.Reason))
			onset.Dependency = cmp.Or(onset.Dependency, f.dependency)
			onset.Ongoing = onset.Ongoing || f.Ongoing()
		}
		onsets = append(onsets, onset)
	}
	return onsets
}

// onsetOf returns when a failure began. What a snapshot shows as going on has in common only that it does so now.
func (p pod) onsetOf(f Finding) time.Time {
	if f.Ongoing() && p.reader.hidesBeginnings() {
		return p.now
	}
	return f.Extent().From
}

// isOwnCause reports whether a finding lays the failure at its own pod's door.
func isOwnCause(f Finding) bool {
	rule := ruleOf(f.Code)
	return rule.ownCause || (rule.ReadsLogs && f.Reason != "" && !slices.Contains(sharedReasons, f.Reason) && f.Reason != lastwords.Panic)
}

func restartsOf(p *timeline.Pod) timeline.Spans {
	var ended []timeline.Span
	for _, c := range p.Containers {
		for _, run := range c.Runs {
			if run.Troubled() && !run.EndedAt.IsZero() && c.Kind != observation.EphemeralContainer {
				ended = append(ended, timeline.Between(run.EndedAt, run.EndedAt))
			}
		}
	}
	return timeline.Unite(ended, 0)
}

// steadyUntil returns the times at which the pod went from steady to failing.
func steadyUntil(p *timeline.Pod, restarts timeline.Spans) []time.Time {
	ready, failures := p.Ready(), slices.Clone(restarts)
	for i, span := range ready {
		leaving := p.Departure != nil && p.Departure.Reason != timeline.NodeLoss && !p.Departure.At.After(span.To.Add(slack))
		// A restarted kubelet resets readiness for a moment.
		brief := i+1 < len(ready) && ready[i+1].From.Sub(span.To) < blip
		if !span.Open && !leaving && !brief {
			failures = append(failures, timeline.Between(span.To, span.To))
		}
	}
	var times []time.Time
	for _, trouble := range timeline.Unite(failures, steadyCalm) {
		if ready.Covers(timeline.Between(trouble.From.Add(-steadyReady), trouble.From.Add(-slack))) {
			times = append(times, trouble.From)
		}
	}
	return times
}

func onsetAt(t *timeline.Timeline, p *timeline.Pod, at time.Time, restarts timeline.Spans) Onset {
	onset := Onset{At: at, Pod: SubjectOf(&p.Object), Workload: SubjectOf(&p.Object)}
	if p.Workload != nil {
		onset.Workload = Subject{Cluster: p.Cluster, Ref: *p.Workload}
	}
	around := timeline.Between(at, at).Widened(slack, slack)
	if node := t.Node(p); node != nil && node.Lost().Overlaps(around) {
		onset.LostNode = p.Node
	}
	for _, e := range p.Endpoints {
		if e.Serving() && !e.Open && around.Contains(e.To) {
			onset.Service = e.Service
		}
	}
	onset.Restarted = restarts.Overlaps(around.Widened(0, onsetWindow))
	return onset
}
