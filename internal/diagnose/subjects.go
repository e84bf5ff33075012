package diagnose

import (
	"slices"
	"time"

	"podline/internal/observation"
	"podline/internal/timeline"
)

const (
	// settling is how long starting, scheduling or waiting may take before it is trouble.
	settling = 2 * time.Minute

	// slack allows for times cut to whole seconds, and for the kubelet's delay in acting.
	slack = 2 * time.Second

	// episodeBreak is the calm that ends an episode. It is longer than the longest backoff.
	episodeBreak = 15 * time.Minute

	// maxRelated bounds the size of a finding about thousands of pods.
	maxRelated = 50
)

// pod is what a pod rule is given.
type pod struct {
	*timeline.Pod
	world      *timeline.Timeline
	now        time.Time
	containers []container
}

// container is what a container rule is given.
type container struct {
	*timeline.Container
	pod     pod
	events  []timeline.Event
	endings map[timeline.Cause][]timeline.Run
	probes  map[observation.ProbeKind]*probeHistory
}

func newPod(t *timeline.Timeline, p *timeline.Pod) pod {
	subject := pod{Pod: p, world: t, now: t.Now}
	for _, c := range p.Containers {
		// How a debugging session ends says nothing about the pod.
		if c.Kind != observation.EphemeralContainer {
			subject.containers = append(subject.containers, container{Container: c, events: c.Events()})
		}
	}
	for i := range subject.containers {
		c := &subject.containers[i]
		c.pod, c.endings = subject, byCause(c.Runs)
		c.probes = readProbes(*c)
	}
	return subject
}

// active reports whether the pod is still meant to run.
func (p pod) active() bool { return p.Departure == nil && p.Life.Open }

// listing returns the latest pasted row for the pod.
func (p pod) listing() (timeline.Listing, bool) {
	if len(p.Listings) == 0 {
		return timeline.Listing{}, false
	}
	return p.Listings[len(p.Listings)-1], true
}

// listedAs returns the latest pasted row whose status is one of the given words.
func (p pod) listedAs(words ...string) (timeline.Listing, bool) {
	for _, row := range slices.Backward(p.Listings) {
		if slices.ContainsFunc(words, func(word string) bool { return row.Status == word || row.Status == "Init:"+word }) {
			return row, true
		}
	}
	return timeline.Listing{}, false
}

// readyNow reports whether the pod was ready when last seen, and whether that is known.
func (p pod) readyNow() (ready, known bool) {
	if condition, ok := p.LastCondition(timeline.ReadyCondition); ok {
		return condition.Holds(), true
	}
	row, ok := p.listing()
	return ok && row.ReadyContainers == row.Containers, ok
}

// eventsFor returns the pod's events with any of the reasons.
func (p pod) eventsFor(reasons ...string) []timeline.Event {
	return filter(p.Events, func(e timeline.Event) bool { return slices.Contains(reasons, e.Reason) })
}

// servingSpans returns the times at which some Service sent traffic to the pod.
func servingSpans(p *timeline.Pod) timeline.Spans {
	return timeline.Extents(p.Endpoints, timeline.Endpoint.Serving)
}

func (p pod) evidence(lane timeline.Lane, at time.Time, text string) timeline.Evidence {
	return timeline.Evidence{At: at, Text: text, Pod: p.UID, Lane: lane}
}

func (p pod) citeListing(row timeline.Listing) timeline.Evidence {
	return p.evidence(timeline.ReadyLane, row.At, sentence("kubectl lists it as %d/%d %s", row.ReadyContainers, row.Containers, row.Status))
}

// ongoing returns the span from t, which is open while the pod is active.
func (p pod) ongoing(from time.Time) timeline.Span {
	if p.active() {
		return timeline.Since(from)
	}
	if p.Departure != nil {
		return timeline.Between(from, p.Departure.At)
	}
	return timeline.Between(from, p.Life.To)
}

// title names the container at the start of a sentence.
func (c container) title() string {
	switch {
	case c.Name == "" && len(c.pod.containers) > 1:
		return "One of its containers"
	case c.Name == "":
		return "The container"
	case c.Kind == observation.SidecarContainer:
		return "Sidecar " + c.Name
	case c.Kind == observation.InitContainer:
		return "Init container " + c.Name
	}
	return "Container " + c.Name
}

// lacks reports whether the container is known to have no probe of that kind.
func (c container) lacks(kind observation.ProbeKind) bool {
	return !c.Spec.Partial && c.Spec.Probe(kind) == nil
}

// backingOff reports whether the container was waiting to be restarted when last seen.
func (c container) backingOff() bool {
	if n := len(c.Backoffs); n > 0 && c.Backoffs[n-1].Open {
		return true
	}
	row, ok := c.pod.listing()
	return ok && len(c.pod.containers) == 1 && row.Status == "CrashLoopBackOff"
}

func episodesOf[T interface{ Extent() timeline.Span }](items []T) timeline.Spans {
	return timeline.Unite(timeline.Extents(items, nil), episodeBreak)
}

func instant(t time.Time) timeline.Spans { return timeline.Spans{timeline.Between(t, t)} }

func occurrences(events []timeline.Event) int {
	return timeline.Occurrences(events, func(timeline.Event) bool { return true })
}
