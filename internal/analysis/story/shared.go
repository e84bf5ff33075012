package story

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

const (
	// several is how many workloads must fail together for their timing to mean something. A judgement.
	several = 3

	// In a large cluster a few failures a minute are usual. A burst must have one workload
	// for each usualShare onsets within the background on either side. These are judgements.
	background = 30 * time.Minute
	usualShare = 6

	// mostNamed bounds the workloads and the evidence that a shared onset lists.
	mostNamed = 200
)

// findSharedOnsets puts under one episode those that began together and have no known cause.
func (l *linker) findSharedOnsets() {
	byCluster := map[string][]*Episode{}
	for _, e := range l.all {
		if e.Cause == "" && e.IsFailure() && !e.Clues.Onset.IsZero() {
			byCluster[e.Subject.Cluster] = append(byCluster[e.Subject.Cluster], e)
		}
	}
	for _, onsets := range byCluster {
		slices.SortStableFunc(onsets, func(a, b *Episode) int { return a.Clues.Onset.Compare(b.Clues.Onset) })
		for _, burst := range l.bursts(onsets) {
			l.addJoint(sharedOnset(burst), burst)
		}
	}
	slices.SortFunc(l.all, byBeginning)
}

// addJoint adds an episode as the cause of some others. One that outlives it is left as a story of its own.
func (l *linker) addJoint(joint *Episode, members []*Episode) {
	joint.ID = diagnose.IDOf(joint.Code, joint.Subject)
	joint.Key = diagnose.KeyOf(joint.ID+members[0].ID, joint.Span().From)
	joint.Rated, joint.Wording = joint.Severity, diagnose.Wording(joint.Summary)
	joint.Clues.Host = members[0].Key
	for _, e := range members {
		if was := l.wasUnder[e]; was != nil && was.Code == joint.Code && l.byKey[was.Key] == nil {
			joint.Key, joint.Story = was.Key, was.Story
			break
		}
	}
	l.all, l.byKey[joint.Key], l.until[joint] = append(l.all, joint), joint, joint.Span()
	for _, e := range members {
		if !l.outlives(e, joint) {
			e.Cause = joint.Key
		}
	}
}

// bursts returns each group of onsets that stands out. They must be of one cluster, and in order.
func (l *linker) bursts(onsets []*Episode) [][]*Episode {
	indexAfter := func(t time.Time) int {
		return sort.Search(len(onsets), func(i int) bool { return onsets[i].Clues.Onset.After(t) })
	}
	var bursts [][]*Episode
	for first := 0; first < len(onsets); {
		at := onsets[first].Clues.Onset
		next := indexAfter(at.Add(diagnose.Together))
		usual := indexAfter(at.Add(background)) - indexAfter(at.Add(-background)) - (next - first)
		burst := withoutOutsiders(onsets[first:next])
		workloads := len(workloadsOf(burst))

		wasShared := l.isStillShared(burst)
		standsOut := workloads >= usual/usualShare && slices.ContainsFunc(burst, func(e *Episode) bool { return l.fresh[e] })
		switch {
		case workloads < several || (!wasShared && !standsOut):
			first = indexAfter(at)
		case burst[0].Clues.Onset.After(at):
			first = indexAfter(at) // the minute counts from the first that belongs
		default:
			bursts, first = append(bursts, burst), next
		}
	}
	return bursts
}

// isStillShared reports whether a burst holds most of an earlier shared onset. Once most of that have found a cause, the few that are left prove nothing.
func (l *linker) isStillShared(burst []*Episode) bool {
	left := map[*Episode]int{}
	for _, e := range burst {
		if was := l.wasUnder[e]; was != nil && was.Code == diagnose.SharedOnsetCode {
			if left[was]++; 2*left[was] >= l.hadUnder[was] {
				return true
			}
		}
	}
	return false
}

// withoutOutsiders drops those whose messages blame something that most of the others do not.
func withoutOutsiders(burst []*Episode) []*Episode {
	dependency, reason := sharedBy(burst, dependencyOf), sharedBy(burst, meaningOf)
	return pick.Where(burst, func(e *Episode) bool {
		if e.Clues.Dependency != "" && dependency != "" {
			return e.Clues.Dependency == dependency
		}
		return meaningOf(e) == "" || meaningOf(e) == reason
	})
}

func dependencyOf(e *Episode) string { return e.Clues.Dependency }

// meaningOf returns an episode's reason, if a message gave that.
func meaningOf(e *Episode) string {
	if messages.Fix(e.Reason) == "" {
		return ""
	}
	return e.Reason
}

// sharedBy returns the value that most of the episodes have, or "".
func sharedBy(burst []*Episode, value func(*Episode) string) string {
	counts := map[string]int{}
	for _, e := range burst {
		counts[value(e)]++
		if 2*counts[value(e)] > len(burst) {
			return value(e)
		}
	}
	return ""
}

func workloadsOf(episodes []*Episode) []diagnose.Subject {
	var workloads []diagnose.Subject
	seen := map[diagnose.Subject]bool{}
	for _, e := range episodes {
		if owner := e.Owner(); !seen[owner] {
			seen[owner], workloads = true, append(workloads, owner)
			if e.Workload == nil {
				workloads[len(workloads)-1].Ref = e.Subject.Ref // a bare pod's identity leaves out its name
			}
		}
	}
	return workloads
}

// mostOf returns the time from an onset until most of some episodes had ended, so that a straggler holds nothing open.
func mostOf(episodes []*Episode, onset time.Time) timeline.Span {
	var ends []time.Time
	for _, e := range episodes {
		if !e.Span().Open {
			ends = append(ends, e.Span().To)
		}
	}
	if 2*len(ends) <= len(episodes) {
		return timeline.Since(onset)
	}
	slices.SortFunc(ends, time.Time.Compare)
	return timeline.Between(onset, ends[len(episodes)/2])
}

const lookForWhatTheyShare = "Look for what they share, such as DNS, the network or a database, before looking at any one of them."

func sharedOnset(burst []*Episode) *Episode {
	first, last, workloads := burst[0], burst[len(burst)-1], workloadsOf(burst)
	span := mostOf(burst, first.Clues.Onset)
	e := &Episode{Finding: diagnose.Finding{
		Code: diagnose.SharedOnsetCode, Reason: sharedBy(burst, meaningOf), Severity: diagnose.Critical, Basis: timeline.Inferred,
		Subject: clusterOf(first), Related: workloads[:min(len(workloads), mostNamed)],
		Fix: lookForWhatTheyShare, Episodes: timeline.Spans{span},
	}}

	origin := "They may share one cause."
	next := burst[slices.IndexFunc(burst, func(other *Episode) bool { return other.Owner() != first.Owner() })]
	switch {
	case sharedBy(burst, dependencyOf) != "":
		origin, e.Fix = "They cannot reach the same address.", "Look at what they cannot reach, before looking at any one of them."
	case e.Reason != "":
		origin, e.Fix = "Their messages give the same reason.", messages.Fix(e.Reason)
	case first.Clues.Left != "" && next.Clues.Onset.After(first.Clues.Onset):
		e.Subject.Ref = observation.Ref{Kind: observation.ServiceKind, Namespace: first.Subject.Namespace, Name: first.Clues.Left}
		origin = "Service " + first.Clues.Left + " failed first, though nothing shows that the others depend on it."
		e.Fix = "Look for what they share, starting with " + workloads[0].Name +
			". If the others' liveness probes check it, move that check to readiness: restarting them cannot mend it."
	}

	together := "failed within " + timeline.Duration(max(last.Clues.Onset.Sub(first.Clues.Onset), time.Second))
	if span.Open && last.Clues.Onset.Equal(first.Clues.Onset) {
		together = "are failing at once"
	}
	e.Summary = headcount(workloads, together) + " " + origin
	for _, member := range burst[:min(len(burst), mostNamed)] {
		evidence := timeline.Evidence{At: member.Clues.Onset, Text: member.Subject.Kind + " " + member.Subject.Name + " began to fail."}
		if member.Subject.Kind == observation.PodKind {
			evidence.Pod, evidence.Lane = member.Subject.UID, timeline.ReadyLane
		}
		e.Evidence = append(e.Evidence, evidence)
	}
	return e
}

func clusterOf(e *Episode) diagnose.Subject {
	return diagnose.Subject{Cluster: e.Subject.Cluster, Ref: observation.Ref{Kind: observation.ClusterKind, Name: e.Subject.Cluster}}
}

func headcount(workloads []diagnose.Subject, did string) string {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = cmp.Or(w.Name, "an unnamed pod")
	}
	return fmt.Sprintf("%s %s: %s.", timeline.Plural(len(workloads), "workload"), did, diagnose.List(names))
}

// SharedAmong rewords a shared onset from just the workloads that someone may see. It reports whether those are still several.
func SharedAmong(e *Episode, sees func(diagnose.Subject) bool) bool {
	visible := slices.DeleteFunc(slices.Clone(e.Related), func(w diagnose.Subject) bool { return !sees(w) })
	if len(visible) == len(e.Related) && len(visible) < mostNamed {
		return true
	}
	e.Related, e.Evidence, e.Reason, e.Fix = visible, []timeline.Evidence{}, "", lookForWhatTheyShare
	e.Subject, e.Summary, e.Wording = clusterOf(e), headcount(visible, "failed within a minute")+" They may share one cause.", ""
	e.ID = diagnose.IDOf(e.Code, e.Subject)
	return len(visible) >= several
}
