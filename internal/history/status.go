package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
	"podline/internal/store"
	"podline/internal/timeline"
)

// Status is what is being recorded, and how well.
type Status struct {
	Now      time.Time       `json:"now"`
	Clusters []ClusterStatus `json:"clusters"`
	Database store.Figures   `json:"database"`
}

// ClusterStatus is what is known of one cluster.
type ClusterStatus struct {
	Name string `json:"name"`

	// Imported is the time that imports tell of, if any do.
	Imported timeline.Span `json:"imported,omitzero"`

	Watches []Watch       `json:"watches"`
	Probes  ProbeCoverage `json:"probeCounters"`
}

// A Watch is the coverage of one resource, in one namespace or all.
type Watch struct {
	Resource  observation.Resource `json:"resource"`
	Namespace string               `json:"namespace,omitempty"`

	// Since is the start of its first coverage, and Contact the end of its last.
	// Lag is from then to now; a quiet watch proves contact about once a minute.
	Since   time.Time     `json:"since,omitzero"`
	Contact time.Time     `json:"contact,omitzero"`
	Lag     time.Duration `json:"-"`

	// Problem says why it covers nothing now, such as a missing permission.
	Problem string `json:"problem,omitempty"`

	// Gaps are the latest of GapCount holes in its coverage, newest first.
	Gaps     []Gap `json:"gaps,omitempty"`
	GapCount int   `json:"gapCount"`
}

// A Gap is a hole in a watch's coverage. It has a Reason if the watch gave one.
type Gap struct {
	timeline.Span
	Reason string `json:"reason,omitempty"`
}

// ProbeCoverage is how a cluster's probe counters are read. It is empty for a
// viewer who may not see nodes.
type ProbeCoverage struct {
	// Nodes counts those that have been read or tried lately, and Sources those
	// that were read, by how: direct or proxy.
	Nodes    int            `json:"nodes"`
	Sources  map[string]int `json:"sources,omitempty"`
	Problems []NodeProblem  `json:"problems,omitempty"`
}

// A NodeProblem is why the counters of some nodes cannot be read.
type NodeProblem struct {
	Problem string `json:"problem"`
	Nodes   int    `json:"nodes"`
	Example string `json:"example"` // one of them
}

const (
	mostGaps     = 20
	mostProblems = 10
)

// Status returns the status of the clusters and namespaces that the viewer sees.
func (v *View) Status(ctx context.Context) (*Status, error) {
	clock, err := v.history.clock(ctx)
	if err != nil {
		return nil, err
	}
	visible, err := v.scopes(ctx, "", "")
	if err != nil {
		return nil, err
	}
	status := &Status{Now: clock.wall, Clusters: []ClusterStatus{}}
	for _, name := range visible.clusters() {
		cluster := ClusterStatus{Name: name, Imported: timeline.Span{From: clock.clusters[name].ImportedFrom, To: clock.clusters[name].ImportedTo}}
		if err := v.describeCluster(ctx, &cluster, clock.now(name)); err != nil {
			return nil, err
		}
		status.Clusters = append(status.Clusters, cluster)
	}
	status.Database, err = v.store.Figures(ctx)
	return status, err
}

func (v *View) describeCluster(ctx context.Context, c *ClusterStatus, now time.Time) error {
	watches, err := v.store.AllWatches(ctx, c.Name)
	if err != nil {
		return err
	}
	// A watch of all namespaces covers the viewer's too.
	watches = slices.DeleteFunc(watches, func(s store.Subject) bool { return s.Namespace != "" && !v.sees(ctx, &s) })
	type key struct {
		resource  observation.Resource
		namespace string
	}
	stretches := map[key][]observation.Coverage{}
	err = v.store.Observations(ctx, watches, func(_ store.ID, o observation.Observation) {
		if o.Coverage != nil {
			k := key{o.Coverage.Resource, o.Subject.Namespace}
			stretches[k] = append(stretches[k], *o.Coverage)
		}
	})
	c.Watches = []Watch{}
	for k, coverage := range stretches {
		c.Watches = append(c.Watches, describeWatch(Watch{Resource: k.resource, Namespace: k.namespace}, coverage, now))
	}
	slices.SortFunc(c.Watches, func(a, b Watch) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Resource, b.Resource))
	})
	if err != nil || !v.viewer.SeesNodes(ctx, c.Name) {
		return err
	}
	c.Probes, err = v.probeCoverage(ctx, c.Name, now)
	return err
}

func describeWatch(w Watch, stretches []observation.Coverage, now time.Time) Watch {
	var spans []timeline.Span
	for _, s := range stretches {
		if s.Problem == "" {
			spans = append(spans, timeline.Between(s.From, s.To))
		}
	}
	problem := func(during timeline.Span) string {
		var latest observation.Coverage
		for _, s := range stretches {
			if s.Problem != "" && s.To.After(latest.To) && s.To.After(during.From) && during.Overlaps(timeline.Between(s.From, s.To)) {
				latest = s
			}
		}
		return latest.Problem
	}
	covered := timeline.Unite(spans, time.Second)
	if len(covered) > 0 {
		w.Since, w.Contact, w.GapCount = covered[0].From, covered[len(covered)-1].To, len(covered)-1
		w.Lag = max(now.Sub(w.Contact), 0)
	}
	w.Problem = problem(timeline.Since(w.Contact))
	for i := len(covered) - 1; i > 0 && len(w.Gaps) < mostGaps; i-- {
		hole := timeline.Between(covered[i-1].To, covered[i].From)
		w.Gaps = append(w.Gaps, Gap{hole, problem(hole)})
	}
	return w
}

func (v *View) probeCoverage(ctx context.Context, cluster string, now time.Time) (ProbeCoverage, error) {
	coverage := ProbeCoverage{Sources: map[string]int{}}
	nodes, err := v.store.Nodes(ctx, cluster)
	if err != nil {
		return coverage, err
	}
	latest := map[string]*observation.Coverage{}
	err = v.store.LatestCoverage(ctx, nodes, func(_ store.ID, o observation.Observation) {
		if last := latest[o.Subject.Name]; now.Sub(o.Coverage.To) < time.Hour && (last == nil || o.Coverage.To.After(last.To)) {
			latest[o.Subject.Name] = o.Coverage
		}
	})
	coverage.Nodes = len(latest)
	problems := map[string]*NodeProblem{}
	for _, node := range slices.Sorted(maps.Keys(latest)) {
		c := latest[node]
		if c.Problem == "" {
			coverage.Sources[cmp.Or(c.Source, "recording")]++
			continue
		}
		if problems[c.Problem] == nil {
			problems[c.Problem] = &NodeProblem{Problem: c.Problem, Example: node}
		}
		problems[c.Problem].Nodes++
	}
	for _, problem := range problems {
		coverage.Problems = append(coverage.Problems, *problem)
	}
	slices.SortFunc(coverage.Problems, func(a, b NodeProblem) int {
		return cmp.Or(cmp.Compare(b.Nodes, a.Nodes), strings.Compare(a.Example, b.Example))
	})
	coverage.Problems = coverage.Problems[:min(len(coverage.Problems), mostProblems)]
	return coverage, err
}
