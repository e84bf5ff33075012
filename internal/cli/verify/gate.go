package verify

import (
	"fmt"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
)

// A gate decides from one sight after another. It knows no clock and no cluster.
type gate struct {
	Options
	name    string
	started time.Time

	last     sight // the latest that was not blind
	revision string
	told     string

	// finished is set once the rollout has been done. watchedFrom is since when it has been watched without a break.
	finished    bool
	watchedFrom time.Time

	faultSeen time.Time
}

func newGate(options Options, now time.Time) *gate {
	return &gate{Options: options, name: options.Workload.Kind + " " + options.Workload.Name, started: now}
}

// judge returns nil while it is too early to say.
func (g *gate) judge(s sight) *Result {
	if s.blind != "" || s.at.Sub(g.last.at) > longestSilence {
		g.watchedFrom = time.Time{}
	}
	if s.blind != "" {
		if g.last.document != nil {
			g.tell("Waiting: " + s.blind + ".")
		}
		if g.isOverdue(s.at) {
			return g.result(document.Unknown, nil, "%s could not be watched to the end: %s.", g.name, s.blind)
		}
		return nil
	}
	g.last = s
	p := s.progress
	switch {
	case p.revision == "":
		return g.wait(s, blame{})
	case g.revision != "" && g.revision != p.revision:
		return g.result(document.Unknown, nil, "Another rollout of %s began before this one was verified.", g.name)
	case p.wanted == 0:
		return g.result(document.Unknown, nil, "%s wants no pods, so there is nothing to watch.", g.name)
	}
	g.revision = p.revision

	r := revisionIn(s.document, g.Workload.Ref(), p)
	b := r.blame(s.document.Findings, g.FailOn, g.started.Add(-g.For))
	// A Job's own retry policy says whether a failed run matters. It sets no limit on a pod that cannot start.
	mayRetry := p.final && r.hasRun && !g.isOverdue(s.at)
	if (len(b.own) == 0 || mayRetry) && p.failure == "" {
		g.faultSeen = time.Time{}
		return g.hold(s, r, b)
	}
	if g.faultSeen.IsZero() {
		g.faultSeen = s.at
	}
	isCertain := b.isExplained || p.failure != "" || g.isOverdue(s.at) || g.hasWatchedEnough(s)
	switch {
	case s.at.Sub(g.faultSeen) < settling || !isCertain:
		return nil
	case len(b.own) > 0:
		return g.result(document.Failing, b.own, "The new revision of %s is faulty (%s).", g.name, p.text)
	}
	return g.unfinished(b, p.failure)
}

// hold watches a revision that has no fault of its own.
func (g *gate) hold(s sight, r revision, b blame) *Result {
	p := s.progress
	if p.done && p.final {
		return g.result(document.Healthy, nil, "%s succeeded.", g.name)
	}
	if p.done && len(r.pods) > 0 && g.watchedFrom.IsZero() {
		g.finished, g.watchedFrom = true, s.at
	}
	if !p.done || b.isDisturbed {
		return g.wait(s, b)
	}
	if g.hasWatchedEnough(s) {
		return g.result(document.Healthy, b.outside, "%s is rolled out (%s), and was watched for %s with no fault of its own.",
			g.name, p.text, timeline.Duration(g.For))
	}
	g.tell(fmt.Sprintf("Rolled out: %s. Watching for %s.", p.text, timeline.Duration(g.For)))
	if g.isOverdue(s.at) {
		return g.result(document.Unknown, nil, "%s could not be watched for %s without a break.", g.name, timeline.Duration(g.For))
	}
	return nil
}

func (g *gate) wait(s sight, b blame) *Result {
	g.tell("Waiting: " + s.progress.text + ".")
	switch {
	case !g.isOverdue(s.at):
		return nil
	case !g.finished:
		return g.unfinished(b, "it took longer than "+timeline.Duration(g.Timeout))
	}
	return g.result(document.Unknown, b.outside, "%s rolled out, and then was not steady enough to judge (%s).", g.name, s.progress.text)
}

func (g *gate) unfinished(b blame, why string) *Result {
	result := g.result(document.Failing, b.outside, "The rollout of %s did not finish: %s (%s).", g.name, why, g.last.progress.text)
	if len(b.outside) > 0 {
		result.Summary += " The cause lies outside the new revision."
	}
	return result
}

func (g *gate) hasWatchedEnough(s sight) bool {
	return !g.watchedFrom.IsZero() && s.at.Sub(g.watchedFrom) >= g.For
}

func (g *gate) isOverdue(now time.Time) bool {
	limit := g.Timeout
	if g.finished {
		limit += g.For + longestSilence
	}
	return now.Sub(g.started) > limit
}

func (g *gate) tell(step string) {
	if step != g.told {
		g.told = step
		g.Progress(step)
	}
}

func (g *gate) result(state document.State, findings []diagnose.Finding, format string, args ...any) *Result {
	result := &Result{State: state, Summary: fmt.Sprintf(format, args...)}
	if g.last.document != nil && len(findings) > 0 {
		told := *g.last.document
		told.Findings = nil
		told.Add(findings...)
		result.Document = &told
	}
	return result
}
