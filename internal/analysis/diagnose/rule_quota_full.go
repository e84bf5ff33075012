package diagnose

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "quota-full",
	Title: "A quota is used up, and something is missing",
	Doc: `When a quota refuses a Service or a claim, only whoever applied it sees the error. No event is recorded, and the object simply does not exist.

So Podline infers this: the quota is used up, and something that it counts is missing. That is a claim that a pod waits for, or the Service of a workload whose neighbours all have one. A full quota with nothing missing is not reported.`,

	Reasons:  []string{"services", "storage"},
	rank:     namespaceRank,
	explains: podsMissing | trafficLost,
	checks: []check{
		on(findQuotaFull),
		reads(Neighbours|Storage, func(r resource) bool { return r.usedUp(serviceResources)+r.usedUp(storageResources) != "" }),
	},
})

var (
	serviceResources = []string{"services", "count/services"}
	storageResources = []string{"persistentvolumeclaims", "count/persistentvolumeclaims", "requests.storage"}
)

// usedUp says which of the resources a quota has no more of, as "services: 11 of 11", or returns "".
func (r resource) usedUp(resources []string) string {
	if r.Kind != observation.QuotaKind || !r.GoneAt.IsZero() {
		return ""
	}
	for _, name := range resources {
		hard, used := r.Field(observation.HardPrefix+name), r.Field(observation.UsedPrefix+name)
		if amount := quantity(used); hard != "" && used != "" && amount.Cmp(quantity(hard)) >= 0 {
			return name + ": " + used + " of " + hard
		}
	}
	return ""
}

func findQuotaFull(r resource) *Finding {
	if full := r.usedUp(storageResources); full != "" {
		if claim, since := r.missingClaim(); claim != "" {
			return r.quotaFinding("storage", full, "claim "+claim+" does not exist", since)
		}
	}
	if full := r.usedUp(serviceResources); full != "" {
		if w := r.workloadWithoutService(); w != nil {
			return r.quotaFinding("services", full, w.Kind+" "+w.Name+" has no Service, unlike its neighbours", cmp.Or(w.CreatedAt, r.now))
		}
	}
	return nil
}

func (r resource) quotaFinding(reason, full, missing string, since time.Time) *Finding {
	return &Finding{
		Reason:   reason,
		Severity: Warning,
		Summary: prose(sentence("Quota %s is used up (%s), and %s", r.Name, full, missing),
			"The quota has most likely refused it, which leaves no event."),
		Fix:      "Raise the quota with " + editCommand(r.Namespace, "quota", r.Name) + ", and apply what is missing again.",
		Basis:    timeline.Inferred,
		Evidence: []timeline.Evidence{{At: since, Text: "The quota counts " + full + "."}},
		Episodes: timeline.Spans{timeline.Since(since)},
	}
}

// missingClaim returns a claim that a pod waits for and that does not exist, and since when.
func (r resource) missingClaim() (string, time.Time) {
	for _, p := range r.judge.beside(&r.Object).pods {
		if p.Node != "" || !isActive(p) {
			continue
		}
		if claim := messages.MissingClaim(r.judge.podCase(p).refusedByScheduler().message); claim != "" {
			return claim, p.Life.From
		}
	}
	return "", time.Time{}
}

// workloadWithoutService returns a workload that listens and has no Service, where nearly all the others have one.
func (r resource) workloadWithoutService() *timeline.Workload {
	near := r.judge.beside(&r.Object)
	if !r.world.ShowsAll(observation.ServiceKind, &r.Object) {
		return nil
	}
	var served, unserved []*timeline.Workload
	for _, w := range near.workloads {
		if w.Spec == nil || w.Spec.Template == nil || !w.GoneAt.IsZero() || len(portsOf(w.Spec.Template)) == 0 {
			continue
		}
		if slices.ContainsFunc(near.services, func(s *timeline.Service) bool { return s.GoneAt.IsZero() && isServedBy(w, s) }) {
			served = append(served, w)
		} else {
			unserved = append(unserved, w)
		}
	}
	const usual = 3 // served for each that is not
	if len(unserved) == 0 || len(served) < usual*len(unserved) {
		return nil
	}
	return unserved[0]
}
