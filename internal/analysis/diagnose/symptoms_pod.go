package diagnose

import (
	"cmp"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

func (p pod) symptoms() []symptom {
	var found []symptom
	for _, c := range p.containers {
		for _, part := range c.byRecovery() {
			found = append(found, part.symptoms()...)
		}
	}
	if len(p.notUp) > 0 {
		text := sentence("The pod %s not ready%s", either(last(p.notUp).Open, "has been", "was"), p.lasting(last(p.notUp)))
		found = append(found, symptom{notUp | runEnded, p.notUp, prose(text, p.describeState()), p.citeState()})
	}
	if d := p.Departure; d != nil {
		byForce := d.ByKubelet || d.Reason == timeline.Preempted || d.Reason == timeline.NodeLoss
		if byForce || (d.Reason == timeline.Finished && p.Phase == "Failed") {
			evidence := p.evidence(timeline.ShutdownLane, d.At, prose("The pod failed.", d.Detail))
			text := prose("The pod failed.", saying("Kubernetes", cmp.Or(p.Message, p.Reason, d.Message)))
			found = append(found, symptom{podRemoved | runEnded, instant(d.At), text, []timeline.Evidence{evidence}})
		}
	}
	if hooks := p.eventsFor("FailedPostStartHook"); len(hooks) > 0 {
		found = append(found, symptom{runEnded, episodesOf(hooks), "A postStart hook failed.", []timeline.Evidence{p.Cite(last(hooks))}})
	}
	if overdue, ok := p.overdue(); ok {
		text := sentence("The pod outlasted its deletion%s", p.lasting(overdue))
		found = append(found, symptom{podLingers, timeline.Spans{overdue}, text, p.citeState()})
	}
	return append(found, p.warnings(&p.Object)...)
}

func (c container) symptoms() []symptom {
	var found []symptom
	bad := pick.Where(c.Runs, func(r timeline.Run) bool {
		unknown := r.Cause == timeline.CauseUnknown || r.Cause == timeline.CauseNode
		restartedAnyway := r.Cause == timeline.CauseExit && c.pod.RestartsOnSuccess(c.Container) && (c.Restarts() > 0 || c.backingOff())
		return (r.Troubled() && (!unknown || !c.isOld(r)) && !c.pod.endedInReboot(r)) || restartedAnyway
	})
	switch {
	case len(bad) > 0:
		episodes, _ := c.loop(bad)
		text := prose(sentence("%s has ended badly %s", c.title(), timeline.Times(instances(bad))), last(bad).Describe())
		found = append(found, symptom{runEnded, episodes, text, c.citeRuns(bad)})
	case c.backingOff() && c.pod.active():
		text := sentence("%s is in CrashLoopBackOff", c.title())
		found = append(found, symptom{runEnded, timeline.Spans{timeline.Since(c.pod.now)}, text, c.pod.citeState()})
	}
	backoffs := pick.Where(c.events, timeline.Event.IsRestartBackoff)
	if c.endsUnexplained && len(backoffs) > 0 && len(found) == 0 {
		found = append(found, symptom{runEnded, c.pod.recurring(backoffs), sentence("%s keeps ending", c.title()), c.pod.citeState()})
	}
	if restarts, often := c.restartsOften(); often && len(found) == 0 {
		text := sentence("%s has restarted %s", c.title(), timeline.Times(restarts))
		found = append(found, symptom{runEnded, timeline.Spans{c.pod.ongoing(c.pod.Life.From)}, text, c.pod.citeState()})
	}
	if len(c.dips) == 1 && c.dips.Length(c.pod.now) >= certainFault && c.probes[observation.Readiness].everSays(brokenAnswer) {
		found = append(found, symptom{notUp, c.dips, sentence("%s stopped being ready", c.title()), c.pod.citeState()})
	}
	for _, kind := range observation.ProbeKinds {
		if failing := c.keepsFailing(c.probes[kind]); len(failing) > 0 {
			failures := c.probes[kind].failures
			text := prose(sentence("%s has failed its %s probe %s", c.title(), kind, timeline.Times(probes(failures))),
				saying("The probe", lastOutput(failures)))
			found = append(found, symptom{probeFailing | runEnded | notUp, failing, text, c.citeProbes(failures)})
		}
		errors := pick.Where(c.probes[kind].errors, func(s timeline.ProbeSpan) bool { return !c.racedWithItsEnd(s) })
		if int64(probes(errors)) >= c.probes[kind].threshold() {
			found = append(found, symptom{probeFailing, episodesOf(errors), sentence("Its %s probe keeps erroring", kind), c.citeProbes(errors)})
		}
	}
	if c.flapping != nil {
		found = append(found, symptom{notUp | probeFailing, c.flapping.episodes, c.flapping.lead, c.pod.citeState()})
	}
	return found
}

// isOld reports whether a run's end is undated, or long before anything was watched. It is the past of a pod that is well.
func (c container) isOld(r timeline.Run) bool {
	return r.EndedAt.IsZero() || r.EndedAt.Before(c.pod.watchedFrom().Add(-episodeBreak))
}

// watchedFrom returns when the pod's namespace was first watched, or now if it never was.
func (p pod) watchedFrom() time.Time {
	if watched := p.world.Watched(p.Cluster, p.Namespace); len(watched) > 0 {
		return watched[0].From
	}
	return p.now
}

// overdue returns the time for which a deleted pod outlasted its grace period, if that was long.
func (p pod) overdue() (timeline.Span, bool) {
	deletion := p.Deletion()
	if deletion == nil || deletion.Requested.IsZero() {
		return timeline.Span{}, false
	}
	grace := p.Grace(nil)
	if deletion.GraceSeconds != nil {
		grace = time.Duration(*deletion.GraceSeconds) * time.Second
	}
	overdue := timeline.Spans{timeline.Since(deletion.Requested.Latest.Add(grace))}.Within(timeline.Spans{p.Life})
	if len(overdue) == 0 || overdue.Length(p.now) < usualStop {
		return timeline.Span{}, false
	}
	// A pod that was not watched to its end may have gone long before it was missed.
	seen := p.world.Watched(p.Cluster, p.Namespace).Covers(overdue[0])
	return overdue[0], overdue[0].Open || seen
}

func (p pod) describeState() string {
	return when(p.active() && p.Status != "", sentence("Its status is %s", p.Status))
}

func (p pod) citeState() []timeline.Evidence {
	text := sentence("The pod's status is %s", cmp.Or(p.Status, "not shown"))
	if ready, ok := p.LastCondition(timeline.ReadyCondition); ok {
		return []timeline.Evidence{p.evidence(timeline.ReadyLane, ready.From, prose(text, sentence("Ready is %s", ready.Status), ready.Message))}
	}
	return []timeline.Evidence{p.evidence(timeline.ReadyLane, p.Life.From, text)}
}

// restartsOften reports whether counts alone show a loop that is still going on.
func (c container) restartsOften() (int, bool) {
	if !c.endsUnexplained {
		return 0, false
	}
	restarts := max(c.Restarts(), c.starts()-1)
	if len(c.pod.containers) == 1 || len(c.Runs) == 0 {
		restarts = max(restarts, c.pod.Restarts())
	}
	latest := c.lastEnded().EndedAt
	if row, listed := c.pod.listing(); listed && latest.IsZero() {
		latest = row.LastRestart.Latest
	}
	age := c.pod.now.Sub(c.pod.Life.From)
	usual := age / time.Duration(max(restarts, 1))
	// A pod that is years old has had its restarts. One whose next is long overdue has recovered.
	frequent := usual < rareRestarts
	goesOn := latest.IsZero() || c.pod.now.Sub(latest) < max(episodeBreak, 3*usual) && c.pod.now.Sub(latest) < age/2
	return restarts, restarts >= looping && frequent && goesOn
}

// keepsFailing returns the episodes in which a probe failed far more often than it is allowed to stray.
func (c container) keepsFailing(h *probeHistory) timeline.Spans {
	if probes(h.failures) < strayFailures {
		return nil
	}
	failures := h.failures
	return pick.Where(episodesOf(failures), func(episode timeline.Span) bool {
		count := 0
		for ; len(failures) > 0 && episode.Overlaps(failures[0].Span); failures = failures[1:] {
			count += int(failures[0].Count)
		}
		length := episode.Length(c.pod.now)
		stillStarting := h.kind == observation.Startup && h.spec != nil && h.kills.count() == 0 && length <= h.allowance()
		return !stillStarting && count >= strayFailures && length >= persistent && time.Duration(count)*episodeBreak >= length
	})
}
