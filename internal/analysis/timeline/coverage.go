package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

const (
	// contactLag is how far a watch's coverage may trail the present before
	// that is a gap. A quiet watch proves contact about once a minute.
	contactLag = 90 * time.Second

	// scrapeLag is the same for a node's counters, which a large cluster reads rarely.
	scrapeLag = 20 * time.Minute

	// shortestGap is the resolution of Kubernetes' own times.
	shortestGap = time.Second
)

// laneResources are the resources whose gaps show on a lane.
var laneResources = []observation.Resource{
	observation.PodsResource, observation.EventsResource, observation.SlicesResource, observation.NodesResource,
}

// coverage knows what was watched when.
type coverage struct {
	now       time.Time
	stretches map[watch][]observation.Coverage
	cache     map[watch]Spans

	// recorded holds the clusters of which anything was watched, and listed what a paste shows all of.
	recorded map[string]bool
	listed   map[watch]bool
	bundles  map[string]bool // by cluster

	// replays holds the times in which changes were delivered late, with nothing to date them.
	replays map[watch][]Span
}

// A watch is of one resource in one namespace, or all; or of one node's counters.
type watch struct {
	cluster         string
	resource        observation.Resource
	namespace, node string
}

func newCoverage(all records, now time.Time) *coverage {
	c := &coverage{
		now: now, stretches: map[watch][]observation.Coverage{}, cache: map[watch]Spans{},
		recorded: map[string]bool{}, listed: map[watch]bool{}, bundles: map[string]bool{}, replays: map[watch][]Span{},
	}
	for _, r := range slices.Concat(all.clusters, all.nodes) {
		for _, e := range r.of(observation.KindCoverage) {
			w := watch{cluster: r.cluster, resource: e.Coverage.Resource, namespace: r.ref.Namespace}
			if r.ref.Kind == observation.NodeKind {
				w.node = r.ref.Name
			}
			c.stretches[w] = append(c.stretches[w], *e.Coverage)
			c.recorded[r.cluster] = true
		}
		c.noteListed(r)
	}
	return c
}

func (c *coverage) none() bool { return len(c.stretches) == 0 }

// of returns the stretches that bear on a watch: its own and the whole cluster's.
func (c *coverage) of(w watch) []observation.Coverage {
	everywhere := watch{cluster: w.cluster, resource: w.resource}
	if w == everywhere {
		return c.stretches[w]
	}
	return slices.Concat(c.stretches[everywhere], c.stretches[w])
}

// proven returns the times up to the last contact at which nothing was missed.
func (c *coverage) proven(w watch) Spans {
	spans, ok := c.cache[w]
	if !ok {
		for _, stretch := range c.of(w) {
			if stretch.Problem == "" {
				spans = append(spans, Between(stretch.From, stretch.To))
			}
		}
		spans = Unite(spans, shortestGap)
		c.cache[w] = spans
	}
	return spans
}

// breaks returns the times between two stretches of a watch, where they are longer than a controller takes to act.
func (c *coverage) breaks(w watch) Spans {
	var breaks Spans
	proven := c.proven(w)
	for i := 1; i < len(proven); i++ {
		if hole := Between(proven[i-1].To, proven[i].From); hole.Length(c.now) > controllerLag {
			breaks = append(breaks, hole)
		}
	}
	return breaks
}

// watched is like proven, but leaves the last stretch open if contact is recent.
func (c *coverage) watched(w watch) Spans {
	lag := contactLag
	if w.resource == observation.ProbesResource {
		lag = scrapeLag
	}
	spans := slices.Clone(c.proven(w))
	if n := len(spans) - 1; n >= 0 && c.now.Sub(spans[n].To) <= lag && c.problem(w, Since(spans[n].To.Add(shortestGap))) == "" {
		spans[n] = Since(spans[n].From)
	}
	return spans
}

// problem returns the latest reason that a watch gave for covering nothing in the span.
func (c *coverage) problem(w watch, span Span) string {
	var latest observation.Coverage
	for _, stretch := range c.of(w) {
		if stretch.Problem != "" && span.Overlaps(Between(stretch.From, stretch.To)) && stretch.To.After(latest.To) {
			latest = stretch
		}
	}
	return latest.Problem
}

func probesOf(p *Pod) watch {
	return watch{cluster: p.Cluster, resource: observation.ProbesResource, node: p.Node}
}

// probeSource returns how the pod's counters were last read, or else why they were not.
func (c *coverage) probeSource(p *Pod) (source, problem string) {
	var latest observation.Coverage
	for _, stretch := range c.of(probesOf(p)) {
		if p.Life.Overlaps(Between(stretch.From, stretch.To)) && stretch.To.After(latest.To) {
			latest = stretch
		}
	}
	if latest.Problem != "" || latest.To.IsZero() {
		return "", latest.Problem
	}
	return cmp.Or(latest.Source, "recording"), ""
}

// gaps returns the unwatched time in the lives of the timeline's subjects.
func (c *coverage) gaps(t *Timeline) []Gap {
	gaps := []Gap{}
	type place struct {
		Span
		reason string
		watch
	}
	positions := map[place]int{}
	for w, from := range c.needed(t) {
		covered := c.watched(w).Without(Unite(c.replays[w], 0))
		for _, span := range (Spans{Since(from)}).Without(covered) {
			if span.Length(c.now) < shortestGap {
				continue
			}
			at := place{span, c.reason(w, span, covered), watch{cluster: w.cluster, namespace: w.namespace, node: w.node}}
			if _, ok := positions[at]; !ok {
				positions[at] = len(gaps)
				gaps = append(gaps, Gap{Span: span, Reason: at.reason, Cluster: w.cluster, Namespace: w.namespace, Node: w.node})
			}
			gap := &gaps[positions[at]]
			gap.Resources = append(gap.Resources, w.resource)
			slices.Sort(gap.Resources)
		}
	}
	slices.SortFunc(gaps, func(a, b Gap) int {
		return cmp.Or(a.From.Compare(b.From), strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.Namespace, b.Namespace),
			strings.Compare(a.Node, b.Node), slices.Compare(a.Resources, b.Resources))
	})
	return gaps
}

// needed returns the watches that the timeline's pods rest on, and from when.
func (c *coverage) needed(t *Timeline) map[watch]time.Time {
	needed := map[watch]time.Time{}
	for _, p := range t.Pods {
		if p.Snapshot {
			continue
		}
		for _, resource := range laneResources {
			w := watch{cluster: p.Cluster, resource: resource, namespace: p.Namespace}
			if resource == observation.NodesResource {
				w.namespace = ""
			}
			needed[w] = earlier(needed[w], p.Life.From)
		}
		// Where counters are never read, the lanes are inferred rather than missing.
		if w := probesOf(p); p.Node != "" && len(c.stretches[w]) > 0 {
			needed[w] = earlier(needed[w], p.Life.From)
		}
	}
	return needed
}

func (c *coverage) reason(w watch, gap Span, covered Spans) string {
	switch problem := c.problem(w, gap); {
	case problem != "":
		return problem
	case Unite(c.replays[w], 0).Covers(gap):
		return "out of contact with the cluster, and the changes that came late carry no times"
	case len(covered) == 0:
		return "not recorded"
	case !gap.end().After(covered[0].From):
		return "before the recording began"
	case w.resource == observation.ProbesResource:
		return "the kubelet's counters were not read"
	case gap.Open:
		return "not being recorded"
	}
	return "out of contact with the cluster, so changes may be missing"
}

// Hides reports whether the gap leaves a resource unwatched for the pod.
func (g Gap) Hides(resource observation.Resource, p *Pod) bool {
	return g.Cluster == p.Cluster && (g.Namespace == "" || g.Namespace == p.Namespace) &&
		(g.Node == "" || g.Node == p.Node) && slices.Contains(g.Resources, resource)
}
