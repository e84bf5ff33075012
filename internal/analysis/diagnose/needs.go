package diagnose

import (
	"net"
	"slices"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// What a failing pod needs and what a failing subject provides, by which package story links the two.

// ClusterDNS is the need of every pod that resolves names. A Service is needed by the fingerprint of its name.
const ClusterDNS = "dns"

// NetworkOf returns the need that the network agent on a node meets.
func NetworkOf(node string) string { return "network/" + node }

// A Place is where a failing pod runs.
type Place struct {
	Node string `json:"node,omitempty"`
	Zone string `json:"zone,omitempty"`

	// WellOnOtherNode and WellInOtherZone are set if a twin there stayed ready as the pod began to fail.
	WellOnOtherNode bool `json:"wellOnOtherNode,omitzero"`
	WellInOtherZone bool `json:"wellInOtherZone,omitzero"`
}

// providedBy returns the needs that a Service meets.
func providedBy(s *timeline.Service) []string {
	if s.Spec == nil {
		return nil
	}
	return pick.Where([]string{s.Spec.Host, when(messages.IsClusterDNS(s.Ref, s.Spec), ClusterDNS)}, func(need string) bool { return need != "" })
}

func (p pod) isNetworkAgent() bool {
	return p.Workload != nil && p.Workload.Kind == observation.DaemonSetKind && messages.IsNetworkAgent(p.Workload.Name)
}

// markNeeds notes, of each failure that may come from outside the pod, what the pod needs and where it runs.
func (p pod) markNeeds(episodes []*Episode) {
	for _, e := range episodes {
		if p.Node != "" && p.isNetworkAgent() && ruleOf(e.Code).explains != 0 {
			e.Clues.Provides = []string{NetworkOf(p.Node)}
			continue // it needs no pod network, so its node is no excuse
		}
		if e.IsFromOutside() || e.Code == "unexplained" {
			e.Clues.Needs = p.needsOfSandbox(e.Span())
		}
		began := e.Span().From
		soon := instant(began)[0].Widened(slack, Together)
		hasOwnCause := slices.ContainsFunc(episodes, func(other *Episode) bool {
			return other.IsFailure() && (other.HasOwnCause() || other.Reason == "cpu-throttled") && other.Span().Overlaps(soon)
		})
		if !ruleOf(e.Code).dependent || hasOwnCause {
			continue
		}
		twins, oneStayed := p.twinsWellAfter(began)
		e.Clues.Place = p.placeBeside(twins)
		e.Clues.FromStart = began.Sub(p.Life.From) < usualStart && !wasSteady(p.Ready(), began)
		e.Clues.Needs = p.needsBehind(e, oneStayed)
		e.Clues.Restarted = slices.ContainsFunc(p.containers, func(c container) bool {
			return c.Name == e.Subject.Container && len(c.Runs) > 0 && slices.ContainsFunc(c.endedBy(timeline.Cause(observation.Liveness)),
				func(run timeline.Run) bool { return e.Span().Widened(0, slack).Contains(run.EndedAt) })
		})
	}
}

// needsOfSandbox returns its node's network, if the kubelet failed to set that up or to take it down within a span.
func (p pod) needsOfSandbox(span timeline.Span) []string {
	if slices.ContainsFunc(p.eventsFor("FailedCreatePodSandBox", "NetworkNotReady", "FailedKillPod"), func(e timeline.Event) bool {
		return e.Overlaps(span.Widened(nearby, 0)) && messages.Sandbox.Reason(e.Message) == "network"
	}) {
		return []string{NetworkOf(p.Node)}
	}
	return nil
}

// needsBehind returns the needs for want of which an episode may have come about.
func (p pod) needsBehind(e *Episode, hasWellTwin bool) []string {
	host, _ := splitAddress(e.Clues.Dependency)
	namesAnother := host != "" && host != "localhost" && !net.ParseIP(host).IsLoopback()
	switch {
	case e.Code == sandboxFailedCode:
		return p.needsOfSandbox(e.Span())
	case e.Reason == messages.DNS:
		return []string{ClusterDNS}
	case hasWellTwin, namesAnother, e.Reason == messages.Credentials:
		return nil // a twin needs all the same things, and a message says more than a reference
	}
	needs := p.world.HostsOf(p.Pod, e.Span().From)
	// The hosts in a Secret are never seen, so only a sudden failure is put down to those.
	hasSecret := slices.ContainsFunc(p.Spec().Configs, func(use observation.ConfigUse) bool { return use.Kind == observation.SecretKind })
	if len(needs) > 0 || (hasSecret && !e.Clues.Onset.IsZero()) {
		needs = append(needs, ClusterDNS)
	}
	return needs
}

func (p pod) placeBeside(wellTwins []*timeline.Pod) Place {
	zoneOf := func(of *timeline.Pod) string {
		if node := p.world.Node(of); node != nil {
			return node.Zone
		}
		return ""
	}
	place := Place{Node: p.Node, Zone: zoneOf(p.Pod)}
	for _, twin := range wellTwins {
		place.WellOnOtherNode = place.WellOnOtherNode || (twin.Node != p.Node && twin.Node != "")
		place.WellInOtherZone = place.WellInOtherZone || (zoneOf(twin) != place.Zone && zoneOf(twin) != "")
	}
	return place
}

// namesConfigsAndFails reports whether its ConfigMaps may say what it lacks.
func (p pod) namesConfigsAndFails() bool {
	return len(p.Spec().Configs) > 0 && (p.Restarts() > 0 || slices.ContainsFunc(p.containers, func(c container) bool {
		return len(c.dips) > 0 || c.stuck != nil || c.lastEnded().Troubled()
	}))
}
