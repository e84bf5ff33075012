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

// twinsWellAfter returns the twins that stayed ready for longer than their probes take to notice a shared fault.
func (p pod) twinsWellAfter(t time.Time) []*timeline.Pod {
	soon := timeline.Between(t, slices.MinFunc([]time.Time{t.Add(Together), p.now}, time.Time.Compare))
	well := pick.Where(p.siblings(), func(twin *timeline.Pod) bool { return p.isTwin(twin) && p.stayedReady(twin, soon) })
	if len(well) == 0 || !p.lasted(timeline.Since(t), blip) {
		return nil
	}
	return well
}

// stayedReady reports whether a twin was ready throughout a span. One that is told to stop
// has not failed, so it counts until then, if its probes had had the time to notice a fault.
func (p pod) stayedReady(twin *timeline.Pod, span timeline.Span) bool {
	until := span.End(p.now)
	if left := twin.Departure; left != nil && left.At.Before(until) && left.At.Sub(span.From) >= blip {
		until = left.At.Add(-slack)
	}
	return twin.Ready().Covers(timeline.Between(span.From, until)) || (p.reader.hidesBeginnings() && isReadyNow(twin))
}
