package diagnose

import (
	"slices"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "drain-blocked",
	Title: "A disruption budget blocks a drain",
	Doc: `A node is cordoned, and keeps pods that a PodDisruptionBudget does not let go. A drain, an upgrade or a scale-down of that node waits for ever.

The API records no refused eviction, so a node that was only cordoned looks the same, and the finding is {inferred}. It is {observed} where a paste has the refusal that {kubectl drain} printed.

A budget that allows nothing while a replacement starts is doing its job. That counts only after five minutes.`,

	rank:     aroundRank,
	explains: podLingers,
	follows:  []string{anyFailure},
	ofObject: true,
	checks: []check{
		on(findBlockedDrain), on(findRefusedEviction),
		reads(Relations, func(r resource) bool { return len(r.allowsNone()) > 0 }),
	},
})

// allowsNone returns the times at which it was a budget that allowed no eviction.
func (r resource) allowsNone() timeline.Spans {
	var spans []timeline.Span
	for i, version := range r.Versions() {
		if version.State.Fields[observation.AllowedField] == "0" {
			spans = append(spans, r.Versions().Span(i, r.Lifetime()))
		}
	}
	return timeline.Unite(spans, 0)
}

// A heldPod is one that stayed on a cordoned node while its budget allowed no eviction.
type heldPod struct {
	timeline.Span
	pod *timeline.Pod
}

func (r resource) heldPods() []heldPod {
	refusing := r.allowsNone()
	if len(refusing) == 0 {
		return nil
	}
	var held []heldPod
	for _, p := range r.SelectedPods(r.judge.beside(&r.Object).pods) {
		node := r.world.Node(p)
		isEvictable := p.Phase != "Pending" && (p.Owner == nil || p.Owner.Kind != observation.DaemonSetKind && p.Owner.Kind != observation.NodeKind)
		if node == nil || !isEvictable {
			continue
		}
		stay := p.Life
		if p.Departure != nil {
			stay = timeline.Between(stay.From, p.Departure.At)
		}
		for _, span := range node.Cordons.Within(refusing).Within(timeline.Spans{stay}) {
			least := slowReplacement
			if r.wasWholeDuring(span) {
				least = usualDrain
			}
			if r.lasted(span, least) {
				held = append(held, heldPod{span, p})
			}
		}
	}
	slices.SortStableFunc(held, func(a, b heldPod) int { return a.End(r.now).Compare(b.End(r.now)) })
	return held
}

// wasWholeDuring reports whether all the budget's pods were healthy towards the end of a span.
func (r resource) wasWholeDuring(span timeline.Span) bool {
	fields := r.Versions().At(span.End(r.now).Add(-slack)).Fields
	return fields[observation.HealthyPodsField] == fields[observation.ExpectedPodsField]
}

func findBlockedDrain(r resource) *Finding {
	held := r.heldPods()
	if len(held) == 0 {
		return nil
	}
	latest := last(held)
	var pods []*timeline.Pod
	var names []string
	for _, h := range held {
		if h.pod.Node == latest.pod.Node && h.Overlaps(latest.Span) {
			pods, names = append(pods, h.pod), append(names, h.pod.Name)
		}
	}
	f := &Finding{
		Severity: Warning,
		Summary: prose(
			sentence("A drain of node %s %s blocked%s by the disruption budget %s", latest.pod.Node, r.tense(latest.Span), r.lasting(latest.Span), r.Name),
			sentence("It %s no eviction of %s%s", either(latest.Open, "allows", "allowed"), list(names), r.termsDuring(latest.Span)),
			"Kubernetes records no refused eviction, so a node that is only cordoned looks the same."),
		Fix:      "Add a replica that can run on another node, or loosen the budget with " + r.edit() + ". Deleting the pod causes the outage that the budget is there to prevent.",
		Basis:    timeline.Inferred,
		Episodes: timeline.Extents(held, nil),
		Related:  append(related(pods), nodeNamed(r.Cluster, latest.pod.Node)),
		Workload: soleWorkload(pods),
	}
	f.Evidence = []timeline.Evidence{{At: latest.From, Pod: latest.pod.UID, Lane: timeline.NodeLane,
		Text: sentence("Node %s is cordoned, and the budget allows 0 disruptions", latest.pod.Node)}}
	if !r.wasWholeDuring(latest.Span) {
		f.Fix = "Look at why its other pods are not ready. The drain goes on by itself once enough of them are."
		f.suspects = newest(related(pick.Where(r.SelectedPods(r.judge.beside(&r.Object).pods), func(p *timeline.Pod) bool { return !isReadyNow(p) })))
	}
	return f
}

// termsDuring returns ", with minAvailable 1 and 1 of 1 pods healthy", as far as that is known.
func (r resource) termsDuring(span timeline.Span) string {
	fields := r.Versions().At(span.End(r.now).Add(-slack)).Fields
	terms := pick.Where([]string{
		when(fields[observation.MinAvailableField] != "", "minAvailable "+fields[observation.MinAvailableField]),
		when(fields[observation.MaxUnavailableField] != "", "maxUnavailable "+fields[observation.MaxUnavailableField]),
		when(fields[observation.ExpectedPodsField] != "", fields[observation.HealthyPodsField]+" of "+fields[observation.ExpectedPodsField]+" pods healthy"),
	}, func(term string) bool { return term != "" })
	return when(len(terms) > 0, ", with "+list(terms))
}

// findRefusedEviction is for the refusal that kubectl drain prints, which names the pod and not the budget.
func findRefusedEviction(r resource) *Finding {
	refusal, refused := r.lastWarning(observation.EvictionRefused)
	if !refused {
		return nil
	}
	var names []string
	for _, pod := range r.named(observation.Guards) {
		names = append(names, pod.Name)
	}
	budget := either(r.Name == "", "its disruption budget", "the disruption budget "+r.Name)
	return &Finding{
		Severity: Warning,
		Summary: prose(sentence("A drain is blocked: %s may not be evicted, because of %s", either(len(names) > 0, "pod "+list(names), "a pod"), budget),
			reporting("The API server", refusal.Message)),
		Fix: "See what the budget asks for with " + command(r.Namespace, "get pdb") + ". Then add a replica that can run on another node, " +
			"mend those that are not ready, or loosen the budget.",
		Evidence: []timeline.Evidence{cite(refusal)},
		Episodes: timeline.Spans{timeline.Since(refusal.From)},
	}
}
