package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

var _ = register(&Rule{
	Code:  "unschedulable",
	Title: "No node will take it",
	Doc: `The scheduler found no node for the pod, so it is Pending. Its message counts the nodes that each constraint ruled out: free CPU and memory against the pod's requests, taints, affinity, or a volume's zone.

The reason is what bars the nodes that came nearest to taking the pod. A control plane that takes no pods is background. A pod that no scheduler has even looked at has no message and no events.

A short wait is {info}. So is one of up to 15 minutes for a node that an autoscaler has asked for, and that of a pod whose priority is below zero, which is meant to give way.`,

	Reasons: []string{
		"cpu", "memory", "taint", "node-selector", "node-affinity", "anti-affinity", "topology", "cordoned", "host-port", "no-scheduler",
		"device", "node-coming", "pod-limit",
	},
	rank:     placementRank,
	explains: notUp,
	follows:  []string{"volume-unavailable", "node-lost", "node-pressure"},
	dormant:  true,
	checks: []check{
		on(findUnschedulable), on(findNoScheduler),
		reads(Nodes|NodeLoad, func(p pod) bool { return len(p.refusedByScheduler().spans) > 0 }),
	},
})

func findUnschedulable(p pod) *Finding {
	b := p.refusedByScheduler()
	if len(b.spans) == 0 {
		return nil
	}
	bar := p.explainBar(b.message, b.at(p))
	lead := sentence("No node would take the pod%s%s", b.lasting(p), when(bar.why != "", ": "+bar.why))
	f := b.finding(p, bar.fix, lead, reporting("The scheduler", messages.WithoutPreemption(b.message)))
	f.Reason, f.suspects = bar.reason, bar.nodes
	for i := range f.Evidence {
		f.Evidence[i].Text = messages.WithoutPreemption(f.Evidence[i].Text)
	}
	p.heedAutoscaler(f, b)
	if p.givesWay() && f.Reason != "node-coming" && (bar.reason == "cpu" || bar.reason == "memory") {
		f.Severity, f.Fix = Info, "Nothing, if it is a placeholder: its priority is below zero, so it only takes room that is spare."
	}
	if scheduled, _ := p.LastCondition(timeline.ScheduledCondition); scheduled.Reason == "" && b.message == "" {
		f.Basis = timeline.Inferred
		f.Summary = prose(sentence("The pod has no node%s, and no event says why", b.lasting(p)),
			"Either none would take it, or it has a scheduling gate, which `kubectl describe` does not show.")
		f.Fix = "Read its PodScheduled condition with " + command(p.Namespace, "get pod %s -o yaml", shellWord(p.Name, "POD")) + "."
	}
	return f
}

// refusedByScheduler returns when the scheduler had looked at the pod, and found it no node.
func (p pod) refusedByScheduler() blockage {
	var b blockage
	for _, c := range p.Conditions {
		if c.Type == timeline.ScheduledCondition && !c.Holds() && (c.Reason == "Unschedulable" || c.Reason == "") {
			b.spans, b.message = append(b.spans, c.Span), c.Message
			b.evidence = []timeline.Evidence{p.evidence(timeline.ReadyLane, c.From, prose("PodScheduled is False.", c.Message))}
		}
	}
	refusals := pick.Where(p.eventsFor("FailedScheduling"), func(e timeline.Event) bool { return !strings.HasPrefix(e.Message, messages.SkipsDeletedPod) })
	if own := pick.Where(refusals, func(e timeline.Event) bool { return messages.IsSchedulers(e.Message) }); len(own) > 0 {
		refusals = own
	}
	if len(refusals) == 0 {
		return b
	}
	if p.Node == "" && len(p.eventsFor("Scheduled")) == 0 && !p.reachedContainersAfter(last(refusals)) {
		b.addEvents(p, refusals[len(refusals)-1:])
		b.spans = append(b.spans, p.ongoing(refusals[0].From))
	}
	// Only the latest refusal is of the cluster as it is.
	b.message = cmp.Or(last(refusals).Message, b.message)
	return b
}

func findNoScheduler(p pod) *Finding {
	_, looked := p.LastCondition(timeline.ScheduledCondition)
	waits := p.Phase == "Pending" && p.Node == "" && !p.Partial && len(p.Spec().SchedulingGates) == 0
	if !waits || looked || len(p.eventsFor("FailedScheduling", "Scheduled")) > 0 {
		return nil
	}
	waited := p.ongoing(p.Life.From)
	justMade := !p.CreatedAt.IsZero() && waited.Length(p.now) < schedulerFailover
	if justMade {
		return nil
	}
	if f := p.waitsForDevice(waited); f != nil {
		return f
	}
	fix := "Check that kube-scheduler runs and holds its lease: `kubectl -n kube-system get lease kube-scheduler`."
	if name := p.Spec().Scheduler; name != "" {
		fix = "The pod asks for scheduler " + name + ". Check that it runs, or remove `schedulerName` from the template."
	}
	b := blockage{spans: []timeline.Span{waited}, certain: true}
	b.evidence = []timeline.Evidence{p.evidence(timeline.ReadyLane, waited.From, "It has no node, no PodScheduled condition and no event.")}
	f := b.finding(p, fix, sentence("No scheduler has looked at the pod%s", b.lasting(p)), "It is Pending, and nothing has refused it.")
	f.Reason, f.Basis = "no-scheduler", timeline.Inferred
	return f
}

// waitsForDevice explains the scheduler's silence: it holds a pod back, with no word, until its ResourceClaims exist.
func (p pod) waitsForDevice(waited timeline.Span) *Finding {
	claims, templates, failures := p.Spec().DeviceClaims, p.Spec().DeviceTemplates, p.eventsFor("FailedResourceClaimCreation")
	b := blockage{spans: []timeline.Span{waited}, certain: true}
	var f *Finding
	switch {
	case len(failures) > 0:
		b.evidence = []timeline.Evidence{p.Cite(last(failures))}
		f = b.finding(p, "Create the ResourceClaimTemplate that the message names, or correct its name in `resourceClaims`.",
			sentence("%s, because its ResourceClaim cannot be made", b.couldNotStart(p)), reporting("Kubernetes", last(failures).Message))
	case len(claims)+len(templates) > 0:
		names := list(slices.Concat(claims, templates))
		b.evidence = []timeline.Evidence{p.evidence(timeline.ReadyLane, waited.From, sentence("It has no node, and claims %s", names))}
		f = b.finding(p, "See whether it exists with "+command(p.Namespace, "get resourceclaims,resourceclaimtemplates")+". If it does, look at the scheduler.",
			sentence("%s, most likely because its device claim %s does not exist", b.couldNotStart(p), names),
			"The scheduler passes over such a pod without a word.")
		f.Basis = timeline.Inferred
	default:
		return nil
	}
	f.Reason = "device"
	return f
}
