package diagnose

import (
	"podline/internal/timeline"
)

var evicted = &Rule{
	Code:  "evicted",
	Title: "The pod was evicted",
	Doc: `There are two kinds of eviction. A drain, an autoscaler or a descheduler asks through the Eviction API, which honours disruption budgets; that is ordinary life, and {info}.

The kubelet evicts by itself when its node runs short of memory or disk, or a pod passes its storage limit. It picks pods that use more than they request, and asks nobody.`,
	pod: func(p pod) *Finding {
		d := p.Departure
		switch {
		case d == nil || (d.Reason != timeline.Evicted && d.Reason != timeline.Drained):
			return nil
		case d.ByKubelet:
			return departureFinding(p, Warning, "Set the pod's requests to what it really uses, or free what the node ran short of.",
				"The kubelet evicted the pod to protect its node.")
		}
		return departureFinding(p, Info, "Nothing, if it was meant. A PodDisruptionBudget limits how many replicas are evicted at once.",
			"The pod "+d.Reason.Phrase()+" on request, through the Eviction API.")
	},
}
