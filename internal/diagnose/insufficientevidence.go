package diagnose

import (
	"slices"

	"podline/internal/timeline"
)

// insufficientEvidence is applied last, by Pod, since it depends on what the other rules found.
var insufficientEvidence = &Rule{
	Code:  "insufficient-evidence",
	Title: "The input cannot decide",
	Doc: `Something is wrong, but what Podline was given fits several causes, and it would rather say so than guess.

A restart's cause needs the container's Last State and the pod's events, which {kubectl describe pod} shows together. Events expire after an hour, so take it soon after a restart. With Podline recording, nothing has to be caught in time.`,
}

// The codes that say why a container ended, and why a pod is not running or not ready.
var (
	endingCodes = []*Rule{livenessKill, startupKill, oomKilled, appCrash, exitsZeroRestarted, hookFailed, sandboxChanged, configError, initBlocked}
	stateCodes  = []*Rule{unschedulable, imagePull, configError, initBlocked, nodeLost, evicted, preempted, neverReady, readinessGate,
		readinessFlapping, readinessLost, probeMisconfigured, probeWrongPort, probeErroredIgnored}
)

func whatIsMissing(p pod, found []Finding) *Finding {
	explainedBy := func(rules []*Rule) bool {
		return slices.ContainsFunc(found, func(f Finding) bool {
			return slices.ContainsFunc(rules, func(r *Rule) bool { return r.Code == f.Code })
		})
	}
	if explainedBy(endingCodes) {
		return nil
	}
	f := &Finding{Severity: Info, Basis: timeline.Inferred, Episodes: timeline.Spans{p.ongoing(p.Life.From)}}
	if row, ok := p.listing(); ok {
		f.Evidence = []timeline.Evidence{p.citeListing(row)}
	}
	if c, ok := p.endsUnexplained(); ok {
		restarts := max(p.Restarts(), c.starts()-1)
		f.Summary = prose(
			sentence("%s %s, but nothing here shows why", c.title(), either(restarts > 0, "has restarted "+timeline.Times(restarts), "has ended")),
			"A crash, a probe kill and running out of memory all look like this.")
		f.Fix = "Run " + p.describeCommand() + " and look at Last State and the events, then " + c.logsCommand() + "."
		if backoffs := filter(c.events, timeline.Event.IsRestartBackoff); len(backoffs) > 0 {
			f.Evidence = append(f.Evidence, p.Cite(last(backoffs)))
		}
		if unknown := c.endedBy(timeline.CauseUnknown); len(unknown) > 0 {
			f.Evidence = append(f.Evidence, c.citeRuns(unknown)...)
			f.Episodes, _ = c.loop(unknown)
		}
		if c.backingOff() && !slices.ContainsFunc(found, func(f Finding) bool { return f.Severity != Info }) {
			f.Severity = Warning
		}
		return f
	}
	if symptom := p.symptomPerPaste(); symptom != "" && !explainedBy(stateCodes) {
		f.Summary, f.Fix = sentence("%s, but nothing here shows why", symptom), "Run "+p.describeCommand()+" and paste all of it, with the events."
		return f
	}
	if failures := p.eventsFor("Unhealthy"); p.world.Snapshot && len(found) == 0 && len(failures) > 0 {
		f.Summary = sentence("Probes failed %s, but nothing here shows whether that did any harm", timeline.Times(occurrences(failures)))
		f.Fix = "Run " + p.describeCommand() + " and paste all of it: its probes, Ready, Restart Count and Last State decide."
		f.Evidence = append(f.Evidence, p.Cite(last(failures)))
		return f
	}
	return nil
}

// endsUnexplained returns a container that has ended for a reason that is not known.
func (p pod) endsUnexplained() (container, bool) {
	_, listedDown := p.listedAs("Error", "CrashLoopBackOff")
	for _, c := range p.containers {
		ended := c.lastEnded()
		if !p.world.Snapshot {
			// A restart from before the recording is not worth a word unless it goes on.
			if ended.Cause == timeline.CauseUnknown && c.backingOff() {
				return c, true
			}
			continue
		}
		told := listedDown || c.backingOff() || c.starts() > 1 || p.Restarts() > 0 || slices.ContainsFunc(c.events, timeline.Event.IsRestartBackoff)
		if ended.Cause == timeline.CauseUnknown || (ended.Cause == "" && told && (len(p.containers) == 1 || len(c.Runs) == 0)) {
			return c, true
		}
	}
	return container{}, false
}

// symptomPerPaste says what is wrong with a pasted pod that has not restarted, if anything.
func (p pod) symptomPerPaste() string {
	row, listed := p.listing()
	ready, known := p.readyNow()
	switch {
	case !p.world.Snapshot || p.Phase == "Succeeded" || p.Status == "Completed" || p.Status == "Terminating":
		return ""
	case listed && row.Status != "Running":
		return "The pod is " + row.Status
	case known && !ready:
		return "The pod is not ready"
	}
	return ""
}
