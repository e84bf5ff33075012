package diagnose

import (
	"time"

	"podline/internal/timeline"
)

var readinessGate = &Rule{
	Code:  "readiness-gate",
	Title: "A readiness gate holds it back",
	Doc: `A pod with {readinessGates} is Ready only when its containers are and each gate's condition is True. Some controller has to set that condition, typically a cloud load balancer's once it has registered the pod.

Until then the pod reads {1/1 Running} and still stays out of its Services, and a rollout waits for it.`,
	pod: func(p pod) *Finding {
		held := filter(p.Conditions, func(c timeline.Condition) bool {
			brief := c.Length(p.now) < settling && (!c.Open || !p.world.Snapshot)
			return c.Type == timeline.ReadyCondition && c.Reason == "ReadinessGatesNotReady" && !brief
		})
		f := &Finding{Severity: Warning, Fix: "Look at the controller that should set the gate's condition, and at its logs. If there is none, remove the gate."}
		if len(held) > 0 {
			f.Episodes = timeline.Extents(held, nil)
			f.Evidence = []timeline.Evidence{p.evidence(timeline.ReadyLane, last(held).From, prose("Ready is False: ReadinessGatesNotReady.", last(held).Message))}
		} else if at, shut := p.gateShutPerPaste(); shut {
			f.Episodes = instant(at)
			f.Evidence = []timeline.Evidence{p.evidence(timeline.ReadyLane, at, "Its containers are ready, and a gate is not.")}
		} else {
			return nil
		}
		gates := "a readiness gate"
		if shut := p.shutGates(); len(shut) > 0 {
			gates = "readiness gate " + list(shut)
		}
		f.Summary = prose(
			sentence("Its containers are ready, but %s keeps the pod unready", gates),
			"It stays out of its Services until a controller sets that condition to True.",
		)
		return f
	},
}

func (p pod) shutGates() []string {
	return filter(p.ReadinessGates, func(gate string) bool {
		condition, _ := p.LastCondition(gate)
		return !condition.Holds()
	})
}

// gateShutPerPaste reads a table's READINESS GATES, or `describe`, which shows no reasons.
func (p pod) gateShutPerPaste() (time.Time, bool) {
	if row, ok := p.listing(); ok && row.OpenGates < row.Gates {
		return row.At, row.ReadyContainers == row.Containers
	}
	containers, _ := p.LastCondition(timeline.ContainersReadyCondition)
	ready, known := p.readyNow()
	return p.now, p.world.Snapshot && containers.Holds() && known && !ready && len(p.shutGates()) > 0
}
