package verify

import (
	"fmt"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
)

// A gate decides about one workload, from one sight after another. It knows no clock and no cluster.
type gate struct {
	Options
	workload document.Subject
	name     string
	started  time.Time
	verdict  *verdict

	last               sight // the latest that was not blind
	template, revision string
	told               string

	// finished is set once the rollout has been done. watchedFrom is since when it has been watched without a break.
	finished    bool
	watchedFrom time.Time

	// Each of these is since when something has been so, or zero.
	faulty, rejected, absent time.Time
}

type verdict struct {
	state    document.State
	summary  string
	findings []diagnose.Finding
}

func newGate(workload document.Subject, options Options, now time.Time) *gate {
	return &gate{Options: options, workload: workload, name: workload.Kind + " " + workload.Name, started: now}
}

// lasted notes since when something is so, and returns for how long.
func lasted(since *time.Time, isSo bool, now time.Time) time.Duration {
	if !isSo {
		*since = time.Time{}
		return 0
	}
	if since.IsZero() {
		*since = now
	}
	return now.Sub(*since)
}

// judge returns nil while it is too early to say.
func (g *gate) judge(s sight) *verdict {
	if s.blind != "" || s.at.Sub(g.last.at) > longestSilence || s.relists != g.last.relists {
		g.watchedFrom = time.Time{}
	}
	// A rotated token is read again once a watch has been refused.
	isLockedOut := lasted(&g.rejected, s.isRejected, s.at) >= proofEvery+settling
	switch {
	case s.refusal != "":
		return g.decide(document.Unknown, nil, "%s", s.refusal)
	case isLockedOut:
		return g.decide(document.Unknown, nil, "%s could not be watched to the end: %s. Its token may have expired; "+
			"give the pipeline one that outlasts --timeout and --for.", g.name, s.blind)
	case s.blind != "":
		return g.waitForContact(s, s.blind)
	}

	g.last = s
	p := s.progress
	switch {
	case p.isRemoved:
		return g.judgeRemoved(s)
	case p.template == "":
		return g.wait(s, blame{})
	case g.template != "" && g.template != p.template:
		return g.decide(document.Unknown, nil, "Another rollout of %s began before this one was verified.", g.name)
	case p.isManual:
		return g.decide(document.Unknown, nil, "%s has the strategy OnDelete, so nothing rolls out until its pods are deleted (%s).", g.name, p.text)
	case p.done && p.idle != "":
		return g.decide(document.Healthy, nil, "%s %s, so there is nothing to watch.", g.name, p.idle)
	}
	g.template = p.template
	if p.revision != "" {
		g.revision = p.revision
	}
	p.revision = g.revision
	return g.judgePods(s, revisionIn(s.document, g.workload.Ref(), p))
}

func (g *gate) judgePods(s sight, r revision) *verdict {
	p := s.progress
	b := r.blame(s.document.Findings, g.FailOn, g.started.Add(-g.For))
	// A Job's own retry policy says whether a failed run matters. It sets no limit on a pod that cannot start.
	mayRetry := p.final && r.hasRun && !g.isOverdue(s.at)
	isFaulty := (len(b.own) > 0 && !mayRetry) || p.failure != ""
	isSettled := lasted(&g.faulty, isFaulty, s.at) >= settling
	isCertain := b.isExplained || p.failure != "" || g.isOverdue(s.at) || g.hasWatchedUntil(s.at)
	switch {
	case !isFaulty:
		return g.hold(s, r, b)
	case !isSettled || !isCertain:
		return nil
	case len(b.own) > 0:
		return g.decide(document.Failing, b.own, "The new revision of %s is faulty (%s).", g.name, p.text)
	}
	return g.unfinished(b, p.failure)
}

// judgeRemoved judges a Job that is gone, as by its time to live.
func (g *gate) judgeRemoved(s sight) *verdict {
	p := s.progress
	lasted(&g.absent, true, s.at)
	// One that ended long before the start was an earlier deploy's.
	isRecent := p.ended.After(g.started.Add(-g.Timeout))
	isThisOne := isRecent && (g.template == "" || g.template == p.template)
	switch {
	case isThisOne && p.done:
		return g.decide(document.Healthy, nil, "%s succeeded at %s, and has been removed.", g.name, p.ended.UTC().Format("15:04:05 MST"))
	case isThisOne && p.failure != "":
		b := revisionIn(s.document, g.workload.Ref(), p).blame(s.document.Findings, g.FailOn, g.started.Add(-g.Timeout))
		return g.decide(document.Failing, append(b.own, b.outside...), "%s has been removed, after %s.", g.name, p.failure)
	case s.heard.Before(g.absent): // its end may be on its way
		return g.waitForContact(s, "the watches have not caught up")
	case g.template != "":
		return g.decide(document.Unknown, nil, "%s was deleted before it ended.", g.name)
	}
	return g.decide(document.Unknown, nil, "%s", absence(g.workload))
}

// hold watches a revision that has no fault of its own.
func (g *gate) hold(s sight, r revision, b blame) *verdict {
	p := s.progress
	if p.done && p.final {
		return g.decide(document.Healthy, nil, "%s succeeded.", g.name)
	}
	if p.done && len(r.pods) > 0 && g.watchedFrom.IsZero() {
		g.finished, g.watchedFrom = true, s.at
	}
	if !p.done || b.isDisturbed {
		return g.wait(s, b)
	}
	// A watch that hangs looks like a quiet one, so only proven contact counts.
	if g.hasWatchedUntil(s.heard) {
		return g.decide(document.Healthy, b.outside, "%s is rolled out (%s), and was watched for %s with no fault of its own.",
			g.name, p.text, timeline.Duration(g.For))
	}
	g.tell(fmt.Sprintf("Rolled out: %s. Watching for %s.", p.text, timeline.Duration(g.For)))
	if g.isOverdue(s.at) {
		return g.decide(document.Unknown, nil, "%s could not be watched for %s without a break.", g.name, timeline.Duration(g.For))
	}
	return nil
}

func (g *gate) waitForContact(s sight, why string) *verdict {
	if g.template != "" {
		g.tell("Waiting: " + why + ".")
	}
	if g.isOverdue(s.at) {
		return g.decide(document.Unknown, nil, "%s could not be watched to the end: %s.", g.name, why)
	}
	return nil
}

func (g *gate) wait(s sight, b blame) *verdict {
	p := s.progress
	g.tell("Waiting: " + p.text + ".")
	switch {
	case !g.isOverdue(s.at):
		return nil
	case p.held != "":
		return g.decide(document.Unknown, nil, "%s is still %s after %s, so it is not verified.", g.name, p.held, timeline.Duration(g.Timeout))
	case !g.finished:
		return g.unfinished(b, "it took longer than "+timeline.Duration(g.Timeout))
	}
	return g.decide(document.Unknown, b.outside, "%s rolled out, and then was not steady enough to judge (%s).", g.name, p.text)
}

func (g *gate) unfinished(b blame, why string) *verdict {
	v := g.decide(document.Failing, b.outside, "The rollout of %s did not finish: %s (%s).", g.name, why, g.last.progress.text)
	if len(b.outside) > 0 {
		v.summary += " The cause lies outside the new revision."
	}
	return v
}

func (g *gate) hasWatchedUntil(t time.Time) bool {
	return !g.watchedFrom.IsZero() && t.Sub(g.watchedFrom) >= g.For
}

func (g *gate) isOverdue(now time.Time) bool {
	limit := g.Timeout
	if g.finished {
		limit += g.For + longestSilence
	}
	return now.Sub(g.started) > limit
}

func (g *gate) tell(step string) {
	if step == g.told {
		return
	}
	g.told = step
	if len(g.Workloads) > 1 {
		step = g.name + ": " + step
	}
	g.Progress(step)
}

func (g *gate) decide(state document.State, findings []diagnose.Finding, format string, args ...any) *verdict {
	return &verdict{state: state, summary: fmt.Sprintf(format, args...), findings: findings}
}
