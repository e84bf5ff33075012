package diagnose

import (
	"cmp"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "evicted",
	Title: "The pod was evicted",
	Doc: `There are two kinds of eviction. A drain, an autoscaler or a descheduler asks through the Eviction API, which honours disruption budgets; that is ordinary life, and {info}.

The kubelet evicts by itself when its node runs short of memory or disk, or a pod passes its storage limit. It picks pods that use more than they request, and asks nobody.

A {NoExecute} taint also removes the pods that do not tolerate it.`,

	Reasons:  []string{"own-limit", "node-pressure", "taint", "requested"},
	rank:     removalRank,
	explains: podRemoved | runEnded,
	follows:  []string{"node-pressure"},
	ownCause: true,
	checks:   []check{on(findEviction)},
})

func findEviction(p pod) *Finding {
	d := p.Departure
	if d == nil || (d.Reason != timeline.Evicted && d.Reason != timeline.Drained) {
		return nil
	}
	reason, severity := messages.Eviction.Reason(cmp.Or(d.Message, p.Message)), Warning
	var lead, fix string
	switch {
	case d.Taint:
		reason, lead = "taint", sentence("The pod was evicted by a NoExecute taint on %s, which was ready", p.nodeName())
		fix = "Nothing, if the taint was meant. Otherwise ask whoever set it before removing it."
	case !d.ByKubelet:
		reason, severity, lead = "requested", Info, "The pod "+d.Reason.Phrase()+either(d.By != "", " at the request of "+d.By, " on request")+", through the Eviction API."
		fix = "Nothing, if it was meant. A PodDisruptionBudget limits how many replicas are evicted at once."
	case reason == "own-limit":
		lead = "The pod was evicted for writing past its own storage limit; the node was not short of anything."
		fix = "Make it write less or clean up, or raise its `ephemeral-storage` limit or the volume's `sizeLimit`."
	case reason == "node-pressure":
		lead = sentence("The kubelet evicted the pod to protect %s", p.nodeName())
		fix = "Set the pod's requests to what it really uses, or free what the node ran short of."
	default:
		lead, fix = "The kubelet evicted the pod.", "The pod's Message says why: see "+p.describeCommand()+"."
	}
	f := departureFinding(p, severity, fix, lead)
	f.Reason = reason
	if reason != "own-limit" {
		f.suspects = p.onItsNode()
	}
	return f
}
