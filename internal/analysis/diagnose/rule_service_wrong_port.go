package diagnose

import (
	"cmp"

	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "service-wrong-port",
	Title: "The Service leads to the wrong port",
	Doc: `A Service sends traffic to its {targetPort} on each ready pod, and nothing checks that anything listens there. Its endpoints look well while every connection is refused.

Podline compares the target with the ports that the pods declare or are probed on. A declared port is only documentation, so this is likely rather than proven, and it is {info} where another of the Service's ports does match. Where the pods declare no port, a probe's port counts only while the probe passes. A target that is a name must be declared, or the pod is left out of the Service.`,

	Reasons:  []string{"port", "protocol"},
	rank:     serviceRank,
	explains: noEndpoint,
	follows:  []string{"change-broke"},
	checks:   []check{onMany(findWrongPorts)},
})

func findWrongPorts(s service) []*Finding {
	var reports []*Finding
	for _, wrong := range s.wrongPorts() {
		f := &Finding{
			Reason:   "port",
			Severity: Warning,
			Basis:    timeline.Inferred,
			Episodes: timeline.Spans{wrong.Span},
			Evidence: shownAt(timeline.EndpointsLane, wrong.From, "Its target is "+wrong.target.String()+"."),
		}
		f.Summary = sentence("Service %s %s traffic to port %s, while its pods %s",
			s.Name, either(wrong.Open, "sends", "sent"), wrong.target, wrong.offer())
		right := "the port that the program listens on"
		if len(wrong.offered) == 1 {
			right = wrong.offered[0].String()
		}
		f.Fix = "Set its `targetPort` to " + right + " with " + editCommand(s.Namespace, "service", s.Name) + "."
		if len(wrong.declared()) == 0 {
			f.Fix += " If the program does listen on " + wrong.target.String() + ", declare that port instead."
		}
		if same, ok := wrong.sameNumber(); ok {
			f.Reason = "protocol"
			f.Fix = "Set the port's `protocol` to " + cmp.Or(same.protocol, "TCP") + " with " + editCommand(s.Namespace, "service", s.Name) + "."
		}
		if wrong.othersMatch {
			f.Severity, f.Summary = Info, prose(f.Summary, "Its other ports match, so this one may only be undeclared.")
		}
		reports = append(reports, s.report(f))
	}
	return reports
}

// offer says what the pods show of their ports.
func (w wrongPort) offer() string {
	declared := cmp.Or(listPorts(w.declared()), "no port")
	if len(w.undeclared) > 0 {
		return "declare " + declared + ", and are probed on " + listPorts(w.undeclared)
	}
	return either(w.probed, "declare and pass probes on ", "declare ") + declared
}

func listPorts(ports []port) string {
	var texts []string
	for _, p := range ports {
		texts = append(texts, p.String())
	}
	return list(texts)
}
