package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// workload is what a workload rule is given.
type workload struct {
	*timeline.Workload
	scene
}

// title names the workload at the start of a sentence.
func (w workload) title() string {
	if w.Name == "" {
		return "The " + w.Kind
	}
	return w.Kind + " " + w.Name
}

// target names it as kubectl takes it: "deployment/web".
func (w workload) target() string { return targetOf(w.Ref) }

func targetOf(ref observation.Ref) string {
	return shellWord(strings.ToLower(ref.Kind), "KIND") + "/" + shellWord(ref.Name, "NAME")
}

// counts returns its latest counts, and false if none were seen.
func (w workload) counts() (observation.Counts, bool) {
	if len(w.Levels) == 0 {
		return observation.Counts{}, false
	}
	return last(w.Levels).Counts, true
}

// availability says how many of its pods are available, if that is known.
func (w workload) availability() string {
	counts, known := w.counts()
	if !known || w.runsJobs() {
		return ""
	}
	verb := either(counts.Available == 1 || counts.Wanted == 1, "is", "are")
	return sentence("%d of %s %s available", counts.Available, timeline.Plural(int(counts.Wanted), "pod"), verb)
}

func (w workload) runsJobs() bool {
	return w.Kind == observation.JobKind || w.Kind == observation.CronJobKind
}

func (w workload) template() *observation.PodSpec {
	if w.Spec == nil {
		return nil
	}
	return w.Spec.Template
}

// services returns those that list its pods, or would select them.
func (w workload) services() []*timeline.Service {
	return pick.Where(w.judge.beside(&w.Object).services, func(s *timeline.Service) bool {
		if isServedBy(w.Workload, s) {
			return true
		}
		return slices.ContainsFunc(s.Pods(), func(p *timeline.Pod) bool { return p.Workload != nil && *p.Workload == w.Ref })
	})
}

// conditions returns the stretches in which it, or a controller under it, had a condition with that status.
func (w workload) conditions(conditionType, status string) []timeline.Condition {
	return pick.Where(inWindow(w.window, w.ConditionsBelow()), func(c timeline.Condition) bool { return c.Type == conditionType && c.Status == status })
}

func isActive(p *timeline.Pod) bool { return p.Departure == nil && p.Life.Open }

// isReadyNow reports whether the pod is known to have been ready when last seen.
func isReadyNow(p *timeline.Pod) bool {
	ready, _ := pod{Pod: p}.readyNow()
	return ready && isActive(p)
}

// jobsFailedFor returns when its Jobs failed for a reason, and how many did. A CronJob
// goes on failing until one of its Jobs succeeds.
func (w workload) jobsFailedFor(reason string) (timeline.Spans, int) {
	var spans []timeline.Span
	for _, job := range pick.Where(w.Jobs, func(job timeline.Job) bool { return job.Reason == reason }) {
		spans = append(spans, timeline.Between(job.At, job.At))
	}
	if len(spans) == 0 {
		for _, e := range withReason(w.Events, reason) {
			spans = append(spans, e.Moment())
		}
	}
	episodes := timeline.Unite(spans, episodeBreak)
	stillFails := !w.window.isPast() && w.Kind == observation.CronJobKind && w.GoneAt.IsZero() && len(w.Jobs) > 0 && last(w.Jobs).Reason == reason
	if stillFails && (w.Spec == nil || !w.Spec.Paused) {
		episodes[len(episodes)-1] = timeline.Since(last(episodes).From)
	}
	return episodes, len(spans)
}

func (w workload) unsuccessfulPods() []*timeline.Pod {
	return pick.Where(w.Pods(), func(p *timeline.Pod) bool { return !p.Succeeded() })
}

// hasTroubledPod reports whether any of its pods may have failed. An outline is enough to tell.
func (w workload) hasTroubledPod() bool {
	return slices.ContainsFunc(w.Pods(), func(p *timeline.Pod) bool {
		return p.Restarts() > 0 || len(p.Ready()) != 1 || (isActive(p) && !isReadyNow(p))
	})
}

// rolloutAt returns the rollout whose revision was the one wanted at t.
func (w workload) rolloutAt(t time.Time) (timeline.Rollout, bool) {
	for _, rollout := range slices.Backward(w.Rollouts) {
		if rollout.At.Before(t) {
			return rollout, true
		}
	}
	return timeline.Rollout{}, false
}

// templates returns its own template or, for an operator's resource, those of the controllers under it.
func (w workload) templates() []*observation.PodSpec {
	var templates []*observation.PodSpec
	if own := w.template(); own != nil {
		return append(templates, own)
	}
	for _, controller := range w.Controllers() {
		if controller.Template != nil {
			templates = append(templates, controller.Template)
		}
	}
	return templates
}
