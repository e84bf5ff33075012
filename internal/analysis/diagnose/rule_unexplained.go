package diagnose

import (
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

var _ = register(&Rule{
	Code:  "unexplained",
	Title: "It is failing, and no rule says why",
	Doc: `Podline reads from an object's state whether it is failing: a run ended badly, a pod is not ready for longer than a start takes, pods are missing, a Job or a condition failed, a Service has no endpoint, or a Warning keeps coming.

This one is, and none of the rules accounts for it. So Podline quotes what Kubernetes says, and does not guess.`,

	Reasons: messages.Reasons(),
	rank:    unexplainedRank,
	follows: []string{"node-lost", "node-restarted"},
	checks: []check{
		on(func(p pod) *Finding { return findUnexplained(p.scene, &p.Object, p.symptoms()) }),
		on(func(w workload) *Finding { return findUnexplained(w.scene, &w.Object, w.symptoms()) }),
		on(func(s service) *Finding { return findUnexplained(s.scene, &s.Object, s.symptoms()) }),
		on(func(n node) *Finding { return findUnexplained(n.scene, &n.Object, n.symptoms()) }),
		on(func(r resource) *Finding { return findUnexplained(r.scene, &r.Object, r.symptoms()) }),
	},
})

func findUnexplained(s scene, o *timeline.Object, signs []symptom) *Finding {
	signs = pick.Where(signs, func(sign symptom) bool { return !s.accountedFor(sign) })
	if len(signs) == 0 {
		return nil
	}
	f := &Finding{Severity: Warning, Summary: signs[0].text, Fix: "Podline has no rule for this. Start from " + describeCommand(o.Ref) + "."}
	var spans []timeline.Span
	for _, sign := range signs {
		spans, f.Evidence = append(spans, sign.spans...), append(f.Evidence, sign.evidence...)
	}
	f.Episodes = timeline.Unite(spans, 0)
	warnings := pick.Where(o.Events, func(e timeline.Event) bool {
		return e.Type == "Warning" && f.Episodes.Overlaps(e.Widened(nearby, nearby))
	})
	hasRoom := len(sentencesOf(f.Summary)) < 3
	if len(warnings) > 0 && hasRoom && !strings.Contains(f.Summary, last(warnings).Message) {
		f.Summary = prose(f.Summary, saying("Its "+last(warnings).Reason+" event", last(warnings).Message))
	}
	// The kubelet's probes fail with a network's words, which tell of the pod itself.
	if len(warnings) > 0 && last(warnings).Reason != "Unhealthy" {
		if meaning := messages.MeaningOf(last(warnings).Message); meaning.Reason != "" {
			f.Reason, f.Fix, f.dependency = meaning.Reason, messages.Fix(meaning.Reason), meaning.Address
		}
	}
	return f
}
