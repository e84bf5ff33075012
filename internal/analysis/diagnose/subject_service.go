package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// service is what a Service rule is given.
type service struct {
	*timeline.Service
	scene
}

// selectsPods reports whether a Service in this state is meant to have pods of its own.
func selectsPods(spec *observation.Service) bool {
	return spec != nil && len(spec.Selector) > 0 && spec.Type != "ExternalName"
}

func selects(spec *observation.Service, labels map[string]string) bool {
	if !selectsPods(spec) {
		return false
	}
	for key, value := range spec.Selector {
		got, has := labels[key]
		addedLater := !has && isAddedLater(key)
		if got != value && !addedLater {
			return false
		}
	}
	return len(labels) > 0
}

// isAddedLater reports whether a controller adds a label to a pod, so that its template lacks it.
func isAddedLater(key string) bool { return strings.Contains(key, ".kubernetes.io/pod-") }

// serves reports whether it had a ready endpoint when last seen.
func (s service) serves() bool { return len(s.Levels) > 0 && last(s.Levels).Ready > 0 }

// everIdle reports whether it has at some time had no ready endpoint.
func (s service) everIdle() bool { return !s.serves() || len(s.Outages) > 0 }

// everListedNothing reports whether it has at some time had no pod, ready or not. Until then its pods lead to all its workloads.
func (s service) everListedNothing() bool {
	return len(s.Levels) == 0 || slices.ContainsFunc(s.Levels, func(level timeline.Level) bool { return level.Ready+level.NotReady == 0 })
}

// selected returns the pods that it lists. A paste may show a Service and its pods, but no endpoints.
func (s service) selected() []*timeline.Pod {
	if len(s.Pods()) > 0 {
		return s.Pods()
	}
	return s.judge.beside(&s.Object).selectedBy(s.Spec)
}

// report completes a finding about the Service with what links others to it.
func (s service) report(f *Finding) *Finding {
	f.Addresses, f.provides = addressesOf(s.Service), providedBy(s.Service)
	f.Workload = soleWorkload(s.selected())
	return f
}

// soleWorkload returns the workload of all the pods, or nil if they have none or several.
func soleWorkload(pods []*timeline.Pod) *observation.Ref {
	var sole *observation.Ref
	for _, p := range pods {
		if p.Workload == nil || (sole != nil && *sole != *p.Workload) {
			return nil
		}
		sole = cmp.Or(sole, p.Workload)
	}
	return sole
}

// workloads returns those whose template it selects or, where a table hides the template, that have its name.
func (s service) workloads() []*timeline.Workload {
	return pick.Where(s.judge.beside(&s.Object).workloads, func(w *timeline.Workload) bool { return isServedBy(w, s.Service) })
}

func isServedBy(w *timeline.Workload, s *timeline.Service) bool {
	if w.Spec != nil && w.Spec.Template != nil {
		return selects(s.Spec, w.Spec.Template.Labels)
	}
	return w.Spec != nil && w.Name == s.Name
}

// follows reports whether something began with a change, allowing for the controllers' delay.
func follows(began time.Time, change timeline.Change) bool {
	return change.Extent().Widened(slack, blip).Contains(began)
}
