package diagnose

import (
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

// siblings returns the latest pods of its workload.
func (p pod) siblings() []*timeline.Pod {
	w := p.world.Workload(p.Pod)
	if w == nil {
		return nil
	}
	return w.Pods()[max(0, len(w.Pods())-4*maxRelated):]
}

// isTwin reports whether a sibling is another pod of the same template. What fails in only one of them is not the program's fault.
func (p pod) isTwin(sibling *timeline.Pod) bool {
	return sibling != p.Pod && sibling.Revision == p.Revision
}

// readyTwin returns a twin that was ready at some time in the span, or nil.
func (p pod) readyTwin(span timeline.Span) *timeline.Pod {
	for _, twin := range p.siblings() {
		if p.isTwin(twin) && twin.Ready().Overlaps(span) {
			return twin
		}
	}
	return nil
}

// steadyTwin returns a twin that stayed ready throughout the span, or nil.
func (p pod) steadyTwin(span timeline.Span) *timeline.Pod {
	for _, twin := range p.siblings() {
		if p.isTwin(twin) && p.stayedReady(twin, span) {
			return twin
		}
	}
	return nil
}

// twinsWellAfter returns the twins that did not fail as the pod did. They rule out a fault
// that all replicas would share only if one stayed for as long as the slowest probes take.
func (p pod) twinsWellAfter(t time.Time) (well []*timeline.Pod, oneStayed bool) {
	soon := timeline.Between(t, slices.MinFunc([]time.Time{t.Add(Together), p.now}, time.Time.Compare))
	stayed := func(twin *timeline.Pod) bool { return p.stayedReady(twin, soon) }
	well = pick.Where(p.siblings(), func(twin *timeline.Pod) bool { return p.isTwin(twin) && (stayed(twin) || leftReady(twin, t)) })
	if len(well) == 0 || !p.lasted(timeline.Since(t), blip) {
		return nil, false
	}
	return well, slices.ContainsFunc(well, stayed)
}

// stayedReady reports whether a twin was ready throughout a span.
func (p pod) stayedReady(twin *timeline.Pod, span timeline.Span) bool {
	return twin.Ready().Covers(timeline.Between(span.From, span.End(p.now))) || (p.reader.hidesBeginnings() && isReadyNow(twin))
}

// leftReady reports whether a twin was ready from a time until it was told to stop, and for long enough that its probes may have noticed a fault.
func leftReady(twin *timeline.Pod, t time.Time) bool {
	left := twin.Departure
	return left != nil && left.At.Sub(t) >= blip && twin.Ready().Covers(timeline.Between(t, left.At.Add(-slack)))
}
