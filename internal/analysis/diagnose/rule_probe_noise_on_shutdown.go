package diagnose

import (
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "probe-noise-on-shutdown",
	Title: "Harmless probe failures at the end",
	Note:  true,
	Doc: `The kubelet goes on running a readiness probe while a pod terminates. Once the program has closed its port those probes fail, and each leaves a Warning event.

The pod had already been told to stop, so the failures are the effect of that and not its cause.`,

	rank:   noteRank,
	noise:  true,
	checks: []check{on(findProbeNoiseOnShutdown)},
})

func findProbeNoiseOnShutdown(c container) *Finding {
	var noise []timeline.ProbeSpan
	for _, kind := range observation.ProbeKinds {
		noise = append(noise, c.probes[kind].onShutdown...)
	}
	if len(noise) == 0 {
		return nil
	}
	return &Finding{
		Severity: Info,
		Summary: prose(sentence("%s failed %s after it had been told to stop", c.title(), timeline.Plural(max(probes(noise), 1), "probe")),
			"That is harmless: the stop came first."),
		Fix:      "Nothing needs doing.",
		Evidence: append(c.citeProbes(noise), c.pod.evidence(timeline.ShutdownLane, c.stoppingSince(), "It was told to stop.")),
		Episodes: episodesOf(noise),
	}
}
