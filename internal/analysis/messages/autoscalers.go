package messages

import (
	"slices"
	"strings"
)

// The reasons of the events that node autoscalers leave on a pod that waits.
var (
	// NodeRequests say that a node was asked for. The scheduler never uses Nominated as an event's reason.
	NodeRequests = []string{"TriggeredScaleUp", "Nominated"}
	// NodeRefusals say why none is coming. Karpenter says that under FailedScheduling.
	NodeRefusals = []string{"NotTriggerScaleUp", "FailedScaleUp"}
)

// EvictionRequests are the reasons of the events with which autoscalers and deschedulers announce an eviction.
var EvictionRequests = []string{"Evicted", "ScaleDown", "EvictedByVPA", "Descheduled"}

// removalTaints begin the keys of the taints that mark a node which is about to be taken away.
var removalTaints = []string{
	"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupt", "cloud.google.com/impending-node-termination",
	"aws-node-termination-handler/",
}

// IsRemovalTaint reports whether a taint, written key:effect, says that its node is about to be taken away.
func IsRemovalTaint(taint string) bool {
	return slices.ContainsFunc(removalTaints, func(start string) bool { return strings.HasPrefix(taint, start) })
}
