package diagnose

import (
	"cmp"

	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "service-wrong-port",
	Title: "The Service leads to the wrong port",
	Doc: `A Service sends traffic to its {targetPort} on each ready pod, and nothing checks that anything listens there. Its endpoints look well while every connection is refused.

Podline compares the target with the ports that the pods declare or are probed on. Declaring a port is optional, so a number that differs is {info} until something fails to connect. It is a warning at once if an edit replaced a target that matched, or if running pods declare just one port for their clients. A target that is a name must be declared, or the pod is left out of the Service.`,

	Reasons:  []string{"port", "protocol"},
	rank:     serviceRank,
	explains: noEndpoint,
	follows:  []string{"change-broke"},
	dormant:  true,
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
		f.Fix = wrong.fix(editCommand(s.Namespace, "service", s.Name))
		if _, ok := wrong.sameNumber(); ok {
			f.Reason = "protocol"
		}
		if !wrong.matters() {
			f.Severity = Info
			f.Summary = prose(f.Summary, either(wrong.othersMatch, "Its other ports match, so this one", "Declaring a port is optional, so it")+
				" may only be undeclared.")
		}
		reports = append(reports, s.report(f))
	}
	return reports
}

// fix never names a port that only a probe tells of, which may serve nothing but health checks.
func (w wrongPort) fix(edit string) string {
	change := "its `targetPort` to the port that the program listens on"
	same, otherProtocol := w.sameNumber()
	switch {
	case otherProtocol:
		change = "the port's `protocol` to " + cmp.Or(same.protocol, "TCP")
	case w.before != "":
		return "Set its `targetPort` back to " + w.before + " with " + edit + "."
	case w.matters() && len(w.declared()) == 1:
		change = "its `targetPort` to " + w.declared()[0].String()
	}
	if w.target.name != "" && w.matters() {
		return "Set " + change + " with " + edit + "."
	}
	return "If the program listens on " + w.target.String() + ", nothing is wrong, and declaring that port says so. " +
		"If connections are refused, set " + change + " with " + edit + "."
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
