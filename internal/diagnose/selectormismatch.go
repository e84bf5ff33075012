package diagnose

import (
	"maps"
	"slices"
	"strings"

	"podline/internal/timeline"
)

var selectorMismatch = &Rule{
	Code:  "selector-mismatch",
	Title: "The Service selects no pod",
	Doc: `A Service sends traffic to the pods in its namespace that have every label in its selector. No pod has them, and no workload's template would give a pod them, so it has no endpoints.

A workload that is scaled to zero does not count as a mismatch, and nor does a Service without a selector.`,
	service: func(t *timeline.Timeline, s *timeline.Service) *Finding {
		if s.Spec == nil || len(s.Spec.Selector) == 0 || s.Spec.Type == "ExternalName" || !s.GoneAt.IsZero() {
			return nil
		}
		since := s.CreatedAt
		if n := len(s.Levels); n > 0 {
			if level := s.Levels[n-1]; level.Ready+level.NotReady > 0 {
				return nil
			}
			since = s.Levels[n-1].From
		}
		candidates, complete := labelledBeside(t, s)
		if !complete || slices.ContainsFunc(candidates, func(c labelled) bool { return selects(s, s.Namespace, c.labels) }) {
			return nil
		}
		if (t.Snapshot && len(candidates) == 0) || (!t.Snapshot && t.Now.Sub(since) < settling) {
			return nil
		}
		if since.IsZero() {
			since = t.Now
		}
		f := &Finding{
			Severity: Warning,
			Summary:  sentence("Service %s has no endpoints, because no pod has the labels %s", s.Name, labelText(s.Spec.Selector)),
			Fix:      "Change the Service's selector or the pods' labels so that they agree, or delete the Service if it is a leftover.",
			Evidence: []timeline.Evidence{{At: since, Lane: timeline.EndpointsLane, Text: "Its selector is " + labelText(s.Spec.Selector) + "."}},
			Episodes: timeline.Spans{timeline.Since(since)},
		}
		if near, ok := nearestMiss(s, candidates); ok {
			f.Summary = prose(f.Summary, sentence("The nearest is %s, with %s", near.name, labelText(near.labels)))
		}
		return f
	},
}

type labelled struct {
	name   string
	labels map[string]string
}

// labelledBeside returns the pods and templates that the Service could select, and false if some labels are not shown.
func labelledBeside(t *timeline.Timeline, s *timeline.Service) (candidates []labelled, complete bool) {
	for _, p := range t.Pods {
		if p.Cluster != s.Cluster || !sameNamespace(p.Namespace, s.Namespace) || !p.Life.Open {
			continue
		}
		if p.Labels == nil && p.Partial && t.Snapshot {
			return nil, false
		}
		candidates = append(candidates, labelled{"pod " + p.Name, p.Labels})
	}
	for _, w := range t.Workloads {
		if w.Cluster == s.Cluster && sameNamespace(w.Namespace, s.Namespace) && w.GoneAt.IsZero() && w.Spec != nil && w.Spec.Template != nil {
			candidates = append(candidates, labelled{w.Kind + " " + w.Name, w.Spec.Template.Labels})
		}
	}
	return candidates, true
}

// sameNamespace allows for a paste that does not name one.
func sameNamespace(a, b string) bool { return a == b || a == "" || b == "" }

func selects(s *timeline.Service, namespace string, labels map[string]string) bool {
	if s.Spec == nil || len(s.Spec.Selector) == 0 || !sameNamespace(s.Namespace, namespace) {
		return false
	}
	for key, value := range s.Spec.Selector {
		// Controllers add these to a pod, so its template lacks them.
		if got, ok := labels[key]; got != value && (ok || !strings.Contains(key, ".kubernetes.io/pod-")) {
			return false
		}
	}
	return len(labels) > 0
}

// nearestMiss returns the candidate that has the most of the selector's values, under any key.
func nearestMiss(s *timeline.Service, candidates []labelled) (nearest labelled, ok bool) {
	wanted := append(slices.Collect(maps.Values(s.Spec.Selector)), s.Name)
	best := 0
	for _, c := range candidates {
		shared := len(filter(slices.Collect(maps.Values(c.labels)), func(value string) bool { return slices.Contains(wanted, value) }))
		if shared > best {
			nearest, best = c, shared
		}
	}
	return nearest, best > 0
}

func labelText(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ",")
}
