package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// pod is what a pod rule is given.
type pod struct {
	*timeline.Pod
	scene
	*podFacts
	containers []container
}

// container is what a container rule is given.
type container struct {
	*timeline.Container
	*containerFacts
	pod     pod
	events  []timeline.Event
	endings map[timeline.Cause][]timeline.Run
	probes  map[observation.ProbeKind]*probeHistory

	// reportedStart is its startInEvents, which is asked for once for each failed probe.
	reportedStart time.Time
}

// newPod works out, once, all that is known of a pod.
func newPod(p *timeline.Pod, s scene) pod {
	subject := pod{Pod: p, scene: s, podFacts: &podFacts{}}
	for _, c := range p.Containers {
		// How a debugging session ends says nothing about the pod.
		if c.Kind != observation.EphemeralContainer {
			subject.containers = append(subject.containers, container{Container: c, containerFacts: &containerFacts{}, events: c.Events()})
		}
	}
	for i := range subject.containers {
		c := &subject.containers[i]
		c.pod, c.endings = subject, byCause(c.Runs)
		c.reportedStart = c.startInEvents()
		c.probes = readProbes(*c)
		*c.containerFacts = s.reader.readContainer(*c)
	}
	*subject.podFacts = s.reader.readPod(subject)
	return subject
}

// onItsNode names the pod's node as the suspect of a finding.
func (p pod) onItsNode() []Subject {
	if p.Node == "" {
		return nil
	}
	return []Subject{nodeNamed(p.Cluster, p.Node)}
}

func (p pod) nodeName() string { return either(p.Node != "", "node "+p.Node, "its node") }

// active reports whether the pod is still meant to run.
func (p pod) active() bool { return p.Departure == nil && p.Life.Open && !p.window.isPast() }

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
	return inWindow(p.window, withReason(p.Events, reasons...))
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
	if p.window.isPast() {
		return timeline.Between(from, p.window.until)
	}
	if p.Departure != nil {
		return timeline.Between(from, p.Departure.At)
	}
	return timeline.Between(from, p.Life.To)
}

// whileSeen is ongoing, but for a pod that left unwatched. That may have changed long before, so the span ends where the gap began.
func (p pod) whileSeen(from time.Time) timeline.Span {
	span := p.ongoing(from)
	if span.Open || p.reader.hidesBeginnings() {
		return span
	}
	justBefore := span.To.Add(-slack)
	for _, watched := range slices.Backward(p.world.Watched(p.Cluster, p.Namespace)) {
		switch {
		case watched.Contains(justBefore):
			return span
		case watched.From.Before(justBefore):
			return timeline.Between(from, watched.To)
		}
	}
	return span
}

// heldSince returns the time from t for which its last status is known to have stood, and whether that
// is at least so long. A status goes stale on a lost node.
func (p pod) heldSince(t time.Time, least time.Duration) (timeline.Span, bool) {
	known := timeline.Spans{p.whileSeen(t)}
	if node := p.world.Node(p.Pod); node != nil {
		known = known.Without(node.Lost())
	}
	if known.Length(p.now) < least {
		return timeline.Span{}, false
	}
	held := last(known)
	held.From = t
	return held, true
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

// lowerTitle names the container inside a sentence.
func (c container) lowerTitle() string {
	title := c.title()
	return strings.ToLower(title[:1]) + title[1:]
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
