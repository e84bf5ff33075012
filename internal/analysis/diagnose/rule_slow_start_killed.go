package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "slow-start-killed",
	Title: "Killed before it has finished starting",
	Doc: `Nothing listens yet on the port that the container declares or its Service leads to, and every run is killed at the probe's first chance. The program most likely needs longer to start than the probe allows, so it never gets there.

This is likely, not proven: a program that is stuck, or that listens on localhost only, looks the same from outside.

A startup probe holds liveness back until it passes once. Its allowance is a ceiling and not a delay, so a generous one costs nothing.`,

	Reasons:   messages.Reasons(),
	ReadsLogs: true,
	rank:      probeRank,
	explains:  runEnded | notUp | probeFailing,
	dependent: true,
	checks:    []check{onEachProbe(killedWhileStarting)},
})

func killedWhileStarting(c container, h *probeHistory) *Finding {
	runs := pick.Where(h.kills.runs, func(r timeline.Run) bool { return !r.StartedAt.IsZero() })
	afterStartup := h.kind == observation.Liveness && c.Spec.Startup != nil
	if h.spec == nil || (len(runs) == 0 && !c.firstKillCameAtOnce(h)) || afterStartup || !c.notListening(h) || c.speaksOtherProtocol(h) {
		return nil
	}
	if open, local := c.listening(); slices.Contains(local, fmt.Sprint(c.refusedPort(h))) || (len(open) > 0 && !c.declares(c.refusedPort(h))) {
		return nil // it has started, and listens elsewhere
	}
	passed := timeline.Extents(h.successes, nil)
	for _, run := range runs {
		// A scrape that straddles the end may hold the next run's first success.
		if !h.mayNeverHavePassed(c, run) || passed.Covers(run.Extent().Widened(-slack, -slack)) {
			return nil
		}
	}
	episodes, severity, harm := h.harm(c)
	said := c.complaint(h)
	f := &Finding{
		Severity: severity,
		Summary: prose(
			clause(harm)+", probably before it had finished starting.",
			sentence("The probe allows about %s, and nothing was listening on its port by then", timeline.Duration(h.allowance())),
			h.aftermath(c),
		),
		Fix: "Give it much longer with a startup probe. That is a ceiling: the wait ends at the first success. " +
			"If it still does not start, check that it listens on all addresses and not on localhost.",
		Basis:    timeline.Inferred,
		Evidence: append(c.citeKills(h), c.citeProbes(h.failures)...),
		Episodes: episodes,

		dependency: dependencyIn(said),
	}
	if said.Reason != "" {
		f.Reason, f.Fix = said.Reason, prose(messages.Fix(said.Reason), "More time helps only if that passes by itself.")
		f.QuoteLastWords(said.Line)
		return f
	}
	f.Patch = c.patch(func(written observation.Container) fields {
		probe := copyOf(written.Probe(h.kind))
		changedSince := written.Image != c.Spec.Image || (written.Startup != nil && h.kind != observation.Startup)
		if probe == nil || changedSince || written.Probe(h.kind).FailureThreshold != h.spec.FailureThreshold {
			return nil
		}
		period := max(h.period(), time.Second)
		probe["periodSeconds"] = int(period / time.Second)
		probe["failureThreshold"] = int(max(10*h.allowance(), usualStart) / period)
		return fields{"startupProbe": probe}
	})
	return f
}

// firstKillCameAtOnce judges by events, where no run is dated: the first kill followed the first start at the probe's first chance.
func (c container) firstKillCameAtOnce(h *probeHistory) bool {
	i := slices.IndexFunc(c.events, func(e timeline.Event) bool { return e.Reason == "Started" })
	if i < 0 || len(h.kills.events) == 0 {
		return false
	}
	lived := h.kills.events[0].From.Sub(c.events[i].From)
	return lived >= 0 && lived <= h.allowance()+h.period()+slack
}

// notListening reports whether the probe finds nothing on a port that is known to be the program's.
func (c container) notListening(h *probeHistory) bool {
	if h.viaMesh() {
		// The mesh's sidecar answers 500 for an app that it cannot reach.
		return h.mostlySays(func(output string) bool { return strings.HasSuffix(output, "statuscode: 500") })
	}
	if c.pod.Container("linkerd-proxy") != nil && h.mostlySays(badGateway.matches) {
		return true // Linkerd's answer for a closed port
	}
	asked := c.refusedPort(h)
	return h.findsPortClosed() && (c.declares(asked) || (len(c.Spec.Ports) == 0 && c.pod.isServedOn(asked)))
}

// isServedOn reports whether a Service that lists the pod leads to the port.
func (p pod) isServedOn(number int32) bool {
	return slices.ContainsFunc(p.listingServices(), func(s *timeline.Service) bool {
		return s.Spec != nil && number != 0 && slices.Contains(targetsOf(s.Spec), port{number: number})
	})
}

var badGateway = newPattern(`statuscode: 502\b`)
