package diagnose

import (
	"slices"
	"strings"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// isManifest reports whether the workload is only written down: no cluster has given it an age, a status or a pod.
func (w workload) isManifest() bool {
	if !w.reader.hidesBeginnings() || w.Spec == nil || w.template() == nil {
		return false
	}
	return w.CreatedAt.IsZero() && w.Spec.Counts == nil && len(w.Pods()) == 0 && !w.template().Partial
}

// unselectedManifest returns a manifest that offers a port which no Service leads to, if there is one.
func (s service) unselectedManifest() labelled {
	hasPort := func(c observation.Container) bool { return len(c.Ports) > 0 }
	for _, w := range s.judge.beside(&s.Object).workloads {
		beside := workload{w, s.scene}
		if beside.isManifest() && slices.ContainsFunc(w.Spec.Template.Containers, hasPort) && len(beside.services()) == 0 {
			return labelled{w.Kind + " " + w.Name, w.Spec.Template.Labels, w.Spec.Template}
		}
	}
	return labelled{}
}

// isAmongManifests reports whether the Service has no pods, and stands beside a manifest.
func (s service) isAmongManifests() bool {
	isManifest := func(w *timeline.Workload) bool { return workload{w, s.scene}.isManifest() }
	return len(s.selected()) == 0 && slices.ContainsFunc(s.judge.beside(&s.Object).workloads, isManifest)
}

// isSurelyMeantFor reports whether a selector cannot be meant for pods that are made or labelled at run time.
func (s service) isSurelyMeantFor(c labelled) bool {
	var slips, conflicts, absent int
	for key, wanted := range s.Spec.Selector {
		value, has := c.labels[key]
		switch {
		case has && value == wanted:
		case has && isSlip(value, wanted), !has && hasMisspeltKey(c.labels, key, wanted):
			slips++
		case has:
			conflicts++
		default:
			absent++
		}
	}
	isNamesake := strings.HasSuffix(c.name, " "+s.Name) && !s.isServed(c)
	return (slips > 0 && conflicts+absent == 0) || (isNamesake && conflicts > 0)
}

func hasMisspeltKey(labels map[string]string, key, value string) bool {
	for other, otherValue := range labels {
		if otherValue == value && isSlip(other, key) {
			return true
		}
	}
	return false
}

// isSlip is NearlyEqual, but also for words as short as "app".
func isSlip(a, b string) bool { return NearlyEqual("..."+a, "..."+b) }
