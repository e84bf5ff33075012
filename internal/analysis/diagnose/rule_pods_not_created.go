package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "pods-not-created",
	Title: "Its pods are refused",
	Doc: `The workload's controller asks for a pod, and the API server refuses it: for a quota, a missing service account, Pod Security, a webhook or a LimitRange. No pod exists, so {kubectl get pods} shows nothing wrong. The refusal is in the events of the ReplicaSet, StatefulSet, DaemonSet or Job.

The controller retries by itself, with a delay that grows to about 17 minutes. A refusal that passes within seconds, as when a service account is made just after its Deployment, is not reported.`,

	Reasons:  withMeanings("quota-cpu", "quota-memory", "quota-pods", "service-account", "pod-security", "webhook", "limit-range"),
	rank:     namespaceRank,
	explains: podsMissing,
	dormant:  true,
	checks:   []check{on(findPodsNotCreated)},
})

func findPodsNotCreated(w workload) *Finding {
	refused := w.refusals()
	if len(refused.spans) == 0 {
		return nil
	}
	episodes := timeline.Unite(refused.spans, refusalBreak)
	latest := last(episodes)
	reason, why, fix := w.explainRefusal(refused.message)
	_, isExcess := messages.ExcessIn(refused.message)
	toldInFull := isExcess || reason == "service-account"
	who := w.title()
	if rollout, ok := w.rolloutAt(latest.End(w.now)); ok && rollout.Outcome != timeline.RolloutComplete {
		who = capital(rollout.Label()) + " of " + w.Kind + " " + w.Name
	}
	f := &Finding{
		Reason:   reason,
		Severity: Warning,
		Summary: prose(
			sentence("%s %s make %ss%s", who, either(latest.Open, "cannot", "could not"), refusedKind(refused.message), when(why != "", ": "+why)),
			when(latest.Open, w.availability()),
			when(!toldInFull, reporting("The API server", refusalGist(refused.message))),
		),
		Fix:      fix,
		Evidence: refused.evidence,
		Episodes: episodes,

		dependency: messages.WebhookAddress(refused.message),
	}
	counts, known := w.counts()
	switch {
	case latest.Open && known && counts.Available == 0 && !w.runsJobs():
		f.Severity = Critical
	case !latest.Open && episodes.Length(w.now) < usualWait:
		f.Severity = Info
	}
	return f
}

// refusedKind says what a refusal is of. A Job or a ReplicaSet can be refused before any pod is.
func refusedKind(message string) string {
	switch {
	case strings.Contains(message, "Error creating job"):
		return "Job"
	case strings.Contains(message, "create new replica set"):
		return "ReplicaSet"
	}
	return "pod"
}

// refusals returns when its controller was refused for longer than it takes to apply a few manifests.
func (w workload) refusals() blockage {
	var b blockage
	noSet := pick.Where(w.conditions("Progressing", "False"), func(c timeline.Condition) bool { return c.Reason == messages.NoReplicaSet })
	for _, c := range slices.Concat(w.conditions("ReplicaFailure", "True"), noSet) {
		if c.Reason != "FailedDelete" {
			b.spans, b.message = append(b.spans, c.Span), cmp.Or(c.Message, b.message)
			b.evidence = shownAt(timeline.ReplicasLane, c.From, sentence("%s is %s", c.Type, c.Status), c.Message)
		}
	}
	if events := withReason(w.Events, "FailedCreate", messages.NoReplicaSet); len(events) > 0 {
		if len(b.spans) == 0 {
			b.spans = w.refusedByEvents(events)
		}
		b.message, b.evidence = last(events).Message, append(b.evidence, cite(last(events)))
	}
	b.spans = pick.Where(b.spans, func(span timeline.Span) bool { return w.lasted(span, blip) })
	if messages.Refusal.Reason(b.message) == messages.Passing {
		return blockage{}
	}
	return b
}

// refusedByEvents dates the refusals of a controller that has no condition for them.
func (w workload) refusedByEvents(events []timeline.Event) timeline.Spans {
	latest := last(events).To
	made := slices.ContainsFunc(w.Pods(), func(p *timeline.Pod) bool { return p.CreatedAt.After(latest) })
	made = made || slices.ContainsFunc(withReason(w.Events, "SuccessfulCreate"), func(e timeline.Event) bool { return !e.To.Before(latest) })
	stillShort := w.now.Sub(latest) < longestRetry || w.reader.hidesBeginnings()
	if counts, known := w.counts(); known && !w.runsJobs() {
		stillShort = counts.Existing < counts.Wanted || counts.Updated < counts.Wanted
	}
	var spans []timeline.Span
	for _, e := range events {
		spans = append(spans, e.Span)
	}
	episodes := timeline.Unite(spans, longestRetry)
	if stillShort && !made && w.GoneAt.IsZero() {
		episodes[len(episodes)-1] = timeline.Since(last(episodes).From)
		return episodes
	}
	// An age bounds a time loosely, so only the count shows that refusals went on.
	if occurrences(events) <= retriesInABlip {
		return nil
	}
	return episodes
}

func (w workload) explainRefusal(message string) (reason, why, fix string) {
	reason = messages.Refusal.Reason(message)
	switch reason {
	case "quota":
		return w.explainQuota(message)
	case "service-account":
		name := messages.ServiceAccount(message)
		return reason, "its service account " + when(name != "", name+" ") + "does not exist",
			"Create it with " + command(w.Namespace, "create serviceaccount %s", shellWord(name, "NAME")) + ", or correct `serviceAccountName`."
	case "pod-security":
		const exemption = " If it truly needs more, ask whoever owns the namespace for an exception."
		if strings.Contains(message, "security context constraint") {
			return reason, "no security context constraint that they may use allows them",
				"Leave out or correct the `securityContext` fields that the message lists. " +
					"OpenShift assigns `runAsUser` and `fsGroup` itself." + exemption
		}
		level := messages.SecurityLevel(message)
		return reason, "they break the namespace's Pod Security level" + when(level != "", ", "+level),
			"Set the `securityContext` fields that the message lists." + exemption
	case "webhook":
		name := either(messages.Webhook(message) != "", "admission check "+messages.Webhook(message), "an admission check")
		if strings.Contains(message, "failed calling webhook") {
			meaning := messages.MeaningOf(message)
			particular := meaning.Reason == messages.Certificate || meaning.Reason == messages.Handshake
			return reason, name + " does not answer",
				prose("Look at the Service and pods behind that webhook.", when(particular, messages.Fix(meaning.Reason)))
		}
		return reason, name + " denies them", "Change the template as the message asks, or ask whoever owns that policy."
	case "limit-range":
		return reason, "their resources are outside the namespace's LimitRange",
			"Bring its requests and limits within " + command(w.Namespace, "describe limitrange") + "."
	}
	if meaning := messages.MeaningOf(message); meaning.Reason != "" {
		return meaning.Reason, "", messages.Fix(meaning.Reason)
	}
	events := command(w.Namespace, "get events --field-selector reason=FailedCreate")
	return "", "", "The FailedCreate event has the reason: see " + events + "."
}

func (w workload) explainQuota(message string) (reason, why, fix string) {
	excess, known := messages.ExcessIn(message)
	if !known {
		if strings.Contains(message, "must specify") {
			return "quota", "a quota demands requests or limits that they do not set",
				"Set those that the message names, or give the namespace a LimitRange with defaults."
		}
		return "quota", "a quota is used up", "Compare " + command(w.Namespace, "describe quota") + " with what a pod asks for."
	}
	var amounts []string
	reasons := map[string]bool{}
	for _, resource := range slices.Sorted(maps.Keys(excess.Limited)) {
		amounts = append(amounts, fmt.Sprintf("%s %s (%s used, and a %s needs %s)",
			resource, excess.Limited[resource], excess.Used[resource], refusedKind(message), excess.Requested[resource]))
		reason = cmp.Or(quotaReasons[resource], "quota")
		reasons[reason] = true
	}
	if len(reasons) > 1 {
		reason = "quota"
	}
	fix = "Raise the quota with " + editCommand(w.Namespace, "quota", excess.Quota) + ", or free some of it."
	if counts, _ := w.counts(); w.Kind == observation.DeploymentKind && counts.Updated < counts.Existing {
		fix += " A rolling update needs room for its extra pods, unless `maxSurge` is 0."
	}
	return reason, "quota " + excess.Quota + " allows " + list(amounts), fix
}

var quotaReasons = map[string]string{
	"cpu": "quota-cpu", "requests.cpu": "quota-cpu", "limits.cpu": "quota-cpu",
	"memory": "quota-memory", "requests.memory": "quota-memory", "limits.memory": "quota-memory",
	"pods": "quota-pods", "count/pods": "quota-pods",
}

// refusalGist drops the name of the pod that was refused, which is never the same twice.
func refusalGist(message string) string {
	if _, rest, found := strings.Cut(message, "is forbidden: "); found {
		message = rest
	}
	if _, constraints, found := strings.Cut(message, "any security context constraint: "); found {
		return messages.WithoutUnusableConstraints(constraints)
	}
	return message
}
