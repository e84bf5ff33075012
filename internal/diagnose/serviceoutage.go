package diagnose

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/timeline"
)

var serviceOutage = &Rule{
	Code:  "service-outage",
	Title: "The Service had no ready endpoint",
	Doc: `A Service that had ready endpoints had none, so connections to it were refused. Scaling its workload to zero, or deleting it, does not count.

Severity follows the longest outage: {info} under 15 seconds, which a restarted kubelet causes by resetting readiness, and {critical} from a minute.

The cause given is what happened to the last pod that was serving. That pod's own findings say why.`,
	service: func(t *timeline.Timeline, s *timeline.Service) *Finding {
		outages := filter(s.Outages, func(o timeline.Outage) bool { return !o.Planned })
		if len(outages) == 0 {
			return nil
		}
		longest := slices.MaxFunc(outages, func(a, b timeline.Outage) int { return cmp.Compare(a.Length(t.Now), b.Length(t.Now)) })
		total, latest := timeline.Duration(timeline.Extents(outages, nil).Length(t.Now)), last(outages)
		lead := sentence("Service %s had no ready endpoint %s, for %s in all", s.Name, timeline.Times(len(outages)), total)
		if len(outages) == 1 {
			lead = sentence("Service %s %s no ready endpoint for %s", s.Name, either(latest.Open, "has had", "had"), total)
		}
		f := &Finding{
			Severity: Info,
			Summary:  prose(lead, sentence("%s %s", either(len(outages) == 1, "That is because", "The last time,"), latest.Cause)),
			Fix:      "Start from the last pod that was serving. More replicas help only if they do not all fail for the same reason.",
			Episodes: episodesOf(outages),
		}
		switch length := longest.Length(t.Now); {
		case length >= time.Minute:
			f.Severity = Critical
		case length >= 15*time.Second:
			f.Severity = Warning
		}
		for _, o := range ends(outages) {
			f.Evidence = append(f.Evidence, timeline.Evidence{At: o.From, Lane: timeline.EndpointsLane,
				Text: sentence("No ready endpoint for %s: %s", timeline.Duration(o.Length(t.Now)), o.Cause)})
		}
		for _, p := range s.Pods() {
			if len(f.Related) < maxRelated && slices.ContainsFunc(ends(outages), func(o timeline.Outage) bool { return o.Pod == p.UID }) {
				f.Related = append(f.Related, subjectOf(&p.Object))
			}
		}
		return f
	},
}
