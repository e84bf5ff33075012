package diagnose

import (
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "probe-noise-on-startup",
	Title: "Harmless probe failures at the start",
	Note:  true,
	Doc: `Probes begin as soon as the container does, usually before the program listens. The first few fail, and each leaves a Warning event.

That is what readiness and startup probes are for. As long as a success follows, there is nothing to mend.`,

	rank:   noteRank,
	noise:  true,
	checks: []check{on(findProbeNoiseOnStartup)},
})

func findProbeNoiseOnStartup(c container) *Finding {
	var noise []timeline.ProbeSpan
	for _, kind := range observation.ProbeKinds {
		noise = append(noise, c.probes[kind].onStartup...)
	}
	if len(noise) == 0 {
		return nil
	}
	return &Finding{
		Severity: Info,
		Summary: prose(sentence("%s failed %s while it was starting, and then passed", c.title(), timeline.Plural(probes(noise), "probe")),
			"That is harmless."),
		Fix:      "Nothing needs doing. `initialDelaySeconds` would silence the events, and delay readiness with them.",
		Evidence: c.citeProbes(noise),
		Episodes: episodesOf(noise),
	}
}
