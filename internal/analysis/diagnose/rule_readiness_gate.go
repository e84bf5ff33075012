package diagnose

import (
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

var _ = register(&Rule{
	Code:  "readiness-gate",
	Title: "A readiness gate holds it back",
	Doc: `A pod with {readinessGates} is Ready only when its containers are and each gate's condition is True. Some controller has to set that condition, typically a cloud load balancer's once it has registered the pod.

Until then the pod reads {1/1 Running} and still stays out of its Services, and a rollout waits for it.`,

	rank:     readinessRank,
	explains: notUp,
	checks:   []check{on(findReadinessGate)},
})

func findReadinessGate(p pod) *Finding {
	if len(p.gateShut.spans) == 0 {
		return nil
	}
	gates := "a readiness gate"
	if shut := p.shutGates(); len(shut) > 0 {
		gates = "readiness gate " + list(shut)
	}
	return &Finding{
		Severity: Warning,
		Summary: prose(
			sentence("Its containers are ready, but %s keeps the pod unready", gates),
			"It stays out of its Services until a controller sets that condition to True.",
		),
		Fix:      "Look at the controller that should set the gate's condition, and at its logs. If there is none, remove the gate.",
		Evidence: []timeline.Evidence{p.gateShut.evidence},
		Episodes: p.gateShut.spans,
	}
}

func (p pod) shutGates() []string {
	return pick.Where(p.ReadinessGates, func(gate string) bool {
		condition, _ := p.LastCondition(gate)
		return !condition.Holds()
	})
}
