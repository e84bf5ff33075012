package diagnose

import (
	"maps"
	"slices"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "node-pressure",
	Title: "The node is short of memory, disk or process ids",
	Doc: `When a node's free memory, disk space or process ids fall below the kubelet's threshold, the kubelet sets a condition, and the node takes no new pods. It first frees what it can, such as unused images, and then evicts pods.

The condition stays for five minutes after the shortage has ended.`,

	rank:     nodeRank,
	explains: nodeShort,
	checks:   []check{onMany(findNodePressure)},
})

var pressureFixes = map[string]string{
	"memory":      "Set the requests of its pods to what they use, so that the scheduler does not overfill it.",
	"disk space":  "Find what fills its disk: logs, images or `emptyDir` volumes. Limit pods' `ephemeral-storage`, or enlarge the disk.",
	"process ids": "Find the pod that leaks processes, and set the kubelet's `podPidsLimit`.",
}

func findNodePressure(n node) []*Finding {
	var reports []*Finding
	for _, condition := range slices.Sorted(maps.Keys(messages.Pressures)) {
		spans := n.pressure(condition)
		if len(spans) == 0 {
			continue
		}
		short := messages.Pressures[condition]
		f := &Finding{
			Severity: Warning,
			Summary:  sentence("Node %s %s short of %s%s", n.Name, n.tense(last(spans)), short, n.lasting(spans...)),
			Fix:      pressureFixes[short],
			Evidence: shownAt(timeline.NodeLane, last(spans).From, "It reported "+condition+"."),
			Episodes: spans,
		}
		if attempts := withReason(n.Events, "EvictionThresholdMet"); len(attempts) > 0 {
			f.Summary = prose(f.Summary, sentence("The kubelet met its eviction threshold %s", timeline.Times(occurrences(attempts))))
			f.Evidence = append(f.Evidence, cite(last(attempts)))
		}
		reports = append(reports, f)
	}
	return reports
}

// pressure returns when a condition held. Events tell of what ended before the node was seen.
func (n node) pressure(condition string) timeline.Spans {
	spans := timeline.Extents(n.Conditions, func(c timeline.Condition) bool { return c.Type == condition && c.Holds() })
	if len(spans) > 0 {
		return spans
	}
	var began, ended time.Time
	for _, e := range n.Events {
		switch condition {
		case messages.PressureEvents.Begin[e.Reason]:
			began = e.To
		case messages.PressureEvents.End[e.Reason]:
			ended = e.To
		}
	}
	stateShown := slices.ContainsFunc(n.Conditions, func(c timeline.Condition) bool { return c.Type == condition })
	switch {
	case began.IsZero():
		return nil
	case ended.After(began) || stateShown:
		return timeline.Spans{timeline.Between(began, ended)}
	}
	return timeline.Spans{timeline.Since(began)}
}
