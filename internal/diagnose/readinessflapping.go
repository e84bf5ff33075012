package diagnose

import (
	"podline/internal/observation"
	"podline/internal/timeline"
)

var readinessFlapping = &Rule{
	Code:  "readiness-flapping",
	Title: "Readiness comes and goes",
	Doc: `The container keeps running, but its readiness probe fails for a while and then passes again. Each time the pod leaves its Services and comes back. A readiness probe restarts nothing.

A pod that is overloaded, or a probe that checks a dependency, does this. If all replicas check the same dependency they leave together, and the Service is down.

A sidecar's readiness counts for the whole pod, so it can take a healthy app out with it.`,
	container: func(c container) *Finding {
		h := c.probes[observation.Readiness]
		f := &Finding{
			Severity: Warning,
			Fix: "Find what the probe waits on when it fails. If that is a dependency which all replicas share, leave it out of the probe; " +
				"if the lapses are harmless, raise `failureThreshold`.",
			Evidence: c.citeProbes(h.failures),
		}
		var lead string
		if dips := c.dips(); len(dips) >= 2 {
			lead = sentence("%s lost its readiness %s, for %s in all%s", c.title(), timeline.Times(len(dips)), timeline.Duration(dips.Length(c.pod.now)),
				when(len(c.pod.containers) > 1, ", and took the whole pod out each time"))
			f.Episodes = timeline.Unite(dips, episodeBreak)
			for _, dip := range ends(dips) {
				f.Evidence = append(f.Evidence, c.pod.evidence(timeline.ReadyLane, dip.From, sentence("It was unready for %s", timeline.Duration(dip.Length(c.pod.now)))))
			}
		} else if c.flapsPerPaste(h) {
			lead = sentence("%s fails its readiness probe now and then, %s so far", c.title(), timeline.Times(probes(h.failures)))
			f.Episodes, f.Basis = episodesOf(h.failures), timeline.Inferred
		} else if rows := c.pod.listedDips(); len(rows) >= 2 && len(c.pod.containers) == 1 {
			lead = sentence("The pod lost its readiness %s without restarting", timeline.Times(len(rows)))
			f.Episodes, f.Basis = timeline.Spans{timeline.Between(rows[0].At, last(rows).At)}, timeline.Inferred
			f.Evidence = append(f.Evidence, c.pod.citeListing(last(rows)))
		} else {
			return nil
		}
		f.Summary = prose(lead, saying("The probe", gist(lastOutput(h.failures))), restartsNothing)
		return f
	},
}
