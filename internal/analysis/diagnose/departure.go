package diagnose

import "podline/internal/analysis/timeline"

// departureFinding is the finding that evicted and preempted share.
func departureFinding(p pod, severity Severity, fix, lead string) *Finding {
	d := p.Departure
	return &Finding{
		Severity: severity,
		Summary:  prose(lead, reporting("Kubernetes", d.Message)),
		Fix:      fix,
		Evidence: []timeline.Evidence{p.evidence(timeline.ShutdownLane, d.At, prose("The pod "+d.Reason.Phrase()+".", d.Detail))},
		Episodes: instant(d.At),
	}
}
