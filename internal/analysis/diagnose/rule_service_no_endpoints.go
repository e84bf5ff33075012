package diagnose

import (
	"slices"
	"strings"

	"podline/internal/analysis/timeline"
)

var _ = register(&Rule{
	Code:  "service-no-endpoints",
	Title: "The Service has no endpoints",
	Doc:   `The paste shows a Service that has a selector and no endpoints, and does not show why. No pod may have its labels, those that do may not be ready, or they may lack the port that it names.`,

	rank:     serviceRank,
	follows:  []string{"selector-mismatch", "service-wrong-port", OutageCode},
	explains: noEndpoint,
	checks:   []check{on(findNoEndpoints)},
})

func findNoEndpoints(s service) *Finding {
	if !s.shownEmpty() || s.explains(noEndpoint) {
		return nil
	}
	selector := timeline.LabelText(s.Spec.Selector)
	return s.report(&Finding{
		Severity: Warning,
		Summary: prose(sentence("Service %s has no endpoints, and nothing here shows why", s.Name),
			"No pod may have its labels, those that do may not be ready, or they may lack the port that it names."),
		Fix:      "Paste the output of " + command(s.Namespace, "describe pods -l %s", shellSelector(selector)) + " too.",
		Evidence: shownAt(timeline.EndpointsLane, s.now, "It selects "+selector+", and lists no endpoint."),
		Episodes: timeline.Spans{timeline.Since(s.now)},
	})
}

// shownEmpty reports whether a paste shows the Service without endpoints, and does not show that as meant or passing.
func (s service) shownEmpty() bool {
	if !selectsPods(s.Spec) || !s.Spec.NoEndpoints || s.serves() {
		return false
	}
	atZero := slices.ContainsFunc(s.workloads(), func(w *timeline.Workload) bool {
		wanted, known := w.WantedAt(s.now)
		return known && wanted == 0
	})
	// A pod may only be starting, or be between two failures: the parts of a paste are taken at different times.
	passing := slices.ContainsFunc(s.selected(), func(p *timeline.Pod) bool {
		failing := len(s.judge.failuresOf(p)) > 0
		return isActive(p) && isReadyNow(p) == failing
	})
	return !atZero && !passing
}

func shellSelector(selector string) string {
	if plainWord.MatchString(strings.NewReplacer("=", "", ",", "").Replace(selector)) {
		return selector
	}
	return "SELECTOR"
}
