package diagnose

import (
	"math"
	"regexp"
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// A trial is a change that may have broken a workload.
type trial struct {
	timeline.Change

	// reign is the time until the same thing was changed again.
	reign timeline.Span

	rollout *timeline.Rollout // nil for an edit of a ConfigMap or Secret
}

// damage is what failed after a change, and what did not.
type damage struct {
	pods, spared []*timeline.Pod
	first        Finding
	span         timeline.Span
	severity     Severity

	// isLate is set if the first pod to fail had been steady with the change.
	isLate bool
}

// configs returns the ConfigMaps and Secrets that its template names.
func (w workload) configs() []observation.ConfigUse {
	var configs []observation.ConfigUse
	for _, template := range w.templates() {
		configs = append(configs, pick.Where(template.Configs, func(use observation.ConfigUse) bool { return !slices.Contains(configs, use) })...)
	}
	return configs
}

// edits returns the changes to those.
func (w workload) edits() []trial {
	var trials []trial
	for _, use := range w.configs() {
		config := w.world.Resource(w.Cluster, observation.Ref{Kind: use.Kind, Namespace: w.Namespace, Name: use.Name})
		if config == nil {
			continue
		}
		for i, edit := range config.Edits() {
			reign := timeline.Since(edit.At)
			if i+1 < len(config.Edits()) {
				reign = timeline.Between(edit.At, config.Edits()[i+1].At)
			}
			trials = append(trials, trial{Change: edit, reign: reign})
		}
	}
	return trials
}

// trials returns the workload's changes. A plain restart is none where an edit before it can be the cause.
func (w workload) trials() []trial {
	trials := w.edits()
	for i, rollout := range w.Rollouts {
		// A rollout that shows no change of its own, as for a new checksum, only carries an edit.
		if carries := len(rollout.Changes) == 0 && len(w.releaseOf(rollout).edits) > 0; !carries && !changesNothing(rollout) {
			text := w.title() + " " + w.DescribeRollout(rollout)
			change := timeline.Change{At: rollout.At, Kind: timeline.RolloutChange, Subject: w.Ref, Text: text}
			trials = append(trials, trial{Change: change, reign: rollout.Reign(), rollout: &w.Rollouts[i]})
		}
	}
	slices.SortStableFunc(trials, func(a, b trial) int { return a.At.Compare(b.At) })
	return trials
}

func changesNothing(rollout timeline.Rollout) bool {
	return slices.Equal(rollout.Changes, []string{timeline.PlainRestart})
}

// try compares the pods that have a change with those that lack it, and reports whether it broke the workload.
func (w workload) try(change trial) (damage, bool) {
	d := damage{span: instant(change.At)[0], severity: Warning}
	var earlier []*timeline.Pod
	var fuse time.Duration
	for _, p := range pick.Where(w.Pods(), func(p *timeline.Pod) bool { return p.Life.Overlaps(change.reign.Widened(rolloutLead, 0)) }) {
		if change.rollout != nil && !change.rollout.Concerns(p) {
			continue
		}
		if change.predates(p) {
			earlier = append(earlier, p)
		}
		exposed, isExposed := change.exposure(p)
		failures := w.failuresAfter(p, change)
		switch {
		case isExposed && len(failures) > 0 && !w.overtaken(change, p):
			if len(d.pods) == 0 {
				d.first, fuse = *failures[0], onsetAfter(failures[0], change.At).Sub(exposed)
				d.isLate = fuse >= steady && wasSteady(p.Ready(), exposed.Add(fuse))
			}
			d.add(p, failures)
		case isExposed && p.Ready().Within(timeline.Spans{timeline.Since(exposed)}).Length(w.now) > max(fuse, blip) && len(failures) == 0:
			return d, false // a pod that has the change is well
		case !isExposed && isReadyNow(p) && len(failures) == 0:
			d.spared = append(d.spared, p)
		}
	}
	if len(d.pods) == 0 {
		return w.tryReload(change, earlier)
	}
	// What has run well for a while, and then cannot reach something, was not broken by its own change.
	if fuse > longestFuse || (d.first.dependency != "" && fuse > usualStart) {
		return d, false
	}
	failsAlike := slices.ContainsFunc(earlier, func(p *timeline.Pod) bool {
		sameCode := func(f *Finding) bool { return f.Code == d.first.Code }
		return !slices.Contains(d.pods, p) && slices.ContainsFunc(w.failuresAfter(p, change), sameCode)
	})
	return d, !failsAlike && w.wasWell(earlier, change.At, fuse)
}

// tryReload is for a program that reads a mounted file again as it runs. All its pods then fail within minutes.
func (w workload) tryReload(change trial, running []*timeline.Pod) (damage, bool) {
	d := damage{span: instant(change.At)[0], severity: Warning}
	for _, p := range running {
		failures := w.failuresAfter(p, change)
		if change.rollout != nil || len(failures) == 0 || onsetAfter(failures[0], change.At).Sub(change.At) > reloadLag {
			return d, false
		}
		d.first = *failures[0]
		d.add(p, failures)
	}
	return d, len(d.pods) > 0 && d.first.dependency == "" && w.mounts(change.Subject) && w.wasWell(running, change.At, wellBefore)
}

func (w workload) mounts(config observation.Ref) bool {
	return slices.ContainsFunc(w.templates(), func(template *observation.PodSpec) bool {
		return slices.ContainsFunc(template.Volumes, func(v observation.Volume) bool { return v.Source == config.Name })
	})
}

func (d *damage) add(p *timeline.Pod, failures []*Finding) {
	d.pods = append(d.pods, p)
	for _, f := range failures {
		d.severity = worse(d.severity, f.Severity)
		d.span = timeline.Unite([]timeline.Span{d.span, f.Extent()}, math.MaxInt64/2)[0]
	}
	if !d.span.Open && p.Departure != nil && p.Departure.At.Sub(d.span.To) < episodeBreak && p.Departure.At.After(d.span.To) {
		d.span.To = p.Departure.At
	}
}

func (change trial) predates(p *timeline.Pod) bool {
	if change.rollout != nil {
		return p.Revision != change.rollout.To
	}
	return p.Life.From.Before(change.At.Add(-slack))
}

// exposure returns when a pod took the change: at its making for a rollout, and at a container's next start for an edit.
func (change trial) exposure(p *timeline.Pod) (time.Time, bool) {
	if !change.predates(p) {
		madeInReign := change.reign.Widened(rolloutLead, 0).Contains(p.Life.From)
		return p.Life.From, madeInReign
	}
	if change.rollout != nil {
		return time.Time{}, false
	}
	for _, c := range p.Containers {
		for _, run := range c.Runs[c.FirstRunReaching(change.At):] {
			if change.reign.Contains(run.StartedAt) {
				return run.StartedAt, true
			}
		}
	}
	return time.Time{}, false
}

// overtaken reports whether a pod also has a rollout that came with an edit or after it. The edit is then a part of that release.
func (w workload) overtaken(change trial, p *timeline.Pod) bool {
	return change.rollout == nil && slices.ContainsFunc(w.Rollouts, func(r timeline.Rollout) bool {
		return r.To == p.Revision && r.At.After(change.At.Add(-blip)) && len(r.Changes) > 0 && !changesNothing(r)
	})
}

// failuresAfter returns the pod's failures within a change's reign that a change can cause.
func (w workload) failuresAfter(p *timeline.Pod, change trial) []*Finding {
	if p.Restarts() == 0 && len(p.Ready()) == 1 && (isReadyNow(p) || p.Departure != nil) && len(p.Events) == 0 {
		return nil
	}
	failures := pick.Where(w.judge.failuresOf(p), func(f *Finding) bool {
		rule := ruleOf(f.Code)
		// Where a pod lands, and whether there is room, is seldom its template's doing.
		unplaced := rule.rank >= placementRank && rule.rank < setupRank && !change.movesPods()
		evictedByOthers := f.Code == "evicted" && f.Reason != "own-limit"
		elsewhere := rule.fromOutside || unplaced || evictedByOthers
		cameFirst := change.predates(p) && f.Extent().From.Before(change.At.Add(-slack))
		return rule.explains != 0 && !elsewhere && !cameFirst && f.Episodes.Overlaps(change.reign)
	})
	return firstIncident(failures)
}

// firstIncident returns the episodes that continue the earliest. One that begins well after those have ended is another incident.
func firstIncident(episodes []*Finding) []*Finding {
	var spans []timeline.Span
	for _, f := range episodes {
		spans = append(spans, f.Extent())
	}
	incidents := timeline.Unite(spans, recovery)
	return pick.Where(episodes, func(f *Finding) bool { return f.Extent().Overlaps(incidents[0]) })
}

var aboutPlacement = regexp.MustCompile(`request|selector|affinity|tolerations|volume `)

func (change trial) movesPods() bool {
	return change.rollout != nil && slices.ContainsFunc(change.rollout.Changes, aboutPlacement.MatchString)
}

// onsetAfter returns when a finding first held at or after t.
func onsetAfter(f *Finding, t time.Time) time.Time {
	for _, episode := range f.Episodes {
		if episode.Contains(t) {
			break
		}
		if episode.From.After(t) {
			return episode.From
		}
	}
	return t
}

// wasWell reports whether some pod had served before t, for longer than those after it took to fail, and none was failing.
// A lapse of some seconds that had ended does not count.
func (w workload) wasWell(earlier []*timeline.Pod, t time.Time, fuse time.Duration) bool {
	before := timeline.Between(t.Add(-max(wellBefore, 2*fuse)), t.Add(-slack))
	served := false
	for _, p := range earlier {
		unready := timeline.Spans{before}.Within(timeline.Spans{p.Life}).Without(p.Ready())
		onlyLapsed := p.Ready().Covers(instant(before.To)[0]) && unready.Length(w.now) < certainFault
		wasFailing := func(f *Finding) bool {
			return f.Episodes.Overlaps(before) && (!onlyLapsed || ruleOf(f.Code).explains.has(runEnded))
		}
		if slices.ContainsFunc(w.judge.failuresOf(p), wasFailing) {
			return false
		}
		lived := t.Sub(p.Life.From) > fuse
		served = served || (lived && (p.Ready().Overlaps(before) || isReadyNow(p)))
	}
	return served
}
