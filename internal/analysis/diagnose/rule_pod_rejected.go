package diagnose

import (
	"cmp"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "pod-rejected",
	Title: "The kubelet refused the pod",
	Doc: `The kubelet checks each pod again when it arrives, and after a restart. If the pod does not fit or match the node as it is then, the kubelet fails it for good, with a reason such as OutOfmemory, NodeAffinity or UnexpectedAdmissionError. No container starts.

A controller makes another pod. Many rejected pods mean that something bypasses the scheduler, such as a {nodeName} in the template, or that the scheduler's view of the node is out of date.`,

	rank:        removalRank,
	explains:    podRemoved | runEnded | notUp | warned,
	fromOutside: true,
	checks:      []check{on(findRejection)},
})

func findRejection(p pod) *Finding {
	reason, message, at := cmp.Or(p.Reason, p.Status), p.Message, p.Life.From
	for _, e := range p.Events {
		if e.Type == "Warning" && messages.IsRejection(e.Reason) {
			reason, message, at = e.Reason, e.Message, e.To
		}
	}
	if !messages.IsRejection(reason) {
		return nil
	}
	if p.Departure != nil {
		at = p.Departure.At
	}
	fix := "Compare the pod with " + p.nodeName() + " as it is now."
	if resource, short := strings.CutPrefix(reason, "OutOf"); short {
		fix = "The node had no " + resource + " left for it. If the template sets `nodeName`, let the scheduler choose instead."
	}
	return &Finding{
		Severity: Warning,
		Summary:  prose(sentence("The kubelet on %s refused the pod: %s", p.nodeName(), reason), reporting("It", message)),
		Fix:      fix + " A rejected pod never runs, and can be deleted.",
		Evidence: []timeline.Evidence{p.evidence(timeline.ShutdownLane, at, prose(reason+".", message))},
		Episodes: instant(at),
	}
}
