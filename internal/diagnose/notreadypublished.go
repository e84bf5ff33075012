package diagnose

import (
	"slices"

	"podline/internal/timeline"
)

var notReadyPublished = &Rule{
	Code:  "not-ready-published",
	Title: "A Service sends traffic to an unready pod",
	Doc: `A Service with {publishNotReadyAddresses: true} lists every pod that it selects as ready, whatever their probes say.

That is meant for a headless Service through which the peers of a StatefulSet find each other before they are ready; there this is {info}. On a Service that takes client traffic it turns readiness probes off.`,
	pod: func(p pod) *Finding {
		for _, s := range p.publishers() {
			exposed := p.exposedBy(s)
			if len(exposed) == 0 {
				continue
			}
			f := &Finding{
				Severity: Warning,
				Summary: prose(
					sentence("Service %s sends traffic to this pod while it is not ready", s.Name),
					"The Service sets `publishNotReadyAddresses`, so readiness has no effect on it.",
				),
				Fix:      "Remove `publishNotReadyAddresses` from the Service. If peers need it to find each other, give them a headless Service of their own.",
				Evidence: []timeline.Evidence{p.evidence(timeline.ServiceLane(s.Name), last(exposed).From, "It is listed as ready, though the pod is not.")},
				Episodes: timeline.Unite(exposed, episodeBreak),
			}
			if s.Spec.Headless || (exposed.Length(p.now) < settling && !p.world.Snapshot) {
				f.Severity = Info
			}
			return f
		}
		return nil
	},
}

// publishers returns the pod's Services that list it whether or not it is ready.
func (p pod) publishers() []*timeline.Service {
	var services []*timeline.Service
	for _, name := range p.Services() {
		services = append(services, p.world.Service(p.Pod, name))
	}
	if p.world.Snapshot {
		// A paste may show the Service and the pod, but no endpoints.
		services = append(services, filter(p.world.Services, func(s *timeline.Service) bool { return selects(s, p.Namespace, p.Labels) })...)
	}
	return filter(services, func(s *timeline.Service) bool {
		return s != nil && s.Spec != nil && s.Spec.PublishNotReady != nil && *s.Spec.PublishNotReady
	})
}

func (p pod) publishedAsPeer() bool {
	return slices.ContainsFunc(p.publishers(), func(s *timeline.Service) bool { return s.Spec.Headless })
}

// exposedBy returns when the Service listed the pod as ready while it was not.
func (p pod) exposedBy(s *timeline.Service) timeline.Spans {
	if p.world.Snapshot {
		if ready, known := p.readyNow(); known && !ready {
			return instant(p.now)
		}
		return nil
	}
	listed := timeline.Extents(p.Endpoints, func(e timeline.Endpoint) bool { return e.Service == s.Name && e.Serving() })
	return filter(listed.Without(p.Ready()), func(span timeline.Span) bool { return span.Length(p.now) > 5*slack })
}
