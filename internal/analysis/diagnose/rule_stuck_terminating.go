package diagnose

import (
	"slices"

	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "stuck-terminating",
	Title: "The pod does not go away",
	Doc: `A deleted pod stays in the API until the kubelet confirms that its containers have stopped and its volumes are released, and until every finalizer has been removed. This one has outlasted its grace period by more than a minute.

A StatefulSet makes no replacement meanwhile. A forced delete only removes the record: if the node is merely cut off, the old container may go on running beside the new one.`,

	Reasons:     []string{"finalizer", "runtime", "node"},
	rank:        removalRank,
	explains:    podLingers,
	follows:     []string{"node-lost", "node-restarted"},
	fromOutside: true,
	checks:      []check{on(findStuckTerminating)},
})

func findStuckTerminating(p pod) *Finding {
	overdue, stuck := p.overdue()
	if !stuck {
		return nil
	}
	f := &Finding{
		Severity: Warning,
		Evidence: []timeline.Evidence{p.evidence(timeline.ShutdownLane, overdue.From, "Its grace period ended.")},
		Episodes: timeline.Spans{overdue},
	}
	running := slices.ContainsFunc(p.containers, func(c container) bool { return len(c.Runs) > 0 && last(c.Runs).Open })
	refusals, finalizers := p.eventsFor("FailedKillPod"), p.Deletion().Finalizers
	var why, more string
	switch {
	case p.nodeWasLost(overdue):
		f.Reason, f.suspects = "node", p.onItsNode()
		why = p.nodeName() + " is not there to confirm that it has stopped"
		f.Fix = "Bring the node back. If the machine is known to be off, delete the node, and its pods go with it."
	case len(refusals) > 0:
		f.Reason, f.Evidence = "runtime", append(f.Evidence, p.Cite(last(refusals)))
		why, more = "the runtime fails to stop it", reporting("The kubelet", gist(last(refusals).Message))
		f.Fix = "Look at the container runtime and the network plugin on " + p.nodeName() + "."
	case len(finalizers) > 0 && !running:
		f.Reason, why = "finalizer", "finalizer "+list(finalizers)+" holds it"
		f.Fix = "Look at the controller that owns the finalizer. If that is gone for good, remove the finalizer with " +
			command(p.Namespace, "edit pod %s", shellWord(p.Name, "POD")) + ", which skips its clean-up."
	default:
		more = when(running, "A container still reads Running, so the kubelet has not confirmed that it stopped.")
		f.Fix = "Look at the kubelet, the runtime and the volumes on " + p.nodeName() + ", and at the pod's `metadata.finalizers`."
	}
	lead := sentence("The deleted pod %s its grace period%s%s", either(overdue.Open, "has outlasted", "outlasted"),
		p.measured("by", overdue), when(why != "", ", because "+why))
	f.Summary = prose(lead, more)
	return f
}
