package diagnose

import (
	"cmp"
	"slices"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "insufficient-evidence",
	Title: "The input cannot decide",
	Doc: `Something is wrong, but what Podline was given fits several causes, and it would rather say so than guess.

A restart's cause needs the container's Last State and the pod's events, which {kubectl describe pod} shows together. Events expire after an hour, so take it soon after a restart. With Podline recording, nothing has to be caught in time.`,

	rank:     unknownRank,
	explains: runEnded | notUp | probeFailing,
	checks:   []check{on(findWhatIsMissing)},
})

func findWhatIsMissing(p pod) *Finding {
	f := cmp.Or(p.unshownEnd(), p.unshownCause(), p.unshownHarm())
	if f == nil {
		return nil
	}
	f.Severity, f.Basis = Info, timeline.Inferred
	if row, ok := p.listing(); ok {
		f.Evidence = append(f.Evidence, p.citeListing(row))
	}
	if len(f.Evidence) == 0 {
		f.Evidence = p.citeState()
	}
	// What is plainly failing is not made less so by lacking a cause.
	for _, sign := range p.symptoms() {
		if sign.explainedBy.has(runEnded|notUp|probeFailing) && !p.accountedFor(sign) {
			f.Severity, f.Episodes = Warning, timeline.Unite(slices.Concat(f.Episodes, sign.spans), episodeBreak)
		}
	}
	return f
}

func (p pod) unshownEnd() *Finding {
	i := slices.IndexFunc(p.containers, func(c container) bool { return c.endsUnexplained })
	if i < 0 || p.explains(runEnded) {
		return nil
	}
	c := p.containers[i]
	what := "has ended"
	if restarts := max(p.Restarts(), c.starts()-1); restarts > 0 {
		what = "has restarted " + timeline.Times(restarts)
	}
	f := &Finding{
		Fix:      prose("Run "+p.describeCommand()+" and look at Last State and the events.", c.readOutput("Then read its output", true)),
		Episodes: timeline.Spans{p.ongoing(p.Life.From)},
	}
	if backoffs := pick.Where(c.events, timeline.Event.IsRestartBackoff); len(backoffs) > 0 {
		f.Evidence = append(f.Evidence, p.Cite(last(backoffs)))
		what = either(what == "has ended", "keeps ending", what)
	}
	unknown := c.endedBy(timeline.CauseUnknown)
	if len(unknown) > 0 {
		f.Evidence = append(f.Evidence, c.citeRuns(unknown)...)
		f.Episodes, _ = c.loop(unknown)
	}
	hint := "A crash, a probe kill and running out of memory all look like this."
	if failures := c.probes[observation.Liveness].failures; len(failures) > 0 {
		output := quote(lastOutput(failures))
		hint = sentence("Its liveness probe failed %s, which may have killed it%s", timeline.Times(probes(failures)), when(output != "", fromProgram(": "+output)))
	}
	f.Summary = prose(sentence("%s %s, but nothing here shows why", c.title(), what), hint)
	f.LastLines = lastLinesOf(unknown)
	return f
}

func (p pod) unshownCause() *Finding {
	if p.unshownState == "" || p.explains(notUp|podRemoved) {
		return nil
	}
	f := &Finding{
		Summary:  sentence("%s, but nothing here shows why", p.unshownState),
		Fix:      "Run " + p.describeCommand() + " and paste all of it, with the events.",
		Episodes: timeline.Spans{p.ongoing(p.Life.From)},
	}
	if len(p.Events) == 0 {
		return f
	}
	warnings := pick.Where(p.Events, func(e timeline.Event) bool {
		return e.Type == "Warning" && messages.WarningOf(e.Reason) != messages.Ordinary && !p.reachedContainersAfter(e) && e.Reason != "FailedScheduling"
	})
	switch latest := last(p.Events); {
	case latest.Reason == "Pulling":
		f.Summary = prose(sentence("%s, because its node has yet to finish pulling an image", p.unshownState),
			reporting("The kubelet", latest.Message))
		f.Fix = "A large image takes minutes. If it takes longer, look at the node's link to the registry, and at the pulls queued before it."
		f.Evidence = []timeline.Evidence{p.Cite(latest)}
	case len(warnings) > 0:
		warning := last(warnings)
		f.Summary = prose(p.unshownState+".", saying("Its "+warning.Reason+" event", warning.Message))
		f.Evidence = []timeline.Evidence{p.Cite(warning)}
	}
	return f
}

func (p pod) unshownHarm() *Finding {
	failures := p.unjudgedFailures
	if len(failures) == 0 || len(p.file.found) > 0 || p.hasProbeNoise() {
		return nil
	}
	return &Finding{
		Summary: prose(sentence("Probes failed %s, but nothing here shows whether that did any harm", timeline.Times(occurrences(failures))),
			saying("The last", last(failures).Message)),
		Fix:      "Run " + p.describeCommand() + " and paste all of it: its probes, Ready, Restart Count and Last State decide.",
		Evidence: []timeline.Evidence{p.Cite(last(failures))},
		Episodes: timeline.Spans{p.ongoing(p.Life.From)},
	}
}

// hasProbeNoise reports whether some of its probes' failures are known to be harmless.
func (p pod) hasProbeNoise() bool {
	for _, c := range p.containers {
		for _, h := range c.probes {
			if len(h.onStartup)+len(h.onShutdown)+len(h.afterExit) > 0 {
				return true
			}
		}
	}
	return false
}
