package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "autoscaler-limited",
	Title: "An autoscaler cannot do its job",
	Doc: `A HorizontalPodAutoscaler cannot scale its workload, so nothing will when load changes.

With {at-maximum} it has gone on wanting more pods than {maxReplicas} allows. Merely being at the maximum is {info}.

With {no-metrics} it cannot compute how many are needed. A target given as a percentage needs a request for that resource on every container, sidecars included. New pods have no metrics for a minute or so, which does not count.

With {no-target} the workload that it names does not exist, or cannot be scaled.`,

	Reasons:  []string{"at-maximum", "no-metrics", "no-target"},
	rank:     aroundRank,
	explains: warned,
	follows:  []string{"route-broken", anyFailure},
	ofObject: true,
	checks: []check{
		onMany(findAutoscalerLimits),
		reads(Relations, func(r resource) bool { return len(r.withoutMetrics()) > 0 }),
	},
})

func (r resource) isAutoscaler() bool { return r.Kind == observation.AutoscalerKind }

func findAutoscalerLimits(r resource) []*Finding {
	if !r.isAutoscaler() {
		return nil
	}
	a := autoscaler{resource: r, target: "its workload"}
	targets := r.named(observation.Scales)
	if len(targets) > 0 {
		a.target, a.workload = targets[0].Kind+" "+targets[0].Name, r.workloadAt(targets[0])
	}
	reports := pick.Where([]*Finding{a.atMaximum(), a.noMetrics(), a.noTarget()}, func(f *Finding) bool { return f != nil })
	for _, f := range reports {
		if f.Related = targets; len(targets) > 0 {
			f.Workload = &targets[0].Ref
		}
	}
	return reports
}

type autoscaler struct {
	resource
	target   string             // in words
	workload *timeline.Workload // nil if it is not known
}

func (a autoscaler) title() string {
	return either(a.Name == "", "The autoscaler", "Autoscaler "+a.Name)
}

func (a autoscaler) atMaximum() *Finding {
	limited := pick.Where(a.conditions("ScalingLimited", "True"), func(c timeline.Condition) bool { return c.Reason == "TooManyReplicas" })
	lasting := pick.Where(limited, func(c timeline.Condition) bool { return a.lasted(c.Span, longestPeak) })
	f := &Finding{
		Reason: "at-maximum",
		Fix:    "If the load is real, raise `maxReplicas` with " + a.edit() + ", once the nodes and what the pods depend on have room for more.",
	}
	if len(lasting) > 0 {
		latest := last(lasting)
		most := a.Versions().At(latest.End(a.now).Add(-time.Millisecond)).Fields[observation.MaxReplicasField]
		f.Severity, f.Episodes, f.Evidence = Warning, timeline.Unite(timeline.Extents(lasting, nil), nearby), []timeline.Evidence{citeCondition(latest)}
		f.Summary = sentence("%s %s at its maximum%s%s, and %s more for %s", a.title(), a.tense(latest.Span),
			when(most != "", " of "+most+" pods"), a.lasting(latest.Span), either(latest.Open, "wants", "wanted"), a.target)
		return f
	}
	if len(a.Bounds) == 0 {
		return nil
	}
	bounds := last(a.Bounds)
	if !bounds.Open || bounds.Desired < bounds.Max || bounds.Max <= max(bounds.Min, 1) {
		return nil
	}
	f.Severity, f.Episodes = Info, timeline.Spans{bounds.Span}
	f.Summary = sentence("%s is at its maximum of %d pods, so %s cannot grow further", a.title(), bounds.Max, a.target)
	f.Evidence = shownAt(timeline.ReplicasLane, bounds.From, f.Summary)
	return f
}

// withoutMetrics leaves out an autoscaler that rests because its workload was scaled to zero.
func (r resource) withoutMetrics() []timeline.Condition {
	return pick.Where(r.conditions("ScalingActive", "False"), func(c timeline.Condition) bool { return c.Reason != "ScalingDisabled" })
}

var missingRequest = regexp.MustCompile(`missing request for ([a-z]+)`)

// metricFailures are the reasons of the autoscaler's events for a metric that it cannot get.
var metricFailures = []string{
	"FailedGetResourceMetric", "FailedGetContainerResourceMetric", "FailedGetPodsMetric", "FailedGetObjectMetric",
	"FailedGetExternalMetric", "FailedComputeMetricsReplicas", "InvalidMetricSourceType",
}

func (a autoscaler) noMetrics() *Finding {
	f, message := a.unable(a.withoutMetrics(), metricFailures, func(c timeline.Condition) time.Duration {
		if missingRequest.MatchString(c.Message) || a.lackedARequest(c.Span) != "" {
			return blip // waiting mends nothing
		}
		return metricsDelay
	})
	if f == nil {
		return nil
	}
	latest := last(f.Episodes)
	if !missingRequest.MatchString(message) {
		message = cmp.Or(a.lackedARequest(latest), message)
	}
	f.Reason = "no-metrics"
	f.Fix = "Check the API that serves this metric, with `kubectl get apiservices`, and that the workload has ready pods to measure."
	since := a.lasting(latest)
	if match := missingRequest.FindStringSubmatch(message); match != nil {
		f.Fix = "Give every container of " + a.target + " a " + match[1] + " request, sidecars included, or set the target as an `AverageValue`."
		since = cmp.Or(a.sinceRollout(latest), since)
	} else {
		f.suspects = slices.Concat(a.troubledPods(a.workload, latest), a.metricServers())
	}
	lead := sentence("%s %s no metric%s, so it %s not scale %s", a.title(), either(latest.Open, either(since == "", "has", "has had"), "had"),
		since, either(latest.Open, "can", "could"), a.target)
	f.Summary = prose(strings.Replace(lead, "can not", "cannot", 1), reporting("It", message))
	return f
}

// lackedARequest returns an event's message that says so within a span, or "". The condition keeps only its
// last message, and once the request is back, that is about new pods which have yet to be measured.
func (a autoscaler) lackedARequest(span timeline.Span) string {
	for _, e := range withReason(a.Events, metricFailures...) {
		if e.Overlaps(span) && missingRequest.MatchString(e.Message) {
			return e.Message
		}
	}
	return ""
}

// sinceRollout names the rollout that changed a request just before the span, or returns "".
func (a autoscaler) sinceRollout(span timeline.Span) string {
	if a.workload == nil {
		return ""
	}
	for _, rollout := range slices.Backward(a.workload.Rollouts) {
		requests := pick.Where(rollout.Changes, func(change string) bool { return strings.Contains(change, "request") })
		if len(requests) > 0 && timeline.Between(span.From, span.From).Widened(episodeBreak, nearby).Contains(rollout.At) {
			return " since " + rollout.Label() + " (" + strings.Join(requests, "; ") + ")"
		}
	}
	return ""
}

// metricServers returns the APIServices of the metrics APIs, whose names Kubernetes fixes.
func (a autoscaler) metricServers() []Subject {
	var subjects []Subject
	for _, name := range []string{"v1beta1.metrics.k8s.io", "v1beta1.custom.metrics.k8s.io", "v1beta2.custom.metrics.k8s.io", "v1beta1.external.metrics.k8s.io"} {
		subjects = append(subjects, Subject{Cluster: a.Cluster, Ref: observation.Ref{Kind: observation.APIServiceKind, Name: name}})
	}
	return subjects
}

func (a autoscaler) noTarget() *Finding {
	unable := pick.Where(a.conditions("AbleToScale", "False"), func(c timeline.Condition) bool { return c.Reason == "FailedGetScale" })
	f, message := a.unable(unable, []string{"FailedGetScale"}, func(timeline.Condition) time.Duration { return usualWait })
	if f != nil {
		f.Reason = "no-target"
		f.Summary = prose(sentence("%s %s not find %s", a.title(), either(f.Ongoing(), "does", "did"), a.target), reporting("It", message))
		f.Fix = "Correct the `apiVersion`, `kind` and `name` of its `scaleTargetRef` with " + a.edit() + ". If the workload was removed on purpose, so can the autoscaler be."
	}
	return f
}

// unable begins a finding from the conditions that lasted or, where none is shown, from events. It also returns their message.
func (a autoscaler) unable(conditions []timeline.Condition, reasons []string, least func(timeline.Condition) time.Duration) (*Finding, string) {
	lasting := pick.Where(conditions, func(c timeline.Condition) bool { return a.lasted(c.Span, least(c)) })
	if len(lasting) > 0 {
		episodes := timeline.Unite(timeline.Extents(lasting, nil), nearby)
		return &Finding{Severity: Warning, Episodes: episodes, Evidence: []timeline.Evidence{citeCondition(last(lasting))}}, last(lasting).Message
	}
	latest, warned := a.lastWarning(reasons...)
	if !warned || len(a.Conditions) > 0 {
		return nil, ""
	}
	episodes := a.recurrences(withReason(a.Events, reasons...))
	if len(episodes) == 0 && a.reader.hidesBeginnings() && (latest.Count == 0 || missingRequest.MatchString(latest.Message)) {
		episodes = timeline.Spans{latest.Span}
	}
	if len(episodes) == 0 {
		return nil, ""
	}
	if a.now.Sub(latest.To) < longestSilence {
		episodes[len(episodes)-1] = timeline.Since(last(episodes).From)
	}
	return &Finding{Severity: Warning, Episodes: episodes, Evidence: []timeline.Evidence{cite(latest)}}, latest.Message
}
