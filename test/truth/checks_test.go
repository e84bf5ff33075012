package truth

import (
	"fmt"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// near allows for Kubernetes' times being cut to the second.
func near(a, b time.Time) bool { return a.Sub(b).Abs() <= time.Second }

func hatched(drawn *document.Document, resource observation.Resource, at time.Time) bool {
	return slices.ContainsFunc(drawn.Gaps, func(gap timeline.Gap) bool {
		return slices.Contains(gap.Resources, resource) && gap.Contains(at)
	})
}

// sample returns a time well within the second for which the moment held.
func (m moment) sample() time.Time { return m.at.Add(200 * time.Millisecond) }

func (r *trial) checkPod(drawn *document.Document, p *timeline.Pod) {
	actual := r.pods[slices.IndexFunc(r.pods, func(actual *pod) bool { return actual.Name == p.Name })]
	for _, c := range p.Containers {
		r.checkRuns(actual, c.Runs)
	}
	if d := p.Departure; d != nil && d.Basis == timeline.Observed && !near(d.At, actual.deletedAt) {
		r.Errorf("%s was seen to leave at %s, but was deleted at %s", p.Name, clock(d.At), clock(actual.deletedAt))
	}
	if p.GoneAt.IsZero() != actual.goneAt.IsZero() {
		r.Errorf("%s is drawn as gone at %v, and went at %v", p.Name, p.GoneAt, actual.goneAt)
	}
	grows := func(f diagnose.Finding) bool {
		return f.Subject.Name == p.Name && f.Episodes.Overlaps(timeline.Since(drawn.Now))
	}
	if !actual.goneAt.IsZero() && slices.ContainsFunc(drawn.Findings, grows) {
		r.Errorf("%s is gone, and a finding about it still grows", p.Name)
	}

	for _, span := range p.Endpoints {
		for _, m := range r.moments {
			isClaimed := span.Basis == timeline.Observed && span.Contains(m.sample()) && !hatched(drawn, observation.SlicesResource, m.sample())
			if isClaimed && m.listed[p.Name] != span.State {
				r.Errorf("%s was seen to be %s from %s to %s, but at %s it was %q",
					p.Name, span.State, clock(span.From), clock(span.To), clock(m.at), m.listed[p.Name])
				break
			}
		}
	}
}

func (r *trial) checkRuns(actual *pod, runs []timeline.Run) {
	count := 0
	for _, drawn := range runs {
		count += max(drawn.Count, 1)
		if drawn.Basis != timeline.Observed || drawn.StartedAt.IsZero() {
			continue
		}
		i := slices.IndexFunc(actual.runs, func(r run) bool { return near(r.start, drawn.StartedAt) })
		switch {
		case i < 0:
			r.Errorf("%s did not start at %s", actual.Name, clock(drawn.StartedAt))
		case !drawn.EndedAt.IsZero() && !near(drawn.EndedAt, actual.runs[i].end):
			r.Errorf("a run of %s was seen to end at %s, but ended at %s", actual.Name, clock(drawn.EndedAt), clock(actual.runs[i].end))
		case drawn.ExitCode != nil && *drawn.ExitCode != actual.runs[i].exitCode:
			r.Errorf("the run of %s at %s did not exit with %d", actual.Name, clock(drawn.StartedAt), *drawn.ExitCode)
		}
	}
	if count > len(actual.runs) {
		r.Errorf("%s ran %d times, and is drawn with %d runs", actual.Name, len(actual.runs), count)
	}
}

// checkService wants every outage drawn or hatched, and none invented. A time that
// is inferred may be a few seconds off, so the seconds around a change are left out.
func (r *trial) checkService(drawn *document.Document) {
	const margin = 3 // seconds
	if len(drawn.Services) != 1 {
		r.Fatalf("%d Services are drawn", len(drawn.Services))
	}
	for _, level := range drawn.Services[0].Levels {
		for i, m := range r.moments {
			around := r.moments[max(i-margin, 0):min(i+margin+1, len(r.moments))]
			isSteady := !slices.ContainsFunc(around, func(other moment) bool { return other.serving() != m.serving() })
			isClaimed := level.Contains(m.sample()) && !hatched(drawn, observation.SlicesResource, m.sample())
			if isSteady && isClaimed && m.serving() != (level.Ready > 0) {
				r.Errorf("%d are drawn as ready from %s to %s, but at %s the Service had %v",
					level.Ready, clock(level.From), clock(level.To), clock(m.at), m.listed)
				break
			}
		}
	}
}

func (r *trial) checkScales(drawn *document.Document) {
	for _, workload := range drawn.Workloads {
		for _, told := range workload.Scales {
			within := told.Extent().Widened(time.Second, time.Second)
			if !slices.ContainsFunc(r.scales, func(actual scale) bool { return actual.to == told.To && within.Contains(actual.at) }) {
				r.Errorf("it was not scaled to %d between %s and %s", told.To, clock(within.From), clock(within.To))
			}
		}
	}
}

// factsIn words each run and outage that is over.
func factsIn(drawn *document.Document) []string {
	var facts []string
	for _, p := range drawn.Pods {
		for _, c := range p.Containers {
			for _, run := range c.Runs {
				if !run.EndedAt.IsZero() {
					facts = append(facts, fmt.Sprintf("%s ran from %s to %s: %s", p.Name, clock(run.StartedAt), clock(run.EndedAt), run.Cause))
				}
			}
		}
	}
	for _, service := range drawn.Services {
		for _, outage := range service.Outages {
			if !outage.Open {
				when := clock(outage.From) + " to " + clock(outage.To)
				facts = append(facts, fmt.Sprintf("an outage from %s, planned %v: %s", when, outage.Planned, outage.Cause))
			}
		}
	}
	return facts
}
