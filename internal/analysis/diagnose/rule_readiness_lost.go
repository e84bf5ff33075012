package diagnose

import (
	"slices"

	"podline/internal/analysis/lastwords"
	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// ReadinessLostCode is the one whose info findings package story looks for a cause of.
const ReadinessLostCode = "readiness-lost"

var _ = register(&Rule{
	Code:  ReadinessLostCode,
	Title: "It was ready, and then was not",
	Doc: `The container had been ready, and then failed its readiness probe for one long stretch while it kept running. It was out of its Services for that time.

A readiness probe restarts nothing, so a container that is stuck this way stays so until it recovers or someone deletes it.

It is {info} where another replica took over at that moment, as a new leader does. So is a first lapse of under two minutes, unless it took a Service down or has a cause that others share.`,

	Reasons:   messages.Reasons(),
	ReadsLogs: true,
	rank:      readinessRank,
	explains:  notUp | probeFailing,
	follows:   probeFaults,
	dependent: true,
	dormant:   true,
	checks:    []check{on(findReadinessLost)},
})

func findReadinessLost(c container) *Finding {
	if len(c.dips) != 1 {
		return nil
	}
	h, dip := c.probes[observation.Readiness], c.dips[0]
	// A program that says what is wrong, or that its page is gone, will not pass with time.
	certain := c.complaint(h) != lastwords.Words{} || h.mostlySays(brokenAnswer.matches)
	isLong := c.pod.lasted(dip, longLapse)
	if !isLong && dip.Length(c.pod.now) < certainFault {
		return nil
	}
	f := &Finding{
		Severity: Warning,
		Basis:    c.readinessBasis,
		Fix:      prose(c.readOutput("See what changed at that time", false), "Check what the probe depends on."),
		Evidence: append(c.citeProbes(h.failures), c.pod.evidence(timeline.ReadyLane, dip.From, "It stopped being ready.")),
		Episodes: c.dips,
	}
	lead := sentence("%s %s unready%s, after having been ready", c.title(), c.pod.tense(dip), c.pod.lasting(dip))
	verdict := restartsNothing
	if twin := c.pod.steadyTwin(dip); twin != nil {
		lead = sentence("One replica went bad: %s %s unready%s, while its twin %s the same probe",
			c.lowerTitle(), c.pod.tense(dip), c.pod.lasting(dip), either(dip.Open, "passes", "passed"))
		f.Evidence = append(f.Evidence, timeline.Evidence{At: dip.From, Text: sentence("Pod %s stayed ready", twin.Name)})
		f.Fix = prose(c.readOutput("See what happened to it", false), when(dip.Open, c.pod.replacementAdvice()))
	}
	if !isLong && !certain && !c.lapsesAgain {
		f.Severity = Info
	}
	if c.standsBy(h) && c.pod.handedOver(dip) {
		f.Severity, verdict = Info, "Another replica became ready as it did so, as when a leader steps down."
	}
	f.Summary = prose(lead, h.quoteOutput(h.failures), verdict)
	return c.heed(h, f)
}

// replacementAdvice offers to delete a pod only where one just like it would take its place, and no data is its own.
func (p pod) replacementAdvice() string {
	w := p.world.Workload(p.Pod)
	isCurrent := w != nil && (len(w.Revisions) == 0 || last(w.Revisions).Name == p.Revision)
	if !isCurrent || w.Kind != observation.DeploymentKind || len(p.Claims) > 0 {
		return ""
	}
	return "Deleting the pod replaces it, and loses its logs." +
		when(len(p.Spec().Configs) > 0, " The new one takes any edit of its ConfigMaps and Secrets.")
}

// handedOver reports whether a twin that had been running unready became ready as the dip began.
func (p pod) handedOver(dip timeline.Span) bool {
	around := instant(dip.From)[0].Widened(handover, handover)
	return slices.ContainsFunc(p.siblings(), func(twin *timeline.Pod) bool {
		tookOver := slices.ContainsFunc(twin.Ready(), func(ready timeline.Span) bool { return around.Contains(ready.From) })
		return twin != p.Pod && tookOver && twin.Life.From.Before(around.From)
	})
}
