package story

import (
	"slices"
	"strings"

	"podline/internal/analysis/diagnose"
)

// Reconsider corrects what rules said of single pods, where links show that the fault lay outside them.
// It names only what is among the episodes, so it must be given just those that the reader may see.
func Reconsider(episodes []*Episode) {
	byKey := make(map[string]*Episode, len(episodes))
	for _, e := range episodes {
		byKey[e.Key] = e
	}
	for _, e := range episodes {
		if e.Clues.Place.Node == "" {
			continue
		}
		outside := outsideCause(e, byKey)
		if outside == nil {
			continue
		}
		if e.Reason == "hang" || e.Reason == "slow" {
			e.Reason = ""
		}
		e.Patch, e.Fix = nil, "Nothing points to a fault of its own. Start from "+nameOf(outside)+"."
		if e.Clues.Restarted && len(outside.Addresses) > 0 {
			e.Fix = outOfLiveness + ": a restart cannot mend " + nameOf(outside) + ", and every replica fails it at once."
		}
	}
}

const outOfLiveness = "Take the check of its dependency out of the liveness probe"

// FixOf returns what to do about a root, and about the liveness probes that restarted its effects for it.
func FixOf(root *diagnose.Finding, effects []*diagnose.Finding) string {
	var names []string
	for _, f := range effects {
		if strings.HasPrefix(f.Fix, outOfLiveness) && f.Owner() != root.Owner() && !root.IsJoint() {
			names = append(names, HomeOf(f).Name)
		}
	}
	if len(names) == 0 {
		return root.Fix
	}
	slices.Sort(names)
	advice := "The liveness probe of " + diagnose.List(slices.Compact(names)) + " restarted its replicas for this: take the check of that dependency out of liveness."
	if root.Code == diagnose.OutageCode {
		return advice + " " + root.Fix // nothing broke, so the restarts are what there is to mend
	}
	return root.Fix + " " + advice
}

// outsideCause returns the nearest cause of an episode that lies outside its workload, or nil.
func outsideCause(e *Episode, byKey map[string]*Episode) *Episode {
	cause := byKey[e.Cause]
	for steps := 0; cause != nil && steps < len(byKey); cause, steps = byKey[cause.Cause], steps+1 {
		isProven := cause.Code == diagnose.NodeFaultyCode || len(cause.Addresses)+len(cause.Clues.Provides) > 0
		if cause.Owner() != e.Owner() && isProven {
			return cause
		}
	}
	return nil
}

func nameOf(e *Episode) string {
	switch {
	case slices.Contains(e.Clues.Provides, diagnose.ClusterDNS):
		return "the cluster's DNS"
	case e.Code == diagnose.NodeFaultyCode && e.Reason != "":
		return "its zone"
	}
	return e.Subject.Kind + " " + e.Subject.Name
}
