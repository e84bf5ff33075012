package diagnose

import (
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "probe-errored-ignored",
	Title: "The probe errors, so its last result stands",
	Doc: `A probe has three outcomes. It passes, it fails, or it errors: the kubelet could not run it at all, for example because the runtime cannot start its command or its named port does not exist.

An error is discarded. It neither extends nor breaks a streak, so a ready pod stays ready and in its Services, and a liveness probe kills nothing, for as long as the errors go on.

Errors appear in none of the kubelet's counters. Podline draws them from events, and from counters that stand still while the probe should be running.`,

	rank:     probeRank,
	explains: probeFailing | notUp,
	checks:   []check{onEachProbe(erroring)},
})

func erroring(c container, h *probeHistory) *Finding {
	errors := pick.Where(h.errors, func(s timeline.ProbeSpan) bool { return !c.racedWithItsEnd(s) })
	if len(errors) == 0 {
		return nil
	}
	episodes := episodesOf(errors)
	latest := &episodes[len(episodes)-1]
	resumed := len(h.successes) > 0 && last(h.successes).To.After(latest.End(c.pod.now))
	if c.pod.active() && !resumed && c.pod.now.Sub(latest.End(c.pod.now)) < episodeBreak {
		*latest = timeline.Since(latest.From)
	}
	reported := pick.Where(errors, func(s timeline.ProbeSpan) bool { return s.Basis == timeline.Observed })
	length := episodes.Length(c.pod.now)
	if c.readinessBasis == timeline.Inferred && len(reported) > 0 {
		length = failingSpan(reported...).Length(c.pod.now) // the least that the events allow
	}
	f := &Finding{
		Severity: Warning,
		Summary: prose(
			sentence("The %s probe%s has errored%s, %s", h.kind, when(c.Name != "", " of "+c.Name),
				when(length >= slack, " for "+timeline.Duration(length)), c.whatStands(h.kind)),
			"Errored is not failed: the kubelet could not run the probe, so it discards the result and the last one stands.",
			saying("The runtime", gist(lastOutput(reported))),
		),
		Fix:      fixForError(lastOutput(reported), c.pod),
		Evidence: c.citeProbes(errors),
		Episodes: episodes,
	}
	if len(reported) == 0 {
		f.Basis = timeline.Inferred
	}
	brief := timeline.Extents(errors, nil).Length(c.pod.now) < h.period() && int64(probes(errors)) < h.threshold()
	if brief && !c.pod.reader.hidesBeginnings() {
		f.Severity = Info
	}
	return f
}

func fixForError(output string, p pod) string {
	switch {
	case missingProgram.matches(output):
		return "Make the probe runnable again. An exec probe wrapped as `sh -c '…'` fails, rather than errors, when its program is missing."
	case unknownPort.matches(output):
		return "Declare a port of that name, or give the probe a number."
	case timeout.matches(output):
		return "The runtime did not finish the probe's command in time. Look at the load on " + p.nodeName() +
			", and raise `timeoutSeconds` or use an `httpGet` or `tcpSocket` probe, which starts no process."
	}
	return "Run the probe's command in the container by hand. If it works there, look at the container runtime on " + p.nodeName() + "."
}

// racedWithItsEnd reports whether a lone error came as the container was stopping.
func (c container) racedWithItsEnd(span timeline.ProbeSpan) bool {
	run, ok := c.runAt(span.To.Add(-slack))
	if !ok || run.EndedAt.IsZero() || span.Count != 1 {
		return false
	}
	return (!run.KilledAt.IsZero() && !span.To.Before(run.KilledAt)) || run.EndedAt.Sub(span.To) <= slack
}

func (c container) whatStands(kind observation.ProbeKind) string {
	ready, known := c.readyNow()
	services := c.pod.Services()
	switch {
	case kind == observation.Liveness:
		return "so nothing would restart it if it hung"
	case kind == observation.Startup || (known && !ready):
		return "so it cannot become ready"
	case len(services) > 0:
		return "yet the pod stays Ready and in Service " + list(services)
	}
	return "which leaves its readiness as it was"
}
