package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "scaled-to-zero",
	Title: "It is scaled to zero",
	Doc: `The workload wants no pods, so its Service has no endpoints, and connections to it are refused.

That is often meant, so it is {info}. It is a warning for the cluster's DNS, and once something fails that names this Service.`,

	rank:       namespaceRank,
	dormant:    true,
	deliberate: true,
	checks: []check{
		on(findScaledToZero),
		reads(Services|Neighbours, func(w workload) bool { return len(w.wantedNone()) > 0 }),
	},
})

func findScaledToZero(w workload) *Finding {
	zero := w.wantedNone()
	if len(zero) == 0 {
		return nil
	}
	f := &Finding{Severity: Info}
	var names []string
	var idle []timeline.Span
	for _, s := range w.services() {
		serving := timeline.Extents(s.Levels, func(level timeline.Level) bool { return level.Ready > 0 })
		// Another workload may serve in its place, as in a blue-green switch.
		unserved := zero.Within(timeline.Spans{s.Lifetime()}).Without(serving)
		spans := pick.Where(unserved, func(span timeline.Span) bool { return w.lasted(span, slack) })
		servedByOthers := len(s.Levels) == 0 && slices.ContainsFunc(service{s, w.scene}.selected(), isReadyNow)
		if len(spans) > 0 && !servedByOthers {
			names, idle = append(names, s.Name), append(idle, spans...)
			f.Addresses, f.provides = append(f.Addresses, addressesOf(s)...), append(f.provides, providedBy(s)...)
		}
	}
	if len(idle) == 0 {
		return nil
	}
	f.Episodes = timeline.Unite(idle, 0)
	if slices.Contains(f.provides, ClusterDNS) {
		f.Severity = Warning
	}
	latest := last(f.Episodes)
	f.Summary = sentence("%s %s scaled to zero%s, so Service %s %s no endpoints",
		w.title(), either(latest.Open, "is", "was"), when(!latest.Open, w.lasting(latest)), list(names), either(latest.Open, "has", "had"))
	f.Fix = "If that was not meant, find who scaled it."
	if scaler := w.lastScaler(); scaler != "" {
		f.Fix = sentence("If that is not meant, look at %s, which scaled it and may do so again", scaler)
	} else if latest.Open {
		f.Fix = "If that is not meant, run " + command(w.Namespace, "scale %s --replicas=%d", w.target(), w.replicasBeforeZero()) + "."
	}
	f.Evidence = shownAt(timeline.ReplicasLane, latest.From, "It wants 0 replicas.")
	for _, scale := range w.Scales {
		shown := shownAt(timeline.ChangesLane, scale.At, sentence("%s %s", w.title(), scale.Describe()))
		if scale.To == 0 && !scale.At.After(latest.From) {
			f.Evidence = shown
		} else if scale.From == 0 && scale.At.After(latest.From) && latest.Contains(scale.At) {
			f.Evidence = append(f.Evidence, shown...)
		}
	}
	return f
}

// wantedNone returns when the workload was scaled to zero.
func (w workload) wantedNone() timeline.Spans {
	if w.Kind != observation.DeploymentKind && w.Kind != observation.StatefulSetKind {
		return nil
	}
	var spans timeline.Spans
	wanted, known := w.WantedAt(time.Time{})
	if known && wanted == 0 {
		since := w.now
		if len(w.Levels) > 0 {
			since = w.Levels[0].From
		}
		spans = append(spans, timeline.Since(since))
	}
	for _, scale := range w.Scales {
		if scale.To == 0 {
			spans = append(spans, timeline.Since(scale.At))
		} else if scale.From == 0 && len(spans) > 0 {
			spans[len(spans)-1] = timeline.Between(last(spans).From, scale.At)
		}
	}
	return spans.Within(timeline.Spans{w.Lifetime()})
}

// lastScaler returns the tool or controller that last scaled the workload, or "" for a person or if that is not known.
func (w workload) lastScaler() string {
	if len(w.Scales) == 0 || strings.HasPrefix(last(w.Scales).By, "kubectl") {
		return ""
	}
	return last(w.Scales).By
}

func (w workload) replicasBeforeZero() int32 {
	if len(w.Scales) == 0 {
		return 1
	}
	return last(w.Scales).From
}
