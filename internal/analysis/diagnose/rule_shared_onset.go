package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// sharedOnset is applied by SharedOnsets, since it takes the whole cluster.
var sharedOnset = register(&Rule{
	Code:  "shared-onset",
	Title: "Several workloads failed together",
	Doc: `Three or more workloads failed within a minute. They may share one cause, so Podline tells them as one story, under the first to fail. Timing alone proves no dependency: look for what they have in common, such as DNS, the network or a database outside the cluster.

What has a cause of its own stays out of the group, such as a container that ran out of memory, or one bad replica beside a good twin.

Liveness probes that check a dependency turn its outage into a restart of everything that uses it.`,

	Reasons:        sharedReasons,
	SpansWorkloads: true,
	rank:           sharedRank,
	follows:        []string{"node-lost"},
})

const (
	onsetWindow    = time.Minute
	onsetWorkloads = 3
)

// SharedOnsets returns one finding for each burst of onsets in a cluster.
func SharedOnsets(onsets []Onset) []Finding {
	onsets = slices.Clone(onsets)
	slices.SortFunc(onsets, func(a, b Onset) int {
		return cmp.Or(strings.Compare(a.Pod.Cluster, b.Pod.Cluster), a.At.Compare(b.At), strings.Compare(a.Pod.UID, b.Pod.UID))
	})
	var findings []Finding
	inWindow := map[Subject]int{} // the workloads of onsets[first:next]
	for first, next := 0, 0; first < len(onsets); {
		for ; next < len(onsets) && onsets[next].isSoonAfter(onsets[first]); next++ {
			inWindow[onsets[next].Workload]++
		}
		// In a large cluster a few failures a minute are the background, not a story.
		background := len(onsetsAround(onsets, onsets[first], 30*onsetWindow)) - (next - first)
		if len(inWindow) >= max(onsetWorkloads, background/6) {
			burst := withoutOutsiders(onsets[first:next])
			if len(burst) > 0 && burst[0] != onsets[first] {
				// The minute counts from the first that belongs.
				first += slices.Index(onsets[first:next], burst[0])
				next = first
			} else {
				first = next
				if len(workloadsOf(burst)) >= onsetWorkloads {
					findings = append(findings, tellTogether(burst))
				}
			}
			clear(inWindow)
			continue
		}
		leaving := onsets[first].Workload
		inWindow[leaving]--
		if inWindow[leaving] == 0 {
			delete(inWindow, leaving)
		}
		first++
	}
	return findings
}

// withoutOutsiders drops those whose last words or probes blame something that most of the others do not.
func withoutOutsiders(burst []Onset) []Onset {
	dependency := sharedBy(burst, func(o Onset) string { return o.Dependency })
	reason := sharedBy(burst, func(o Onset) string { return o.Reason })
	return filter(burst, func(o Onset) bool {
		if o.Dependency != "" && dependency != "" {
			return o.Dependency == dependency
		}
		return o.Reason == "" || o.Reason == reason
	})
}

func (o Onset) isSoonAfter(first Onset) bool {
	return o.Pod.Cluster == first.Pod.Cluster && o.At.Sub(first.At) <= onsetWindow
}

// onsetsAround returns the sorted onsets of one cluster that lie within reach of the given one.
func onsetsAround(onsets []Onset, around Onset, reach time.Duration) []Onset {
	place := func(t time.Time) int {
		i, _ := slices.BinarySearchFunc(onsets, t, func(o Onset, t time.Time) int {
			return cmp.Or(strings.Compare(o.Pod.Cluster, around.Pod.Cluster), o.At.Compare(t))
		})
		return i
	}
	return onsets[place(around.At.Add(-reach)):place(around.At.Add(reach+time.Millisecond))]
}

func workloadsOf(onsets []Onset) []Subject {
	var workloads []Subject
	seen := map[Subject]bool{}
	for _, o := range onsets {
		if !seen[o.Workload] {
			seen[o.Workload], workloads = true, append(workloads, o.Workload)
		}
	}
	return workloads
}

func tellTogether(burst []Onset) Finding {
	first, workloads := burst[0], workloadsOf(burst)
	var names []string
	for _, w := range workloads {
		names = append(names, w.Name)
	}
	f := Finding{
		Code: sharedOnset.Code, Reason: sharedBy(burst, func(o Onset) string { return o.Reason }),
		Severity: Critical, Basis: timeline.Inferred, Related: workloads,
		Subject:  Subject{Cluster: first.Pod.Cluster, Ref: observation.Ref{Kind: observation.ClusterKind, Name: first.Pod.Cluster}},
		Fix:      "Look for what they share, such as DNS, the network or a database, before looking at any one of them.",
		Episodes: timeline.Spans{timeline.Between(first.At, last(burst).At)},
		unlinked: true,
	}
	f.dependency = sharedBy(burst, func(o Onset) string { return o.Dependency })
	if sharedBy(burst, func(o Onset) string { return when(o.Ongoing, "ongoing") }) != "" {
		f.Episodes = timeline.Spans{timeline.Since(first.At)}
	}
	origin := "They may share one cause."
	next := burst[slices.IndexFunc(burst, func(o Onset) bool { return o.Workload != first.Workload })]
	switch {
	case first.LostNode != "":
		f.Subject = nodeNamed(first.Pod.Cluster, first.LostNode)
		origin, f.Fix = sentence("Node %s was lost first", first.LostNode), "Look at the node, not at its pods."
	case f.dependency != "":
		origin, f.Fix = "They cannot reach the same address.", "Look at what they cannot reach, before looking at any one of them."
	case f.Reason != "":
		origin, f.Fix = "Their last words give the same reason.", messages.Fix(f.Reason)
	case first.Service != "" && (next.At.After(first.At) || !first.Restarted):
		f.Subject.Ref = observation.Ref{Kind: observation.ServiceKind, Namespace: first.Pod.Namespace, Name: first.Service}
		origin = sentence("Service %s failed first, though nothing shows that the others depend on it", first.Service)
		f.Fix = "Look for what they share, starting with " + first.Workload.Name +
			". If the others' liveness probes check it, move that check to readiness: restarting them cannot mend it."
	}
	together := "failed within " + timeline.Duration(max(last(burst).At.Sub(first.At), time.Second))
	if f.Ongoing() && last(burst).At.Equal(first.At) {
		together = "are failing at once"
	}
	f.Summary = prose(sentence("%d workloads %s: %s", len(workloads), together, list(names)), origin)
	f.ID = IDOf(f.Code, f.Subject)
	for _, o := range burst[:min(len(burst), maxRelated)] {
		text := sentence("Pod %s began to fail", o.Pod.Name)
		f.Evidence = append(f.Evidence, timeline.Evidence{At: o.At, Pod: o.Pod.UID, Lane: timeline.ReadyLane, Text: text})
	}
	return f
}

// sharedBy returns the value that most of the onsets have, or "".
func sharedBy(burst []Onset, value func(Onset) string) string {
	counts := map[string]int{}
	for _, o := range burst {
		counts[value(o)]++
		if 2*counts[value(o)] > len(burst) {
			return value(o)
		}
	}
	return ""
}
