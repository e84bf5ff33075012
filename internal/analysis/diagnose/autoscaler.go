package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

// givesWay reports whether the pod is meant to be preempted, as a placeholder that keeps spare nodes is.
func (p pod) givesWay() bool { return p.Spec().Priority < 0 }

// nodeRequest returns the event with which an autoscaler first asked for a node for the pod, unless it has given up since.
func (p pod) nodeRequest() (timeline.Event, bool) {
	requests, refusals := p.eventsFor(messages.NodeRequests...), p.nodeRefusals()
	if len(requests) == 0 || (len(refusals) > 0 && last(refusals).To.After(last(requests).To)) {
		return timeline.Event{}, false
	}
	// Asking again does not start the time over, or a node that never joins would be coming for good.
	request := last(requests)
	request.From = requests[0].From
	return request, true
}

// nodeRefusals returns the events in which an autoscaler says why no node is coming.
func (p pod) nodeRefusals() []timeline.Event {
	bySchedulerToo := slices.ContainsFunc(p.eventsFor("FailedScheduling"), func(e timeline.Event) bool { return messages.IsSchedulers(e.Message) })
	return pick.Where(p.Events, func(e timeline.Event) bool {
		isOwn := messages.IsSchedulers(e.Message) || strings.HasPrefix(e.Message, messages.SkipsDeletedPod) || strings.Contains(e.Source, "scheduler")
		return slices.Contains(messages.NodeRefusals, e.Reason) || (e.Reason == "FailedScheduling" && bySchedulerToo && !isOwn)
	})
}

// waitForNode returns how much of the pod's life may go on waiting for a node that was asked for.
func (p pod) waitForNode() time.Duration {
	request, asked := p.nodeRequest()
	if !asked {
		return 0
	}
	until := request.From.Add(nodeProvisioning)
	if scheduled, _ := p.LastCondition(timeline.ScheduledCondition); scheduled.Holds() && scheduled.From.Before(until) {
		until = scheduled.From
	}
	return max(until.Sub(p.Life.From), 0)
}

// heedAutoscaler says in a finding that a node is coming, or why none is.
func (p pod) heedAutoscaler(f *Finding, b blockage) {
	request, asked := p.nodeRequest()
	switch refusals := p.nodeRefusals(); {
	case asked && b.at(p).Sub(request.From) <= nodeProvisioning:
		f.Severity, f.Reason, f.suspects = Info, "node-coming", nil
		f.Summary = prose(
			sentence("The pod %s%s, %s a node that the autoscaler asked for %s", either(f.Ongoing(), "has waited", "waited"), b.lasting(p),
				either(f.Ongoing(), "and", "until"), either(f.Ongoing(), "is coming", "came")),
			reporting("The autoscaler", request.Message))
		f.Fix = "Nothing. A new node usually takes a few minutes."
		f.Evidence = append(f.Evidence, p.Cite(request))
	case asked:
		f.Summary = prose(f.Summary, "The autoscaler asked for a node, and none has joined in time.")
		f.Fix = "Look at the autoscaler's log, and at why the cloud gives no machine or the machine does not join."
		f.Evidence = append(f.Evidence, p.Cite(request))
	case len(refusals) > 0:
		refusal := last(refusals)
		if explicit := withReason(refusals, messages.NodeRefusals...); len(explicit) > 0 {
			refusal = last(explicit)
		}
		f.Summary = prose(f.Summary, reporting("No node is coming: the autoscaler", refusal.Message))
		if strings.Contains(refusal.Message, "max node group size") || strings.Contains(refusal.Message, "exceed limits") {
			f.Fix = prose("Its node group is at its limit: raise that, or free some room.", f.Fix)
		}
		for _, e := range ends(refusals) {
			f.Evidence = append(f.Evidence, p.Cite(e))
		}
	}
}
