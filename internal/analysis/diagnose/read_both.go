package diagnose

import (
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

// What is here is read the same way from watched history and from a snapshot.

// nodeLoss returns when the pod's node was lost, from the node or else from the marks that leaves on a pod.
func (p pod) nodeLoss(counts func(lost timeline.Span) bool) stretch {
	if node := p.world.Node(p.Pod); node != nil && len(node.Conditions) > 0 {
		var lost timeline.Spans = pick.Where(node.Lost(), func(span timeline.Span) bool {
			d := p.Departure
			hadLeft := d != nil && d.Reason != timeline.NodeLoss && (d.At.Before(span.From) || d.Reason == timeline.ShutDown)
			// A pod on the host's network stays ready on a node whose network plugin is not.
			stayedReady := !p.statusWasStale(span) && span.Open && isReadyNow(p.Pod)
			return span.Overlaps(p.Life) && !hadLeft && !stayedReady && counts(span)
		})
		if !p.Life.Open {
			lost = lost.Within(timeline.Spans{p.Life})
		}
		if len(lost) > 0 {
			return stretch{lost, p.evidence(timeline.NodeLane, last(lost).From, "The node's Ready condition stopped being True.")}
		}
	}
	if events := p.eventsFor("NodeNotReady"); len(events) > 0 && (p.Departure == nil || p.Departure.Reason != timeline.ShutDown) {
		return stretch{episodesOf(events), p.Cite(last(events))}
	}
	// Unknown is also the reason of containers that a reboot has ended, and those are not ready.
	if row, ok := p.listedAs("NodeLost", "Unknown"); ok && (row.Status == "NodeLost" || row.ReadyContainers > 0) {
		return stretch{instant(row.At), p.citeListing(row)}
	}
	if d := p.Departure; d != nil && d.Reason == timeline.NodeLoss {
		return stretch{instant(d.At), p.evidence(timeline.ShutdownLane, d.At, prose("The pod was removed with its node.", d.Detail))}
	}
	return stretch{}
}

// gateCondition returns when the Ready condition blamed a readiness gate for long.
func (p pod) gateCondition() stretch {
	held := pick.Where(p.Conditions, func(c timeline.Condition) bool {
		return c.Type == timeline.ReadyCondition && c.Reason == "ReadinessGatesNotReady" && p.lasted(c.Span, usualWait)
	})
	if len(held) == 0 {
		return stretch{}
	}
	text := prose("Ready is False: ReadinessGatesNotReady.", last(held).Message)
	return stretch{timeline.Extents(held, nil), p.evidence(timeline.ReadyLane, last(held).From, text)}
}

// listingServices returns the Services that ever listed the pod.
func (p pod) listingServices() []*timeline.Service {
	var services []*timeline.Service
	for _, name := range p.Services() {
		if s := p.world.Service(p.Pod, name); s != nil {
			services = append(services, s)
		}
	}
	return services
}

// publishing returns those of the Services that list a pod whether or not it is ready.
func publishing(services []*timeline.Service) []*timeline.Service {
	return pick.Where(services, func(s *timeline.Service) bool {
		return s.Spec != nil && s.Spec.PublishNotReady != nil && *s.Spec.PublishNotReady
	})
}
