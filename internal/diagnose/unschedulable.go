package diagnose

import (
	"podline/internal/timeline"
)

var unschedulable = &Rule{
	Code:  "unschedulable",
	Title: "No node will take it",
	Doc: `The scheduler found no node for the pod, so it is Pending. Its message counts the nodes that each constraint ruled out: free CPU and memory against the pod's requests, taints, affinity, or a volume's zone.

A short wait, as for an autoscaler's new node, is {info}.`,
	pod: func(p pod) *Finding {
		var b blockage
		for _, c := range p.Conditions {
			if c.Type == timeline.ScheduledCondition && !c.Holds() && (c.Reason == "Unschedulable" || c.Reason == "") {
				b.spans, b.message = append(b.spans, c.Span), c.Message
				b.evidence = []timeline.Evidence{p.evidence(timeline.ReadyLane, c.From, prose("PodScheduled is False.", c.Message))}
			}
		}
		refusals := p.eventsFor("FailedScheduling")
		if len(refusals) > 0 && p.Node == "" && len(p.eventsFor("Scheduled")) == 0 && !p.reachedContainersAfter(last(refusals)) {
			b.addEvents(p, refusals)
		}
		return b.finding(p, "Add a node that fits, or loosen what the message names: requests, tolerations, affinity or the volume claim.",
			sentence("No node would take the pod%s", b.lasting(p)), saying("The scheduler", b.message))
	},
}
