package diagnose

import (
	"slices"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "quota-full",
	Title: "A quota is used up, and something is missing",
	Doc: `When a quota refuses a Service or a claim, only whoever applied it sees the error. No event is recorded, and the object simply does not exist.

So Podline infers this: the quota is used up, and something that it counts is missing. That is a claim that a pod waits for, or the Service of a workload that has a port and none. Many workloads need none, so that is {info} until something fails to resolve its name. A full quota with nothing missing is not reported.`,

	Reasons:  []string{"services", "storage"},
	rank:     namespaceRank,
	explains: podsMissing,
	dormant:  true,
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
		if unserved := r.workloadsWithoutService(); len(unserved) > 0 {
			return r.serviceMayBeRefused(full, unserved)
		}
	}
	return nil
}

func (r resource) serviceMayBeRefused(full string, unserved []*timeline.Workload) *Finding {
	var names, addresses []string
	since := r.now
	for _, w := range unserved {
		names, addresses = append(names, nameOf(w.Ref)), append(addresses, unresolved+w.Name+"."+w.Namespace)
		if !w.CreatedAt.IsZero() && w.CreatedAt.Before(since) {
			since = w.CreatedAt
		}
	}
	f := r.quotaFinding("services", full, list(names)+either(len(names) == 1, " has", " have")+" no Service", since)
	f.Severity, f.Addresses = Info, addresses
	f.Summary = prose(f.Headline(), "If one was applied, the quota refused it, which leaves no event.")
	f.Fix = "Nothing, if none is needed. Otherwise raise the quota with " + editCommand(r.Namespace, "quota", r.Name) + ", and apply the Service again."
	return f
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

// workloadsWithoutService returns those that offer clients a port, and have no Service.
func (r resource) workloadsWithoutService() []*timeline.Workload {
	near := r.judge.beside(&r.Object)
	if !r.world.ShowsAll(observation.ServiceKind, &r.Object) {
		return nil
	}
	return pick.Where(near.workloads, func(w *timeline.Workload) bool {
		if w.Spec == nil || w.Spec.Template == nil || !w.GoneAt.IsZero() {
			return false
		}
		listens := slices.ContainsFunc(portsOf(w.Spec.Template), func(p port) bool { return !p.isAuxiliary() })
		return listens && !slices.ContainsFunc(near.services, func(s *timeline.Service) bool { return s.GoneAt.IsZero() && isServedBy(w, s) })
	})
}
