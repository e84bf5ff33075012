package story

import (
	"slices"

	"podline/internal/analysis/diagnose"
)

// Reconsider corrects what rules said of single pods, where links show that the fault lay outside them.
// It names only what is among the episodes, so it must be given just those that the reader may see.
func Reconsider(episodes []Episode) {
	byKey := make(map[string]*Episode, len(episodes))
	for i := range episodes {
		byKey[episodes[i].Key] = &episodes[i]
	}
	restarted := map[*Episode][]string{} // the workloads whose liveness probes failed for each root
	for i := range episodes {
		e := &episodes[i]
		if e.Clues.Place.Node == "" {
			continue
		}
		outside, root := causesOf(e, byKey)
		if outside == nil {
			continue
		}
		if e.Reason == "hang" || e.Reason == "slow" {
			e.Reason = ""
		}
		e.Patch, e.Fix = nil, "Nothing points to a fault of its own. Start from "+nameOf(outside)+"."
		if e.Clues.Restarted && len(outside.Addresses) > 0 {
			e.Fix = "Take the check of its dependency out of the liveness probe: a restart cannot mend " + nameOf(outside) + ", and every replica fails it at once."
			if name := HomeOf(&e.Finding).Name; !slices.Contains(restarted[root], name) {
				restarted[root] = append(restarted[root], name)
			}
		}
	}
	for root, names := range restarted {
		slices.Sort(names)
		advice := "The liveness probe of " + diagnose.List(names) + " restarted its replicas for this: take the check of that dependency out of liveness."
		if root.Code == diagnose.OutageCode {
			root.Fix = advice + " " + root.Fix // nothing broke, so the restarts are what there is to mend
		} else if !root.IsJoint() {
			root.Fix += " " + advice
		}
	}
}

// causesOf returns the nearest cause of an episode that lies outside its workload, or nil, and the root of its chain.
func causesOf(e *Episode, byKey map[string]*Episode) (outside, root *Episode) {
	root = e
	for steps := 0; byKey[root.Cause] != nil && steps < len(byKey); steps++ {
		root = byKey[root.Cause]
		isProven := root.Code == diagnose.NodeFaultyCode || len(root.Addresses)+len(root.Clues.Provides) > 0
		if outside == nil && root.Owner() != e.Owner() && isProven {
			outside = root
		}
	}
	return outside, root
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
