package story

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// spreading is how far apart one fault of a place may show in its pods, whose probes differ. A judgement.
const spreading = 2 * time.Minute

// A scale is a size of place: a zone or a node.
type scale struct {
	nameOf        func(diagnose.Place) string
	isWellOutside func(diagnose.Place) bool
	fewestNodes   int
}

var scales = []scale{
	{func(p diagnose.Place) string { return p.Zone }, func(p diagnose.Place) bool { return p.WellInOtherZone }, 2},
	{func(p diagnose.Place) string { return p.Node }, func(p diagnose.Place) bool { return p.WellOnOtherNode }, 1},
}

// findFaultyPlaces puts under one episode the failures with no known cause that keep to one zone or node.
func (l *linker) findFaultyPlaces() {
	byCluster := map[string][]*Episode{}
	for _, e := range l.all {
		if e.Cause == "" && e.Clues.Place.Node != "" && (e.IsFailure() || isSlightLapse(e)) {
			byCluster[e.Subject.Cluster] = append(byCluster[e.Subject.Cluster], e)
		}
	}
	for _, failures := range byCluster {
		for _, s := range scales {
			byPlace := map[string][]*Episode{}
			for _, e := range failures {
				if name := s.nameOf(e.Clues.Place); name != "" {
					byPlace[name] = append(byPlace[name], e)
				}
			}
			for _, here := range byPlace {
				l.findFaultsOf(s, here, failures)
			}
		}
	}
	slices.SortFunc(l.all, byBeginning)
}

// findFaultsOf weighs the failures in one place against all those of its cluster.
func (l *linker) findFaultsOf(s scale, here, everywhere []*Episode) {
	for i, first := range here {
		if first.Cause != "" || !s.isWellOutside(first.Clues.Place) {
			continue
		}
		onset := first.Span().From
		window := timeline.Between(onset, onset.Add(spreading))
		witnesses := pick.Where(beginningIn(here[i:], window), func(e *Episode) bool {
			return e.Cause == "" && s.isWellOutside(e.Clues.Place) && e.Span().Widened(lag, lag).Overlaps(first.Span())
		})
		if len(workloadsOf(witnesses)) < 2 {
			continue
		}
		witnesses = s.confirmed(witnesses, beginningIn(everywhere, window.Widened(lag, 0)))
		if !slices.ContainsFunc(witnesses, func(e *Episode) bool { return l.fresh[e] || l.wasUnder[e] != nil }) {
			continue
		}

		// A pod with no twin to compare joins if it failed suddenly, and one that comes to the place later if it fails from its start.
		fault := mostOf(witnesses, witnesses[0].Span().From)
		members := pick.Where(beginningIn(here, Hull(fault.Widened(lag, 0), window)), func(e *Episode) bool {
			isSudden := !e.Clues.Onset.IsZero() && window.Widened(lag, 0).Contains(e.Span().From)
			isAlike := s.isWellOutside(e.Clues.Place) && (fault.Contains(e.Span().From) || slices.Contains(witnesses, e))
			return e.Cause == "" && (isAlike || isSudden)
		})
		joint := faultyPlace(s.nameOf(first.Clues.Place), members, len(workloadsOf(witnesses)))
		l.addJoint(joint, members)
		if s.fewestNodes == 1 {
			joint.Clues.Needs = []string{diagnose.NetworkOf(joint.Subject.Name)}
			l.link(joint)
		}
	}
}

// confirmed returns those witnesses of a fault whose workloads do not fail outside its place, or none if chance could explain them.
func (s scale) confirmed(witnesses, meanwhile []*Episode) []*Episode {
	place, fewest := s.nameOf(witnesses[0].Clues.Place), 2
	failsOutside := map[diagnose.Subject]bool{}
	for _, e := range meanwhile {
		if s.nameOf(e.Clues.Place) != place {
			failsOutside[e.Owner()] = true
		}
	}
	// Where single replicas fail all the time, two will now and then do so in one place.
	if len(failsOutside) >= several {
		fewest = several
	}
	witnesses = pick.Where(witnesses, func(e *Episode) bool { return !failsOutside[e.Owner()] })
	if len(workloadsOf(witnesses)) < fewest || len(nodesOf(witnesses)) < s.fewestNodes {
		return nil
	}
	return witnesses
}

// beginningIn returns the episodes that begin within a span. They must be in that order.
func beginningIn(episodes []*Episode, span timeline.Span) []*Episode {
	episodes = episodes[sort.Search(len(episodes), func(i int) bool { return !episodes[i].Span().From.Before(span.From) }):]
	return episodes[:sort.Search(len(episodes), func(i int) bool { return !span.Open && episodes[i].Span().From.After(span.To) })]
}

func nodesOf(episodes []*Episode) []string {
	nodes := make([]string, len(episodes))
	for i, e := range episodes {
		nodes[i] = e.Clues.Place.Node
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// faultyPlace names no workload in its words, since whoever sees one of the pods is shown them.
func faultyPlace(name string, members []*Episode, compared int) *Episode {
	first, nodes := members[0], nodesOf(members)
	span := mostOf(members, first.Span().From)
	e := &Episode{Finding: diagnose.Finding{
		Code: diagnose.NodeFaultyCode, Severity: diagnose.Critical, Basis: timeline.Inferred, Episodes: timeline.Spans{span},
		Subject: diagnose.Subject{Cluster: first.Subject.Cluster, Ref: observation.Ref{Kind: observation.NodeKind, Name: first.Clues.Place.Node}},
	}}
	fail, are := "fail", "are"
	if !span.Open {
		fail, are = "failed", "were"
	}
	where, elsewhere, place := "on node "+name, "on other nodes", "node"
	e.Fix = "Cordon and drain the node, so that its pods move. Then look at its pod network, kube-proxy, DNS cache and disks: it can be Ready without those."
	if len(nodes) > 1 {
		where, elsewhere, place = fmt.Sprintf("in zone %s, on %s", name, timeline.Plural(len(nodes), "node")), "in other zones", "zone"
		e.Reason, e.Fix = "zone", "Move traffic and pods out of the zone, and look at its network and at the provider's status. Its nodes can be Ready all the while."
	}
	e.Summary = fmt.Sprintf("Pods of %s %s only %s, and their replicas %s %s well. That points to the %s, and not to the programs.",
		timeline.Plural(compared, "workload"), fail, where, elsewhere, are, place)
	for _, member := range members[:min(len(members), mostNamed)] {
		if pod := member.Subject.Object(); !slices.ContainsFunc(e.Related, func(s diagnose.Subject) bool { return s.Object() == pod }) {
			e.Related = append(e.Related, diagnose.Subject{Cluster: pod.Cluster, Ref: member.Subject.Ref})
			e.Evidence = append(e.Evidence, timeline.Evidence{
				At: member.Span().From, Pod: pod.UID, Lane: timeline.ReadyLane, Text: "Pod " + member.Subject.Name + " began to fail.",
			})
		}
	}
	return e
}
