package diagnose

import (
	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "not-ready-published",
	Title: "A Service sends traffic to an unready pod",
	Doc: `A Service with {publishNotReadyAddresses: true} lists every pod that it selects as ready, whatever their probes say.

That is meant for a headless Service through which the peers of a StatefulSet find each other before they are ready; there this is {info}. On a Service that takes client traffic it turns readiness probes off.`,

	Advice: true,
	rank:   readinessRank,
	checks: []check{on(findNotReadyPublished)},
})

func findNotReadyPublished(p pod) *Finding {
	for _, exposure := range p.exposures {
		s, exposed := exposure.service, exposure.spans
		if len(exposed) == 0 {
			continue
		}
		f := &Finding{
			Severity: Warning,
			Summary: prose(
				sentence("Service %s sends traffic to this pod while it is not ready", s.Name),
				"The Service sets `publishNotReadyAddresses`, so readiness has no effect on it.",
			),
			Fix: "Remove `publishNotReadyAddresses` from the Service. " +
				"If peers need it to find each other, give them a headless Service of their own.",
			Evidence: []timeline.Evidence{p.evidence(timeline.ServiceLane(s.Name), last(exposed).From, "It is listed as ready, and is not.")},
			Episodes: timeline.Unite(exposed, episodeBreak),
		}
		if s.Spec.Headless {
			f.Fix = "Nothing, if only its peers use this Service. Give clients another, without `publishNotReadyAddresses`."
		}
		brief := exposed.Length(p.now) < usualStart && !p.lasted(last(exposed), usualStart)
		if s.Spec.Headless || brief {
			f.Severity = Info
		}
		return f
	}
	return nil
}
